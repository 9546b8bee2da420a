"""Whether the slices, the reasons and the ranking of next steps tell the truth, on TOPv2 eval rows.

    python benchmarks/diagnosis.py DATA slices    planted weak spots, and shuffled outcomes
    python benchmarks/diagnosis.py DATA reasons   removing the examples that `raf explain` names
    python benchmarks/diagnosis.py DATA steps     50 actions in Overview's order, against 50 random labels

RAF_CACHE keeps the encoder's features.
"""

import argparse
import random
from dataclasses import replace
from pathlib import Path

import numpy as np
from audit import as_train
from common import descriptions, exact_match, heading, live, read, row, sample, topv2
from sklearn.feature_extraction.text import TfidfVectorizer

from raf_core.analysis.slices import find_slices, find_traits
from raf_core.audit.gains import BATCH, Curve
from raf_core.curves import measure_slope
from raf_core.data.bank import build_bank
from raf_core.data.frames import same_frame

TRIALS, ACTIONS = 50, 50


def rows_of(options, domain, train, others):
    rows = as_train(sample(read(topv2(options.data, domain, "train")), train))
    return rows, as_train(sample(read(topv2(options.data, domain, "eval")), others))


def slices(options):
    """Real outcomes are shuffled. In a weak spot, a trait of 3 to 15% of the rows, 60% of the right ones then fail."""
    heading("Domain", f"Planted spots found, of {TRIALS}", f"Shuffles with any slice, of {TRIALS}", "Real slices")
    for domain in options.domains:
        train, rows = rows_of(options, domain, 200, 1000)
        predictions, chance = live(train).predict([each.text for each in rows]), np.random.default_rng(0)
        right = np.array(
            [same_frame(each.text, each.gold, one.frame) for each, one in zip(rows, predictions, strict=True)]
        )
        traits = find_traits(rows, train, np.stack([one.vector for one in predictions]))
        spots = [set(members) for members in traits.values() if 0.03 <= len(members) / len(rows) <= 0.15]
        caught = alarms = 0
        for _ in range(TRIALS):
            outcomes, spot = chance.permutation(right), spots[chance.integers(len(spots))]
            alarms += bool(find_slices(traits, outcomes))
            outcomes[list(spot)] &= chance.random(len(spot)) < 0.4
            caught += any(
                len(spot & set(one.rows)) > len(spot | set(one.rows)) / 2 for one in find_slices(traits, outcomes)
            )
        row(domain, caught, alarms, "; ".join(one.title for one in find_slices(traits, right)[:3]))


def reasons(options):
    """How much the parse's lead over the runner-up falls, when three train rows are taken away."""
    heading("Domain", "The three named", "The three nearest by wording", "Three at random", "Named moves it more")
    for domain in options.domains:
        train, asked = rows_of(options, domain, 150, 30)
        parser, wording = live(train), TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 4))
        matrix, falls = wording.fit_transform([each.text for each in train]), []
        for text in (each.text for each in asked):
            explanation = parser.explain(text, limit=20)
            frames = explanation.prediction.frame, explanation.runner_up.frame
            nearest = np.argsort(-(matrix @ wording.transform([text]).T).toarray()[:, 0])
            named = [reason.id for reason in explanation.best if reason.id]
            choices = (
                named,
                [train[at].id for at in nearest],
                [each.id for each in random.Random(text).sample(train, 3)],
            )
            without = (parser.refit([each for each in train if each.id not in ids[:3]], parser.bank) for ids in choices)
            falls.append([lead(parser, text, frames) - lead(each, text, frames) for each in without])
        falls = np.array(falls)
        row(domain, *(f"{fall:.2f}" for fall in falls.mean(0)), f"{(falls[:, 0] > falls[:, 1]).sum()} of {len(falls)}")


def lead(parser, text, frames):
    """The first frame's score less the second's. A frame that is no longer a candidate counts as the last one."""
    candidates = parser.predict([text])[0].candidates
    first, second = (next((it for it in candidates if same_frame(text, it.frame, f)), candidates[-1]) for f in frames)
    return first.score - second.score


def follow_steps(start, pool):
    """Do the top step, ten actions at a time. To write an example is to take a pool row that has the label."""
    train, pool, described, left, known = list(start), list(pool), {}, ACTIONS, descriptions()
    parser = live(train)
    slope, waiting = measure_slope(parser), {each.id for each in pool[:500]}
    while left:
        curve = Curve(list(zip(train, parser.predict(train, held_out=True), strict=True)), train, slope)
        inbox = [each for each in pool if each.id in waiting]
        parsed = list(zip(inbox, parser.predict([each.text for each in inbox]), strict=True))
        budget = min(left, BATCH)
        for work in sorted(
            [*curve.labelling(parsed), *curve.teaching(described)], key=lambda one: -one.gain / one.actions
        ):
            if work.kind == "describe" and budget:
                described[work.subject], budget = known.get(work.subject, ""), budget - 1
            elif work.kind != "describe":
                wanted = [
                    each
                    for each in pool
                    if each.id in work.ids or any(node.label == work.subject for node in each.gold.walk())
                ]
                taken = wanted[: min(work.actions, budget)]
                train, pool, budget = train + taken, [each for each in pool if each not in taken], budget - len(taken)
        left -= min(left, BATCH)
        parser = parser.refit(train, build_bank(train, descriptions=described))
    return parser


def steps(options):
    """Each trial starts from another 50 rows."""
    heading("Domain", "EM on 50 rows", "Gain in Overview's order", "Gain of random labels", "Ratio")
    for domain in options.domains:
        rows, scored = rows_of(options, domain, 2000, 1000)
        rows, table = [replace(each, count=1) for each in rows], []
        for seed in range(options.seeds):
            random.Random(seed).shuffle(rows)
            start, pool = rows[:50], rows[50:]
            parsers = live(start), follow_steps(start, pool), live(rows[: 50 + ACTIONS])
            table.append([100 * exact_match(each, scored) for each in parsers])
        before, ours, at_random = np.mean(table, 0)
        gains = ours - before, at_random - before
        row(domain, *(f"{figure:.1f}" for figure in (before, *gains)), f"{gains[0] / gains[1]:.2f}")


def main():
    measures = {measure.__name__: measure for measure in (slices, reasons, steps)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder that holds topv2/")
    parser.add_argument("measures", nargs="+", choices=measures)
    parser.add_argument("--domains", nargs="+", default=["music", "timer", "alarm"])
    parser.add_argument("--seeds", type=int, default=3, help="trials of steps")
    options = parser.parse_args()
    for name in options.measures:
        measures[name](options)


if __name__ == "__main__":
    main()
