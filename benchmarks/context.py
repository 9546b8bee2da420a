"""Answers to a bot's question in SGD (Rastogi et al. 2020), each service from its schema and 20 annotated turns.

    python benchmarks/context.py DATA [--split eval]

A turn is right if it gets exactly its slots: the very words of each span, and the value of each categorical slot. An
answer is a turn after a question, and is parsed with the slots that were asked for and its open intent. The other turns
are parsed without context, and with a wrong one: any intent of the service, and a slot of it that the turn lacks.
Tune with --split eval, which takes other services.
"""

import argparse
import os
import random
import re
import tempfile
from pathlib import Path
from statistics import mean

from common import heading, percent, row
from prior.sources import REPORTED_SERVICES, sgd_schemas, sgd_turns
from tools import parser_of

from raf_core.data.frames import Frame

OTHER_SERVICES = ("Calendar_1", "RentalCars_2", "Services_1", "Restaurants_1", "Hotels_2", "Buses_2")
NOW, TAUGHT = "2019-03-01T09:00", 20
NUMBERS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")


class Service:
    def __init__(self, data, name):
        self.schema = sgd_schemas(data)[name]
        self.categorical = {slot["name"] for slot in self.schema["slots"] if slot["is_categorical"]}
        self.takes = {it["name"]: [*it["required_slots"], *it["optional_slots"]] for it in self.schema["intents"]}
        turns = [turn for turn in sgd_turns(data) if turn["service"] == name and turn["intent"] in self.takes]
        self.turns = [turn for turn in turns if self.stated(turn) or "INFORM_INTENT" in turn["acts"]]

    def stated(self, turn):
        values = {(slot, value) for slot, (_, value) in turn["values"].items() if slot in self.categorical}
        spans = {(slot, turn["text"][start:end]) for start, end, slot in turn["spans"]}
        return {pair for pair in values | spans if pair[1] != "dontcare"}

    def found(self, parse):
        leaves = [(leaf.label.split(":")[1], leaf) for frame in parse.frames for leaf in frame.leaves()]
        return {(slot, str(it.value) if slot in self.categorical else it.text_in(parse.text)) for slot, it in leaves}

    def record(self, turn):
        """A categorical slot is marked where its value stands in the text, and is otherwise implied."""
        leaves, text = [Frame(f"SL:{slot}", (), start, end) for start, end, slot in turn["spans"]], turn["text"]
        for slot, value in sorted(pair for pair in self.stated(turn) if pair[0] in self.categorical):
            spelled = "|".join([re.escape(value), *(NUMBERS[int(value) :][:1] if value.isdecimal() else ())])
            said = (each.span() for each in re.finditer(rf"\b(?:{spelled})\b", text, re.IGNORECASE))
            free = (span for span in said if not any(it.end and it.start <= span[0] < it.end for it in leaves))
            typed = {"True": True, "False": False}.get(value, int(value) if value.isdecimal() else value)
            span = next(free, None)
            leaves.append(Frame(f"SL:{slot}", (), *span) if span else Frame(f"SL:{slot}", value=typed))
        return {"text": text, "frame": Frame(f"IN:{turn['intent']}", tuple(leaves)).to_dict()} | self.asked(turn)

    def asked(self, turn):
        return {"expect": turn["expect"], "intents": [turn["intent"]]} if turn["expect"] else {}

    def wrongly_asked(self, turn):
        chance = random.Random(turn["text"])
        intent = chance.choice(sorted(self.takes))
        unsaid = [slot for slot in self.takes[intent] if slot not in turn["values"]]
        return {"expect": chance.sample(unsaid, min(len(unsaid), 1)), "intents": [intent]}

    def share_right(self, parser, turns, context=lambda turn: {}):
        return mean(self.found(parser.parse(it["text"], now=NOW, **context(it))) == self.stated(it) for it in turns)


def measure(options, service, seed):
    turns = random.Random(seed).sample(service.turns, len(service.turns))
    parser = parser_of(options, [service.schema], list(map(service.record, turns[:TAUGHT])))
    rest = [each for each in turns if each["text"] not in {it["text"] for it in turns[:TAUGHT]}][: options.rows or None]
    answers, others = ([each for each in rest if bool(each["expect"]) == side] for side in (True, False))
    return (
        len(answers),
        service.share_right(parser, answers, service.asked),
        service.share_right(parser, answers),
        mean(service.stated(it) == {(it["expect"][0], it["text"].strip(" ."))} for it in answers),
        service.share_right(parser, others),
        service.share_right(parser, others, service.wrongly_asked),
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--split", choices=("eval", "test"), default="test")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--rows", type=int, default=0, help="score so many turns of each service")
    options, table = parser.parse_args(), []
    heading("Service", "Answers", "With context", "Without", "All as the asked slot", "Other turns", "Wrong context")
    with tempfile.TemporaryDirectory() as options.scratch:
        os.environ.setdefault("RAF_CACHE", options.scratch)
        for name in REPORTED_SERVICES if options.split == "test" else OTHER_SERVICES:
            service = Service(options.data, name)
            size, *shares = map(mean, zip(*(measure(options, service, it) for it in range(options.seeds)), strict=True))
            table.append(shares)
            row(name, round(size), *map(percent, shares))
    row("mean", "", *(percent(mean(column)) for column in zip(*table, strict=True)))


if __name__ == "__main__":
    main()
