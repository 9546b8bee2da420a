"""Every recipe from import to a running service, on TOPv2 weather 25 SPIS, through the `raf` command.

    python benchmarks/recipes.py DATA [--recipes NAME…] [--epochs N]

It checks that `raf parse`, the package and the service give each of some eval rows the same frame. --epochs shortens
the recipes that tune an encoder, whose scores then mean little.
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path

from common import heading, percent, raf, read, row, sample, topv2
from service import post, serving

from raf_core import Parser
from raf_core.recipes import RECIPES

NOW = "2030-01-07T09:00:00"


def measure(options, name, folder):
    workspace, model, recipe = folder / "workspace", folder / "model", RECIPES[name]
    files = [topv2(options.data, "weather", split, 25) for split in ("train", "eval")]
    flags = ["--preset", "small"] if recipe.is_paper else []
    if options.epochs and recipe.tunes_encoder:
        flags += ["--set", f"{'epochs' if recipe.is_paper else 'tuning_epochs'}={options.epochs}"]
    raf(workspace, "import", *files)
    trained = raf(workspace, "train", "--recipe", name, *flags)
    scores = raf(workspace, "evaluate").json
    raf(workspace, "package", model)
    texts = [example.text for example in sample(read(files[1]), 50)]
    parsed = map(json.loads, raf(workspace, "parse", "--now", NOW, *texts).out.splitlines())
    packaged = [parse.to_dict() for parse in Parser.load(model).parse_many(texts, now=NOW)]
    with serving([sys.executable, "-m", "raf_app.cli", "serve", "--model", model]) as (port, _):
        served = [answer for _, answer in post(port, "/parse", ({"text": text, "now": NOW} for text in texts))]
    same = sum(a["frame"] == b["frame"] == c["frame"] for a, b, c in zip(parsed, packaged, served, strict=True))
    rates = map(percent, (scores["exact_match"], scores["exact_match_served"]))
    row(name, trained.json["device"], f"{trained.cpu:.0f}", *rates, f"{same} of {len(texts)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--recipes", nargs="+", choices=RECIPES, default=list(RECIPES))
    parser.add_argument("--epochs", type=int)
    options = parser.parse_args()
    heading("Recipe", "Device", "Training, CPU seconds", "Eval EM", "As served", "One parse everywhere")
    for name in options.recipes:
        with tempfile.TemporaryDirectory() as scratch:
            measure(options, name, Path(scratch))


if __name__ == "__main__":
    main()
