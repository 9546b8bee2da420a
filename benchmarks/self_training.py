"""What unlabelled utterances in the inbox add to a run.

    python benchmarks/self_training.py DATA [--split eval] [--spis 1 5 25]

The inbox holds 500 other train texts of a TOPv2 domain, or BANKING77's valid texts. The runs have no eval rows.
RAF_CACHE keeps the encoder's features.
"""

import argparse
import os
from pathlib import Path

import numpy as np
from common import banking_rows, descriptions, heading, percent, read, row, sample, topv2, trained

from raf_core.analysis.scoring import score
from raf_core.data.bank import build_bank
from raf_core.data.examples import text_key
from raf_core.data.frames import same_frame
from raf_core.data.sampling import sample_spis
from raf_core.training.request import TrainingRequest
from raf_core.training.settings import read_pairs

COLUMNS = "The ridge", "A blend", "A blend with the inbox"


def measure(options, rows, bank, pool, scored):
    """For each column: exact match, the number of sure answers, and how many of those are right."""
    held_out, cache = {text_key(each.text) for each in scored}, os.environ.get("RAF_CACHE")
    inbox, figures = [each.text for each in pool if text_key(each.text) not in held_out], []
    for recipe, unlabelled in (("live", ()), ("blend", ()), ("blend", inbox)):
        given = {"encoder": options.encoder, "settings": options.settings if unlabelled else {}}
        parser = trained(
            TrainingRequest(rows, [], bank, recipe, cache=cache and Path(cache), unlabelled=unlabelled, **given)
        )
        predictions = parser.predict([each.text for each in scored])
        pairs = zip(scored, map(parser.answer, predictions), strict=True)
        sure = [same_frame(each.text, each.gold, parse.frame) for each, parse in pairs if parse.sure]
        figures.append((score(scored, predictions).exact_match, len(sure), sum(sure)))
    return np.array(figures)


def show(name, rows, figures):
    row(name, rows, *(f"{percent(rate)} ({right:.0f} of {sure:.0f})" for rate, sure, right in figures))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder that holds topv2/ and banking77/")
    parser.add_argument("--split", choices=("eval", "test"), default="test")
    parser.add_argument("--spis", nargs="*", type=int, default=[1, 5, 25])
    parser.add_argument("--rows", type=int, default=1000, help="rows to score; 0 for all")
    parser.add_argument("--no-banking", action="store_true")
    parser.add_argument("--encoder")
    parser.add_argument("--set", dest="settings", type=read_pairs, default={}, metavar="NAME=VALUE")
    options = parser.parse_args()
    print("Exact match, and how many sure answers were right.")
    heading("Data", "Train rows", *COLUMNS)
    for spis in options.spis:
        table = []
        for domain in ("alarm", "music", "timer", "weather"):
            splits = {split: read(topv2(options.data, domain, split)) for split in {"train", "eval", options.split}}
            scenarios = {each.gold.scenario for rows in splits.values() for each in rows}
            rows, scored = sample_spis(splits["train"], spis, 0), sample(splits[options.split], options.rows)
            bank = build_bank(rows, scenarios, descriptions())
            table.append(measure(options, rows, bank, sample(splits["train"], 500), scored))
            show(f"{domain}, {spis} SPIS", len(rows), table[-1])
        show(f"All four, {spis} SPIS", "", np.sum(table, 0) / (len(table), 1, 1))
    if not options.no_banking:
        rows, valid = banking_rows(options.data, "train_5"), banking_rows(options.data, "valid")
        pool, scored = (
            (valid, banking_rows(options.data, "test")) if options.split == "test" else (valid[::2], valid[1::2])
        )
        show("BANKING77", len(rows), measure(options, rows, build_bank(rows), pool, scored))


if __name__ == "__main__":
    main()
