"""How often `sure` answers are right at the default precision, on domains that the prior never saw.

    python benchmarks/sure.py DATA [--split eval]

Each parser has so many random train rows, plain descriptions and the train file's scenarios. Texts of its own rows are
not scored, since exact matches would flatter it. The baseline acts on every answer.
RAF_CACHE keeps the encoder's features.
"""

import argparse
import random
from pathlib import Path

import numpy as np
from common import descriptions, heading, live, percent, read, row, sample, topv2

from raf_core.data.bank import build_bank
from raf_core.data.examples import text_key
from raf_core.data.frames import same_frame

DOMAINS = ("weather", "reminder", "alarm", "music", "timer")


def counts(pool, scored, size, seed):
    """How many rows are scored, right, sure, and sure and right."""
    rows = random.Random(seed).sample(pool, size)
    parser = live(rows, build_bank(rows, {each.gold.scenario for each in pool}, descriptions()))
    taught = {text_key(each.text) for each in rows}
    scored = [each for each in scored if text_key(each.text) not in taught]
    parses = [parser.answer(each) for each in parser.predict([each.text for each in scored])]
    right = np.array([same_frame(each.text, each.gold, it.frame) for each, it in zip(scored, parses, strict=True)])
    sure = np.array([each.sure for each in parses])
    return np.array([len(right), right.sum(), sure.sum(), (right & sure).sum()])


def show(size, name, total):
    scored, right, sure, both = total
    row(size, name, percent(right / scored), percent(sure / scored), percent(both / sure) if sure else "")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--split", choices=("eval", "test"), default="test")
    parser.add_argument("--rows", type=int, default=600, help="rows to score in each domain")
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    files = {name: [read(topv2(options.data, name, split)) for split in ("train", options.split)] for name in DOMAINS}
    heading("Train rows", "Domain", "Right, of all", "Sure", "Right, of the sure")
    totals = []
    for size in (0, 20, 200):
        for name, (pool, scored) in files.items():
            seeds = range(options.seeds if size else 1)
            totals.append(sum(counts(pool, sample(scored, options.rows), size, seed) for seed in seeds))
            show(size, name, totals[-1])
        show(size, "all five", sum(totals[-len(files) :]))
    show("any", "all five", sum(totals))


if __name__ == "__main__":
    main()
