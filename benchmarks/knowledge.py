"""What authors know: typed values, phrasings, several requests, and large catalogs.

    python benchmarks/knowledge.py DATA typed sgd spans phrasings requests catalog

typed      typed_values through `raf parse`, each phrase in a sentence, in a domain of three phrasings
sgd        the dates, times and sums of SGD, each given as the span
spans      twice 100 DATE_TIME spans of TOPv2's test rows in their frames, against model-labelled values
phrasings  TOPv2's timer requests, in a domain of two intents that has phrasings and types and no example
requests   TOPv2 requests alone and joined in pairs, on all eight domains
catalog    lists of 10,000 and 100,000 phrases beside none

Tune with --split eval, and on the odd rows of typed_values and of SGD.
"""

import argparse
import contextlib
import csv
import io
import json
import math
import os
import random
import tempfile
import time
import tracemalloc
from collections import Counter, defaultdict
from pathlib import Path
from statistics import median

from common import DOMAINS, heading, percent, raf, read, row, sample, topv2, trained

from raf_app.cli import main as command_line
from raf_core.data.bank import Bank, build_bank
from raf_core.data.frames import same_frame, shift
from raf_core.data.slots import SlotSpec
from raf_core.knowledge.catalog import Catalog
from raf_core.knowledge.resolving import read_now, resolve, resolve_frame
from raf_core.training.request import TrainingRequest
from raf_workspace.data.bank import read_bank
from raf_workspace.data.values import Value, add_values
from raf_workspace.live.parser import live_parser
from raf_workspace.storage.store import Store

CARRIERS = {"number": "set the level to {}", "duration": "pause the heating for {}", "datetime": "book the room {}"}
PARTS_OF_A_DAY = {"morning": ("04:00", "12:00:00"), "afternoon": ("12:00", "18:00:00"), "night": ("17:00", "23:59:59")}
JOINERS = (" and ", " and ", " and ", " and then ", ", ", ". ")


def here(workspace, *arguments):
    """A command in this process, which saves starting one for each moment."""
    with contextlib.redirect_stdout(out := io.StringIO()), contextlib.suppress(SystemExit):
        command_line([*arguments, "--workspace", str(workspace), "--json"])
    return json.loads(out.getvalue())


def is_right(case, value):
    if isinstance(value, str):
        return (value.partition("T")[2] if case["kind"] == "time" else value) in case["values"]
    numeric = case["kind"] in ("number", "duration")
    return numeric and any(math.isclose(value, float(gold), rel_tol=1e-6) for gold in case["values"])


def typed(options):
    workspace = options.scratch / "typed"
    for name, carrier in CARRIERS.items():
        here(workspace, "slot", "set", name, "--type", name)
        here(workspace, "phrasing", "add", carrier.split()[0], carrier.format(f"{{{name}}}"))
    cases = [json.loads(line) for line in (options.data / "typed_values/phrases.jsonl").read_text().splitlines()]
    outcomes = {"`raf parse`": [], "The phrase given as the span": []}
    for case in cases:
        name = case["kind"] if case["kind"] in CARRIERS else "datetime"
        frame = here(workspace, "parse", "--live", "--now", case["now"], CARRIERS[name].format(case["text"]))["frame"]
        parsed = [leaf["value"] for leaf in frame["children"] if "value" in leaf] if frame else []
        given = resolve(SlotSpec(name), case["text"], read_now(case["now"]))
        for results, values in zip(outcomes.values(), (parsed, [] if given is None else [given]), strict=True):
            results.append(all(is_right(case, value) for value in values) if values else None)
    heading("Through", "Rows", "Right", "Wrong", "No value")
    for way, results in outcomes.items():
        for name, part in (("odd", results[::2]), ("even", results[1::2]), ("all", results)):
            row(way, f"{len(part)} {name}", *(percent(part.count(kind) / len(part)) for kind in (True, False, None)))


def tally(name, results):
    row(name, len(results), *(percent(results.count(kind) / len(results)) for kind in (True, False, None)))


def sgd(options):
    cases = [json.loads(line) for line in (options.data / "sgd/values.jsonl").read_text().splitlines()]
    results, copied = [], []
    for case in cases:
        value = resolve(
            SlotSpec("money" if case["kind"] == "money" else "datetime"), case["text"], read_now("2019-03-01")
        )
        results.append(None if value is None else (value[11:16] if case["kind"] == "time" else value) == case["value"])
        copied.append(case["text"] == str(case["value"]) or None)
    heading("Rows", "Count", "Right", "Wrong", "No value")
    for name, part in (
        ("odd", results[::2]),
        ("even", results[1::2]),
        ("all", results),
        ("all, words as value", copied),
    ):
        tally(name, part)


def is_labelled(leaf, label):
    """A label is a value, a period as FROM/TO, a rule, or a day with its part, such as "2026-03-05 morning"."""
    day, _, part = label.partition(" ")
    if part:
        first, last = (f"{day}T{hour}" for hour in PARTS_OF_A_DAY[part])
        return bool(leaf.period) and first <= leaf.period[0] < leaf.period[1] <= last
    return label in (leaf.rrule, "/".join(str(end)[:16] for end in leaf.period or [leaf.value]))


def spans(options):
    bank, now = Bank((), slots={"SL:DATE_TIME": SlotSpec("datetime")}), read_now("2026-03-04T10:00")
    with Path(__file__).with_name("topv2_date_labels.csv").open() as file:
        labels = list(csv.DictReader(file))
    paths = {label["domain"]: topv2(options.data, label["domain"], "test") for label in labels}
    lines = {domain: path.read_text(encoding="utf-8").split("\n") for domain, path in paths.items()}
    results, todays = defaultdict(list), []
    heading("Span", "Label", "Given")
    for label in labels:
        _, text, parse = lines[label["domain"]][int(label["line"]) - 1].split("\t")
        (path := options.scratch / "row.tsv").write_text(f"{lines[label['domain']][0]}\n_\t{text}\t{parse}", "utf-8")
        frame, _ = resolve_frame(read(path)[0].gold, text, bank, now)
        [leaf] = (leaf for leaf in frame.leaves() if (leaf.start, leaf.end) == (int(label["start"]), int(label["end"])))
        given, right = leaf.value or leaf.period or leaf.rrule, label["right"].split(" or ")
        results[label["sample"]].append(result := any(is_labelled(leaf, each) for each in right) if given else None)
        todays.append("2026-03-04" in right)
        if not result:
            row(leaf.text_in(text), label["right"] or "no single value", given)
    heading("Answer", "Spans", "Right", "Wrong", "No value")
    for name, part in results.items():
        tally(f"The {name} sample", part)
    tally("Always today", todays)


def fit(options, rows, bank):
    request = TrainingRequest(rows, [], bank, options.recipe, cache=options.cache)
    return trained(request)


def phrasings(options):
    templates = [
        ("IN:CREATE_TIMER", "(set|start) a {METHOD_TIMER} {DATE_TIME}"),
        ("IN:ADD_TIME_TIMER", "add {DATE_TIME} to (the|my) {METHOD_TIMER}"),
    ]
    intents, labels = {intent for intent, _ in templates}, {"SL:METHOD_TIMER", "SL:DATE_TIME"}
    rows = [
        each
        for each in read(topv2(options.data, "timer", options.split))
        if each.gold.label in intents and {leaf.label for leaf in each.gold.leaves()} == labels
    ]
    rows, timer = sample(rows, 400), {"SL:METHOD_TIMER": SlotSpec(phrases={"timer": "timer", "stopwatch": "stopwatch"})}
    bank = build_bank([], slots=timer | {"SL:DATE_TIME": SlotSpec("duration")}, phrasings=templates)
    now, counts = read_now(None), Counter()
    for each, parse in zip(rows, fit(options, [], bank).parse_many(each.text for each in rows), strict=True):
        [gold, *_] = (leaf.text_in(each.text) for leaf in each.gold.leaves() if leaf.label == "SL:DATE_TIME")
        seconds = resolve(bank.slots["SL:DATE_TIME"], gold, now)
        leaves = parse.frame.leaves() if parse.frame else []
        intent = bool(parse.frame) and parse.frame.label == each.gold.label
        counts.update(intent=intent, both=intent and seconds is not None and any(x.value == seconds for x in leaves))
    commonest = max(Counter(each.gold.label for each in rows).values())
    heading("Rows", "Commonest intent", "Intent right", "Intent right, with the seconds of the annotated span")
    row(len(rows), *(percent(count / len(rows)) for count in (commonest, counts["intent"], counts["both"])))


def requests(options):
    taught = [each for name in DOMAINS for each in sample(read(topv2(options.data, name, "train")), 150)]
    parser = fit(options, taught, build_bank(taught))
    asked = [each for name in DOMAINS for each in sample(read(topv2(options.data, name, options.split)), options.rows)]
    chance = random.Random(0)
    chance.shuffle(asked)
    alone = parser.parse_many(each.text for each in asked)
    right = [same_frame(each.text, each.gold, parse.frame) for each, parse in zip(asked, alone, strict=True)]
    pairs = []
    for first, second in zip(asked[:1200:2], asked[1:1200:2], strict=False):
        end = max([len(first.text.rstrip(".?! ")), *(leaf.end for leaf in first.gold.leaves())])
        opening = first.text[:end] + chance.choice(JOINERS)
        pairs.append((opening + second.text, (first.gold, shift(second.gold, len(opening)))))
    joined = parser.parse_many(text for text, _ in pairs)
    both = sum(
        len(parse.frames) == 2 and all(map(same_frame, [text] * 2, gold, parse.frames))
        for (text, gold), parse in zip(pairs, joined, strict=True)
    )
    apart = sum(right[2 * index] and right[2 * index + 1] for index in range(len(pairs)))
    heading(
        "Recipe",
        "Pairs",
        "Both right alone",
        "Both right joined",
        "Ratio",
        "One frame at 0.9 or more",
        "Singles",
        "Split",
    )
    row(
        options.recipe,
        len(pairs),
        percent(apart / len(pairs)),
        percent(both / len(pairs)),
        f"{both / apart:.2f}",
        percent(sum(len(parse.frames) == 1 and parse.confidence >= 0.9 for parse in joined) / len(pairs)),
        len(alone),
        f"{100 * sum(len(parse.frames) > 1 for parse in alone) / len(alone):.2f}",
    )


def place_names(data, count):
    """Made-up phrases of one to three words, each a real word or two halves of real ones."""
    texts = (each.text for each in read(topv2(data, "navigation", "eval"), topv2(data, "event", "eval")))
    words = sorted({word.lower() for text in texts for word in text.split() if word.isalpha() and len(word) > 3})
    chance, names = random.Random(0), {}
    while len(names) < count:
        pairs = (chance.sample(words, 2) for _ in range(chance.randint(1, 3)))
        names[" ".join(a if chance.random() < 0.5 else a[:4] + b[-4:] for a, b in pairs).title()] = None
    return list(names)


def catalog(options):
    names = place_names(options.data, 100_000)
    texts = [each.text for each in sample(read(topv2(options.data, "weather", options.split)), 200)]
    parsers, cells = {}, {}
    for size in (0, 10_000, 100_000):
        workspace, path = options.scratch / f"catalog-{size}", options.scratch / "names.txt"
        here(workspace, "import", str(topv2(options.data, "weather", "train", 25)))
        path.write_text("".join(f"{name}\t{index}\n" for index, name in enumerate(names[:size])), encoding="utf-8")
        imported = f"{raf(workspace, 'values', 'import', 'LOCATION', path).cpu:.1f}" if size else ""
        store = Store.open(workspace)
        live_parser(store)
        process = raf(workspace, "parse", "--live", texts[0])
        tracemalloc.start()
        index = Catalog(read_bank(store).slots.get("SL:LOCATION", SlotSpec()).phrases)
        megabytes = tracemalloc.get_traced_memory()[0] / 1e6
        tracemalloc.stop()
        del index
        parsers[size], started = live_parser(store), time.process_time()
        add_values(store, "SL:LOCATION", [Value("Tromsø")])
        live_parser(store).parse(texts[0])
        cells[size] = [imported, f"{time.process_time() - started:.2f}", f"{process.cpu:.1f}", round(megabytes)]
    seconds = {size: [] for size in parsers}
    for text in texts:
        for size in random.sample(list(parsers), len(parsers)):
            started = time.process_time()
            parsers[size].parse(text)
            seconds[size].append(time.process_time() - started)
    heading("Phrases", "Import, s", "Add one and refit, s", "`raf parse --live`, s", "Index, MB", "Parse, ms", "Ratio")
    for size, times in seconds.items():
        row(size, *cells[size], f"{1000 * median(times):.1f}", f"{median(times) / median(seconds[0]):.2f}")


def main():
    measures = {each.__name__: each for each in (typed, sgd, spans, phrasings, requests, catalog)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("measures", nargs="+", choices=measures)
    parser.add_argument("--split", choices=("eval", "test"), default="test")
    parser.add_argument("--recipe", default="live", help="for phrasings and requests")
    parser.add_argument("--rows", type=int, default=400, help="requests: single rows of each domain")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        options.scratch = Path(scratch)
        options.cache = Path(os.environ.setdefault("RAF_CACHE", str(options.scratch / "features")))
        for name in options.measures:
            measures[name](options)


if __name__ == "__main__":
    main()
