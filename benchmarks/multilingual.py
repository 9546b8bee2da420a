"""Exact match on MASSIVE (FitzGerald et al. 2022) after `raf import` and `raf train`, with default settings.

    python benchmarks/multilingual.py DATA [--checkout FOLDER] [--encoder accurate]

Each language has 400 train rows, and 800 others are scored. --checkout measures another release's commands.
"""

import argparse
import os
import tempfile
from pathlib import Path

from common import heading, percent, raf, row, sample

TRAIN, TEST = 400, 800


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder that holds massive/")
    parser.add_argument("--checkout", type=Path, default=Path(__file__).resolve().parents[1])
    parser.add_argument("--encoder", choices=("fast", "accurate"))
    options = parser.parse_args()
    packages = os.pathsep.join(str(options.checkout.resolve() / part) for part in ("", "workspace", "app"))
    heading("Language", "Exact match", "Intent accuracy")
    for path in sorted(options.data.glob("massive/*_dev.jsonl")):
        lines = sample(path.read_text(encoding="utf-8").splitlines(), TRAIN + TEST)
        with tempfile.TemporaryDirectory() as folder:
            where = {"env": os.environ | {"PYTHONPATH": packages}, "cwd": folder}
            for split, part in (("train", lines[:TRAIN]), ("test", lines[TRAIN:])):
                Path(folder, "rows.jsonl").write_text("\n".join(part), encoding="utf-8")
                raf("workspace-folder", "import", "rows.jsonl", "--split", split, "--skip-invalid", **where)
            if options.encoder:
                raf("workspace-folder", "settings", "--encoder", options.encoder, **where)
            raf("workspace-folder", "train", **where)
            scores = raf("workspace-folder", "evaluate", "--split", "test", "--json", **where).json
        row(path.stem.removesuffix("_dev"), percent(scores["exact_match"]), percent(scores["intent_accuracy"]))


if __name__ == "__main__":
    main()
