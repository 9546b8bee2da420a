"""What `raf train` makes of what users really have: few examples or none, real traffic, messy wording and catalogs.

    python benchmarks/live.py DATA one-spis no-examples schemas hint3 banking wording wording-at-scale catalogs choice

one-spis     TOPv2 with one example of each label, and every split's scenarios in the bank
no-examples  scenarios and descriptions alone
schemas      three SGD services from their schemas alone
hint3        two real bots, beside the five systems that their authors measured
banking      BANKING77 with five rows an intent, and the calibration of confidence with no eval rows
wording      formats/bio with a typo, a greeting, thanks or capitals
wording-at-scale  the same with 1,800 TOPv2 rows, by the recipe that raf train chooses
catalogs     formats/bio with 70 train rows, and catalogs that are right or half wrong
choice       live, quick and blend at several sizes, which is what the choice of recipe rests on

Tune with --split eval: that takes HINT3's odd rows, BANKING77's valid file and other shuffles of formats/bio.
"""

import argparse
import csv
import os
import random
import re
import string
import tempfile
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path
from statistics import mean

import numpy as np
from common import (
    banking_rows,
    calibration_error,
    descriptions,
    exact_match,
    heading,
    percent,
    read,
    row,
    sample,
    topv2,
    trained,
)
from prior.sources import REPORTED_SERVICES, is_request, sgd_descriptions, sgd_example, sgd_schemas, sgd_turns
from sklearn.metrics import matthews_corrcoef

from raf_core.analysis.scoring import score
from raf_core.data.bank import build_bank
from raf_core.data.examples import Example
from raf_core.data.frames import Frame, shift
from raf_core.data.sampling import sample_spis
from raf_core.data.slots import SlotSpec
from raf_core.training.choice import choose_recipe
from raf_core.training.request import TrainingRequest

OFF_TOPIC = "NO_NODES_DETECTED"
# None of these is in the parser's word lists.
GREETINGS = {
    "eval": ("evening all,", "heya", "umm", "er", "hello friend", "pardon me,", "hey hey", "ahem", "dude", "hullo"),
    "test": ("hi again,", "hey you", "uhm", "morning!", "okey", "sorry to bother you,", "hello robot", "ah"),
}
THANKS = {
    "eval": ("thanks so much", "thank u", "thanx", "buddy", ", bless you", "thankyou", "gracias", ", appreciated"),
    "test": (
        "thanks a million",
        ", thank you kindly",
        "thnx",
        ", i'm obliged",
        "pretty please",
        "merci",
        ", you're a star",
    ),
}


def fit(options, rows, bank=None, *, held_out=(), recipe=None, seed=0):
    bank = bank or build_bank(rows)
    chosen = choose_recipe(len(rows), has_slots=any(label.startswith("SL:") for label in bank.labels)).recipe
    request = TrainingRequest(rows, held_out, bank, recipe or options.recipe or chosen, seed=seed, cache=options.cache)
    return trained(request)


def commonest_frame(taught, scored):
    """The exact match of always giving the commonest intent with no slot, which is all that needs no model."""
    label = Counter(example.gold.label for example in taught).most_common(1)[0][0]
    return np.average([each.gold == Frame(label) for each in scored], weights=[each.count for each in scored])


def domain_rows(options, domain):
    """The train rows, the rows to score, and every split's scenarios."""
    splits = {split: read(topv2(options.data, domain, split)) for split in {"train", "eval", options.split}}
    scenarios = {example.gold.scenario for rows in splits.values() for example in rows}
    return splits["train"], sample(splits[options.split], options.rows), scenarios


def one_spis(options):
    kinds = {"With examples": descriptions(examples=True), "Plain": descriptions(), "Names alone": {}}
    heading("Domain", "Train rows", *kinds, "Commonest intent")
    table = []
    for domain in ("alarm", "music", "timer", "weather"):
        pool, scored, scenarios = domain_rows(options, domain)
        samples = [sample_spis(pool, 1, seed) for seed in range(options.seeds)]
        parsers = (
            [fit(options, rows, build_bank(rows, scenarios, text)) for rows in samples] for text in kinds.values()
        )
        table.append(
            [*(mean(exact_match(each, scored) for each in seeds) for seeds in parsers), commonest_frame(pool, scored)]
        )
        row(domain, round(mean(map(len, samples))), *map(percent, table[-1]))
    row("mean", "", *map(percent, np.mean(table, 0)))


def no_examples(options):
    heading("Domain", "Descriptions", "EM", "Intent accuracy", "Commonest intent")
    for domain in ("weather", "reminder"):
        pool, scored, _ = domain_rows(options, domain)
        for name, text in {"With examples": descriptions(examples=True), "Plain": descriptions()}.items():
            parser = fit(options, [], build_bank([], {example.gold.scenario for example in pool}, text))
            scores = score(scored, parser.predict([example.text for example in scored]))
            rates = scores.exact_match, scores.rate("intent_accuracy"), commonest_frame(pool, scored)
            row(domain, name, *map(percent, rates))


def schemas(options):
    """Slot F1 on the turns that state an intent or fill a slot. Categorical slots have no spans, and take no part."""
    heading("Service", "Turns", "Slot F1", "Intent accuracy", "Capitalised words as the commonest slot")
    table, turns = [], [turn for turn in sgd_turns(options.data) if is_request(turn)]
    for service in REPORTED_SERVICES:
        schema = sgd_schemas(options.data)[service]
        scored = [sgd_example(turn) for turn in turns if turn["service"] == service][options.split == "test" :: 2]
        worded = {slot["name"] for slot in schema["slots"] if not slot["is_categorical"]}
        scenarios = [
            f"[IN:{intent['name']} {f'[SL:{slot} ]' * (slot in worded)} ]"
            for intent in schema["intents"]
            for slot in ("", *intent["required_slots"], *intent["optional_slots"])
        ]
        parser = fit(options, [], build_bank([], scenarios, sgd_descriptions(schema)))
        frames = [each.frame for each in parser.predict([example.text for example in scored])]
        gold, found = (
            {(at, leaf.label, leaf.start, leaf.end) for at, frame in enumerate(own) for leaf in frame.leaves()}
            for own in ([example.gold for example in scored], frames)
        )
        slot = Counter(label for _, label, *_ in gold).most_common(1)[0][0]
        runs = (re.finditer(r"(?<=[a-z] )[A-Z]\w+(?: [A-Z]\w+)*", example.text) for example in scored)
        trivial = {(at, slot, *run.span()) for at, own in enumerate(runs) for run in own}
        f1, baseline = (2 * len(gold & each) / (len(gold) + len(each)) for each in (found, trivial))
        table.append((f1, mean(a.label == b.gold.label for a, b in zip(frames, scored, strict=True)), baseline))
        row(service, len(scored), *map(percent, table[-1]))
    row("mean", "", *map(percent, np.mean(table, 0)))


def hint3(options):
    def table(path):
        with (options.data / "hint3" / path).open(encoding="utf-8") as file:
            return list(csv.DictReader(file))[options.split == "test" :: 2]

    def figures(gold, labels, scores):
        answers = (
            [a if s >= cut / 10 else OFF_TOPIC for a, s in zip(labels, scores, strict=True)] for cut in range(10)
        )
        accuracy = mean(a == b for a, b in zip(gold, labels, strict=True) if a != OFF_TOPIC)
        return percent(accuracy), f"{max(matthews_corrcoef(gold, given) for given in answers):.3f}"

    heading("Bot", "System", "In-scope accuracy", "Matthews correlation")
    for bot in ("curekart", "powerplay11"):
        theirs = {
            name: table(f"platforms/{name}_{bot}.csv") for name in ("bert", "dialogflow", "haptik", "luis", "rasa")
        }
        scored = table(f"v1/{bot}_test.csv")
        parser = fit(options, read(options.data / "hint3" / "v1" / f"{bot}_train.csv"))
        predictions = parser.predict([each["sentence"] for each in scored])
        ours = [each.frame.label[3:] for each in predictions], [each.confidence for each in predictions]
        row(bot, "ours", *figures([each["label"] for each in scored], *ours))
        for name, lines in theirs.items():
            assert [each["sentence"] for each in lines] == [each["sentence"] for each in scored]
            given = (
                [each["predicted_node"] for each in lines],
                [float(each["predicted_node_score"] or 0) for each in lines],
            )
            row(bot, name, *figures([each["label"] for each in lines], *given))


def banking(options):
    taught, scored = (banking_rows(options.data, it) for it in ("train_5", options.split.replace("eval", "valid")))
    parser = fit(options, taught)
    predictions = parser.predict([example.text for example in scored])
    references = parser.vectors([example.text for example in taught])
    nearest = (taught[(references @ each.vector).argmax()].frame for each in predictions)
    baseline = mean(frame == example.frame for frame, example in zip(nearest, scored, strict=True))
    heading("Accuracy", "Nearest neighbour", "Expected calibration error")
    row(
        percent(score(scored, predictions).exact_match),
        percent(baseline),
        f"{calibration_error(scored, predictions):.3f}",
    )


def bio_shuffles(options):
    rows = [replace(one, count=1) for one in read(options.data / "formats" / "bio") for _ in range(one.count)]
    for seed in range(options.seeds):
        random.Random(seed + 100 * (options.split == "eval")).shuffle(rows)
        yield seed, list(rows)


def with_typo(example, chance):
    """Two letters of a word swapped, or one replaced, dropped or doubled."""
    text = example.text
    places = [at for at in range(1, len(text) - 2) if text[at - 1 : at + 3].isalpha()]
    if not places:
        return example
    at = chance.choice(places)
    typed = chance.choice(
        [
            text[at + 1] + text[at],
            chance.choice(string.ascii_lowercase) + text[at + 1],
            text[at + 1],
            text[at] + text[at : at + 2],
        ]
    )

    def moved(node):
        start, end = (place and place + (len(typed) - 2) * (place > at) for place in (node.start, node.end))
        return replace(node, start=start, end=end, children=tuple(map(moved, node.children)))

    return Example(text[:at] + typed + text[at + 2 :], moved(example.gold))


def with_greeting(example, greeting):
    return Example(f"{greeting} {example.text}", shift(example.gold, len(greeting) + 1))


def rewordings(options):
    return {
        "As written": lambda example, chance: example,
        "A typo": with_typo,
        "A new greeting": lambda example, chance: with_greeting(example, chance.choice(GREETINGS[options.split])),
        "New thanks": lambda example, chance: replace(
            example, text=f"{example.text} {chance.choice(THANKS[options.split])}"
        ),
        "hi there … thanks": lambda example, chance: with_greeting(
            replace(example, text=f"{example.text} thanks"), "hi there"
        ),
        "um … please": lambda example, chance: with_greeting(replace(example, text=f"{example.text} please"), "um"),
        "Capitals": lambda example, chance: replace(example, text=example.text.upper()),
    }


def wording_at_scale(options):
    changes = rewordings(options)
    heading("Domain", *changes)
    for domain in options.domains:
        pool, scored, _ = domain_rows(options, domain)
        held_out, chance = sample(pool[::-1], 300), random.Random(0)
        rows = sample([each for each in pool if each not in held_out], 1800)
        parser, scored = fit(options, rows, held_out=held_out), sample(scored, 1000)
        rates = [exact_match(parser, [change(each, chance) for each in scored]) for change in changes.values()]
        row(domain, *map(percent, rates))


def wording(options):
    changes = rewordings(options)
    heading("Recipe", *changes)
    for recipe in options.beside:
        table = []
        for seed, rows in bio_shuffles(options):
            parser, chance = fit(options, rows[:350], recipe=recipe, seed=seed), random.Random(seed)
            table.append(
                [exact_match(parser, [change(each, chance) for each in rows[350:]]) for change in changes.values()]
            )
        row(recipe, *map(percent, np.mean(table, 0)))


def catalogs(options):
    """The catalogs come from the 280 other rows. A wrong phrase is another slot's, or a word of no slot."""
    heading("Recipe", "No catalogs", "Catalogs", "Half wrong")
    for recipe in options.beside:
        table = []
        for seed, rows in bio_shuffles(options):
            taught, spare, scored, chance = rows[:70], rows[70:350], rows[350:], random.Random(seed)
            right = defaultdict(set)
            for example in spare:
                for leaf in example.gold.leaves():
                    right[leaf.label].add(leaf.text_in(example.text))
            anything = sorted({*set().union(*right.values()), *(word for each in spare for word in each.text.split())})
            mixed = {
                slot: {*own, *chance.sample([each for each in anything if each not in own], len(own))}
                for slot, own in sorted(right.items())
            }
            specs = (
                {slot: SlotSpec(phrases={each: each for each in sorted(own)}) for slot, own in lists.items()}
                for lists in ({}, right, mixed)
            )
            parsers = (
                fit(options, taught, build_bank(taught, slots=slots), recipe=recipe, seed=seed) for slots in specs
            )
            table.append([exact_match(parser, scored) for parser in parsers])
        row(recipe, *map(percent, np.mean(table, 0)))


def choice(options):
    heading("Domain", "SPIS", "Train rows", "live", "quick", "blend")
    for domain in ("event", "music", "reminder"):
        pool, scored, _ = domain_rows(options, domain)
        for spis in (2, 10, 100):
            rows = sample_spis(pool, spis)
            rates = (exact_match(fit(options, rows, recipe=recipe), scored) for recipe in ("live", "quick", "blend"))
            row(domain, spis, len(rows), *map(percent, rates))


def main():
    every = (one_spis, no_examples, schemas, hint3, banking, wording, wording_at_scale, catalogs, choice)
    measures = {each.__name__.replace("_", "-"): each for each in every}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("measures", nargs="+", choices=measures)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--split", choices=("eval", "test"), default="test")
    parser.add_argument("--rows", type=int, default=0, help="score a sample of this size")
    parser.add_argument("--recipe", help="in place of the one that raf train would choose")
    parser.add_argument("--domains", nargs="+", default=["weather", "reminder", "music"], help="for wording-at-scale")
    parser.add_argument("--beside", nargs="+", default=["live", "blend", "quick"], help="for wording and catalogs")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        options.cache = Path(os.environ.get("RAF_CACHE") or scratch)
        for name in options.measures:
            measures[name](options)


if __name__ == "__main__":
    main()
