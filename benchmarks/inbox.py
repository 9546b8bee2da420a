"""Exact match after annotating utterances in the inbox's order, against a random order.

    python benchmarks/inbox.py DATA

DATA holds ``topv2/``. Both orders draw on one pool of train utterances and share its first 40, which are random.
The live parser then reorders the inbox after each round, and is the parser that is scored. A row's
gold frame stands in for the user's annotation. No eval rows are used.
"""

import argparse
import os
import random
import statistics
import time
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from common import live

from raf_core.analysis.scoring import score
from raf_core.data.examples import text_key
from raf_core.formats.reading import read_paths
from raf_core.inbox.ordering import teaching_order

FIRST, SIZES, RANDOM_SIZES = 40, (100, 200, 280, 400), (100, 200, 400)


def sample(path, size, *, distinct):
    """Rows drawn as often as the file repeats them or, if ``distinct``, no text twice, as in an inbox."""
    rows = [replace(row, count=1) for row in read_paths([path]).contents.examples for _ in range(row.count)]
    random.Random(0).shuffle(rows)
    return list({text_key(row.text): row for row in rows}.values() if distinct else rows)[:size]


def curves(pool, scored, seed, cache):
    """EM at each size, for each order."""

    def fit(rows):
        return live(rows, cache=cache)

    def parse(parser, rows):
        return parser.predict([row.text for row in rows])

    pool = random.Random(seed).sample(pool, len(pool))
    ems = {"random": {size: score(scored, parse(fit(pool[:size]), scored)).exact_match for size in RANDOM_SIZES}}
    ems["inbox"] = {}
    taken, waiting = pool[:FIRST], pool[FIRST:]
    parser = fit(taken)
    for size in SIZES:
        waiting = [waiting[index] for index in teaching_order(parse(parser, waiting), parse(parser, taken))]
        taken, waiting = taken + waiting[: size - len(taken)], waiting[size - len(taken) :]
        parser = fit(taken)
        ems["inbox"][size] = score(scored, parse(parser, scored)).exact_match
    return ems


def summary(ems):
    return f"{100 * statistics.mean(ems):.1f} ({100 * min(ems):.1f}–{100 * max(ems):.1f})" if ems else ""


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--domains", nargs="+", default=["weather", "reminder"])
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    parser.add_argument("--split", choices=["eval", "test"], default="test", help="the rows to score on")
    parser.add_argument("--pool", type=int, default=1500, help="utterances in the inbox")
    parser.add_argument("--scored", type=int, default=1000, help="rows to score on")
    options = parser.parse_args()

    table = ["| Domain | Order | " + " | ".join(map(str, SIZES)) + " |", "|---" * (len(SIZES) + 2) + "|"]
    with TemporaryDirectory() as scratch:
        cache = Path(os.environ.get("RAF_CACHE") or scratch)
        for domain in options.domains:
            pool = sample(options.data / "topv2" / f"{domain}_train.tsv", options.pool, distinct=True)
            scored = sample(options.data / "topv2" / f"{domain}_{options.split}.tsv", options.scored, distinct=False)
            results = []
            for seed in options.seeds:
                results.append(curves(pool, scored, seed, cache))
                shown = {order: {n: round(100 * em, 1) for n, em in ems.items()} for order, ems in results[-1].items()}
                print(f"{domain}, seed {seed}: {shown} ({time.process_time():.0f} s of CPU so far)", flush=True)
            for order in ("random", "inbox"):
                cells = [summary([result[order][n] for result in results if n in result[order]]) for n in SIZES]
                table.append(f"| {domain} | {order} | {' | '.join(cells)} |")
    print("\nMean EM over the seeds, with the lowest and highest, by number of annotated examples:\n", *table, sep="\n")


if __name__ == "__main__":
    main()
