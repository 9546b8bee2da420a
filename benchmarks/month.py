"""A simulated month on MASSIVE (FitzGerald et al. 2022): the parser asks a teacher when it is not sure, and learns.

    python benchmarks/month.py DATA [--precision 0.85] [--intents-only] [--plot FILE.html]

It starts from the intents' signatures and the labels' names. MASSIVE's labels stand in for the teacher, with a tenth of
them made wrong. It is refitted after every hundred requests, and each point is measured on 600 other requests.
RAF_CACHE keeps the encoder's features.
"""

import argparse
import random
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from statistics import mean

from common import heading, live, percent, read, row

from raf_core.analysis.coverage import coverage_curve
from raf_core.data.bank import build_bank
from raf_core.data.frames import Frame, same_frame
from raf_core.data.signatures import Signature
from raf_core.pipeline.track_record import TrackRecord

REQUESTS, STEP, SCORED, WRONG, TARGET = 2000, 100, 600, 0.1, 0.93


def taught(example, takes, chance):
    """The teacher's frame. A wrong one lacks a slot, or has another intent and only the slots which that takes."""
    frame = example.gold
    if chance.random() >= WRONG:
        return example
    if frame.children and chance.random() < 0.5:
        return replace(example, frame=replace(frame, children=frame.children[1:]))
    intent = chance.choice(sorted(takes.keys() - {frame.label}))
    return replace(example, frame=Frame(intent, tuple(it for it in frame.children if it.label in takes[intent])))


def outcomes(parser, rows):
    parses = parser.parse_many([each.text for each in rows])
    return [(parse, same_frame(it.text, it.gold, parse.frame)) for it, parse in zip(rows, parses, strict=True)]


def share_in_hindsight(results):
    """The most that any threshold of confidence would handle at the target's precision."""
    record = TrackRecord.of((parse.confidence, right) for parse, right in results)
    return max((point.share for point in coverage_curve(record) if point.precision >= TARGET), default=0)


def simulate(options):
    chance, rows = random.Random(options.seed), read(options.data / "massive" / "en-US_train.jsonl")
    rows = [replace(each, frame=Frame(each.gold.label)) for each in rows] if options.intents_only else list(rows)
    takes = defaultdict(set)
    for each in rows:
        takes[each.gold.label].update(leaf.label for leaf in each.gold.leaves())
    signatures = {intent: Signature().taking(sorted(slots), ()) for intent, slots in takes.items()}
    chance.shuffle(rows)
    scored, train, parser = rows[-SCORED:], [], None
    for seen in range(0, REQUESTS + 1, STEP):
        parser = live(train, build_bank(train, signatures=signatures), previous=parser)
        parser = parser.with_settings(precision=options.precision)
        if not seen % (2 * STEP):
            results = outcomes(parser, scored)
            sure = [right for parse, right in results if parse.sure]
            shares = len(sure) / SCORED, mean(sure or [float("nan")]), mean(right for _, right in results)
            yield seen, len(train), *shares, share_in_hindsight(results)
        batch = rows[seen : seen + STEP]
        train += [
            taught(it, takes, chance)
            for it, (own, _) in zip(batch, outcomes(parser, batch), strict=True)
            if not own.sure
        ]


def plot(table, path):
    import plotly.graph_objects as go

    seen, _, *columns, _ = zip(*table, strict=True)
    names = ("Handled locally", "Precision of those", "Precision if it handled all")
    figure = go.Figure([go.Scatter(x=seen, y=own, name=name) for name, own in zip(names, columns, strict=True)])
    layout = {"xaxis_title": "Requests so far", "yaxis": {"range": [0, 1.02], "tickformat": ".0%"}}
    figure.update_layout(template="simple_white", width=760, height=340, margin={"t": 10, "b": 10}, **layout)
    figure.write_html(path)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--precision", type=float, default=0.85, help="0.95 of what a teacher at 0.9 can confirm")
    parser.add_argument("--intents-only", action="store_true", help="tools that take no arguments")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--plot", type=Path)
    options, table = parser.parse_args(), []
    heading("Requests", "Sent to the teacher", "Handled locally", "Their precision", "If it handled all", "Most at 93%")
    for seen, sent, *shares in simulate(options):
        table.append((seen, sent, *shares))
        row(seen, sent, *map(percent, shares))
    if options.plot:
        plot(table, options.plot)


if __name__ == "__main__":
    main()
