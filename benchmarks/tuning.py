"""What tuning the encoder gains: `tuned` beside the frozen `quick` run that it starts with, on whole files.

python benchmarks/tuning.py DATA [weather reminder navigation all] [--split eval] [--set NAME=VALUE ...]

`all` is the eight domains, with every split's scenarios in the bank as in the paper; it wants a GPU. Abstaining is
the share declined of the split's supported rows, and of 500 requests from other domains. Tune with --split eval.
"""

import argparse
import os
import tempfile
import time
from pathlib import Path

from common import DOMAINS, heading, percent, read, row, sample, topv2

from raf_core import Parser
from raf_core.analysis.scoring import is_unsupported, score
from raf_core.data.bank import build_bank
from raf_core.pipeline.decide import DEFAULT_THRESHOLD
from raf_core.recipes import train
from raf_core.training.devices import best_device, device_name
from raf_core.training.request import TrainingRequest
from raf_core.training.settings import read_pairs

SETTINGS = {"weather": (1000, 0), "reminder": (500, 0), "navigation": (None, 5000), "all": (None, 0)}
"""Samples per intent and slot, and the number of train rows to draw."""


def declined(predictions):
    return percent(sum(each.familiarity < DEFAULT_THRESHOLD for each in predictions) / len(predictions))


def measure(options, name, recipe, folder):
    (spis, size), domains = SETTINGS[name], DOMAINS if name == "all" else [name]
    rows, held_out = (read(*(topv2(options.data, d, split, spis) for d in domains)) for split in ("train", "eval"))
    rows = sample(rows, size)
    scored = sample(read(*(topv2(options.data, domain, options.split) for domain in domains)), options.rows)
    bank = build_bank(rows, {each.gold.scenario for each in (*held_out, *scored)} if name == "all" else ())
    settings = read_pairs(" ".join(options.set)) if recipe == "tuned" else {}
    cache = Path(os.environ.get("RAF_CACHE") or folder / "cache")
    request = TrainingRequest(rows, held_out, bank, recipe, None, options.encoder, options.seed, settings, cache=cache)
    model, minutes, started = folder / f"{name}-{recipe}", "", time.perf_counter()
    if not model.exists():
        train(request, model)
        minutes = f"{(time.perf_counter() - started) / 60:.1f}"
    parser = Parser.load(model, cache)
    predictions = parser.predict([each.text for each in scored])
    supported = [each for each, one in zip(predictions, scored, strict=True) if not is_unsupported(one.gold)]
    others = [topv2(options.data, domain, "eval") for domain in DOMAINS if domain not in domains]
    strangers = others and declined(parser.predict([each.text for each in sample(read(*others), 500)]))
    exact_match = percent(score(scored, predictions).exact_match)
    row(name, len(rows), recipe, exact_match, declined(supported), strangers or "", minutes)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("settings", nargs="*", default=list(SETTINGS)[:-1], metavar="SETTING")
    parser.add_argument("--recipes", nargs="+", default=["quick", "tuned"])
    parser.add_argument("--split", choices=("eval", "test"), default="test")
    parser.add_argument("--rows", type=int, default=0, help="score only this many rows")
    parser.add_argument("--keep", type=Path, help="keep the models here, and score those that are there")
    parser.add_argument("--encoder")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--set", nargs="+", default=[], help="settings of tuned")
    options = parser.parse_args()
    print(f"On {device_name(best_device())}.")
    heading("Data", "Train rows", "Recipe", "EM", "Own declined", "Others declined", "Minutes")
    for name in options.settings:
        for recipe in options.recipes:
            with tempfile.TemporaryDirectory() as folder:
                measure(options, name, recipe, options.keep or Path(folder))


if __name__ == "__main__":
    main()
