"""What the live parser makes of implied values and free text.

    python benchmarks/stated.py DATA implied free-text

implied    SGD's categorical slots, which have a value and no span, from 60 turns of each service
free-text  TOPv2 domains with messages and notes, with that stage and without it

Tune with --split eval, which takes other services and TOPv2's eval rows.
"""

import argparse
import json
import os
from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from common import exact_match, heading, percent, read, row, sample, topv2

from raf_core import Parser
from raf_core.data.bank import build_bank
from raf_core.data.examples import make_example
from raf_core.data.frames import Frame
from raf_core.errors import FrameError
from raf_core.pipeline.free_text import FreeText


def fit(rows):
    cache = os.environ.get("RAF_CACHE")
    return Parser.fit(rows, build_bank(rows), cache=cache and Path(cache))


def sgd_example(turn):
    spans = [Frame(f"SL:{slot}", (), start, end) for start, end, slot in turn["spans"]]
    said = {slot for _, _, slot in turn["spans"]}
    implied = [Frame(f"SL:{slot}", value=value) for slot, (_, value) in turn["values"].items() if slot not in said]
    return make_example(turn["text"], Frame("IN:TURN", (*spans, *implied)))


def implied_in(frame):
    return tuple((leaf.label, leaf.value) for leaf in frame.leaves() if leaf.is_implied)


def implied(options):
    services = defaultdict(dict)
    for turn in map(json.loads, (options.data / "sgd" / "turns.jsonl").read_text(encoding="utf-8").splitlines()):
        with suppress(FrameError):  # A few turns' spans overlap.
            services[turn["service"]][turn["text"]] = sgd_example(turn)
    counts = Counter()
    for name in sorted(services)[options.split == "test" :: 2]:
        kinds = [[each for each in services[name].values() if bool(implied_in(each.gold)) == has] for has in (0, 1)]
        if len(kinds[1]) < 45:
            continue
        taught = [each for kind in kinds for each in sample(kind, 30)]
        parser, usual = fit(taught), Counter(implied_in(each.gold) for each in taught[30:]).most_common(1)[0][0]
        for has, kind in enumerate(kinds):
            scored = sample([each for each in kind if each not in taught], 60)
            for each, parse in zip(scored, parser.parse_many([one.text for one in scored], abstain=False), strict=True):
                counts[has, "turns"] += 1
                counts[has, "parser"] += implied_in(parse.frame) == implied_in(each.gold)
                counts[has, "usual"] += usual == implied_in(each.gold)
    heading("Turns", "How many", "Exactly their implied values", "Always the commonest values")
    for has, name in ((1, "With implied values"), (0, "Without")):
        row(
            name, counts[has, "turns"], *(percent(counts[has, by] / counts[has, "turns"]) for by in ("parser", "usual"))
        )


def free_text(options):
    heading("Domain", "Train rows", "Slots of free text", "EM", "EM without the stage")
    for domain in ("messaging", "reminder"):
        pool = read(topv2(options.data, domain, "train"))
        scored = sample(read(topv2(options.data, domain, options.split)), 400)
        for size in (30, 300):
            parser = fit(sample(pool, size))
            plain = replace(parser, _stated=replace(parser._stated, free_text=FreeText()))
            slots = ", ".join(label[3:] + " (final)" * final for label, final in parser._stated.free_text.slots.items())
            row(domain, size, slots, *(percent(exact_match(each, scored)) for each in (parser, plain)))


def main():
    measures = {"implied": implied, "free-text": free_text}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("measures", nargs="+", choices=measures)
    parser.add_argument("--split", choices=("eval", "test"), default="test")
    options = parser.parse_args()
    for name in options.measures:
        measures[name](options)


if __name__ == "__main__":
    main()
