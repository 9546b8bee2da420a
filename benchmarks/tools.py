"""From a tool list to calls. All of it goes through a workspace's import.

    python benchmarks/tools.py DATA calls scale

calls  eight tools from their schemas alone, and with 80 logged calls
scale  the time of a parse with 50 and with 500 made-up tools; run it with nothing else running

Tune with --split eval, which cross-validates on the logged calls.
"""

import argparse
import json
import os
import random
import re
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from statistics import mean, median

from common import heading, percent, row
from dateutil.parser import parse as parse_date
from wordfreq import top_n_list

from raf_workspace import Workspace
from raf_workspace.live.parser import live_predictor
from raf_workspace.storage.store import Store

TOOLS_NOW = "2023-03-01T09:00"


def lines(path):
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]


def parser_of(options, definitions, *files):
    """The live parser of a new workspace, after importing the definitions and then each list of records."""
    folder = Path(tempfile.mkdtemp(dir=options.scratch))
    workspace = Workspace.open(folder / "workspace")
    (folder / "tools.json").write_text(json.dumps(definitions))
    workspace.import_files(folder / "tools.json")
    for records in filter(None, files):
        (folder / "rows.jsonl").write_text("".join(json.dumps(each) + "\n" for each in records))
        workspace.import_files(folder / "rows.jsonl")
    return live_predictor(Store.open(workspace.folder)).parser


def plain(value):
    """A value without its case, its notation if it is a date or a number, and a place's state or country."""
    text = str(value).casefold().strip()
    with suppress(ValueError):
        return float(text)
    if re.search(r"\d{4}", text):
        with suppress(ValueError, OverflowError):
            return parse_date(text).isoformat()
    return text.partition(",")[0]


def is_right(calls, name, accepted, defaults):
    """``accepted`` lists each argument's right values. One that is left out has its default."""
    if len(calls) != 1 or calls[0].name != name:
        return False
    given = calls[0].arguments
    for key in {*given, *accepted}:
        default = [plain(defaults[key])] if key in defaults else []
        right = [plain(each) for each in accepted.get(key, ["", *default])]
        if not any(each in right for each in ([plain(given[key])] if key in given else ["", *default])):
            return False
    return True


def scored(options, parser, tools, requests, now):
    defaults = {
        tool["name"]: {k: it["default"] for k, it in tool["inputSchema"]["properties"].items() if "default" in it}
        for tool in tools
    }
    outcomes = []
    for request, parse in zip(requests, parser.parse_many([each["text"] for each in requests], now=now), strict=True):
        right = is_right(parse.calls, request["name"], request["arguments"], defaults[request["name"]])
        outcomes.append((bool(parse.calls) and parse.calls[0].name == request["name"], right, parse.sure))
        if options.mistakes and not right:
            print(request["text"], request["arguments"], [*map(str, parse.calls)], parse.problems, sep="\n    ")
    return outcomes


def call_row(name, outcomes, baseline):
    tools, rights, sures = zip(*outcomes, strict=True)
    sure = [right for _, right, is_sure in outcomes if is_sure]
    shares = map(percent, (mean(tools), mean(rights), mean(sures)))
    row(name, len(outcomes), *shares, f"{sum(sure)} of {len(sure)}", percent(baseline))


def as_request(logged):
    return {"text": logged["text"], "name": logged["call"]["name"]} | {
        "arguments": {key: [value] for key, value in logged["call"]["arguments"].items()}
    }


def calls(options):
    """The trivial answer is the logged call whose request shares most words."""
    folder = options.data / "tools"
    definitions, logged = json.loads((folder / "tools.json").read_bytes()), lines(folder / "calls.jsonl")
    tools, requests = definitions["tools"], lines(folder / "requests.jsonl")
    heading("Taught", "Requests", "Right tool", "Right call", "Sure", "Sure and right", "Nearest logged call")
    if options.split == "eval":
        cross_validate(options, definitions, logged)
        return
    words = [set(each["text"].lower().split()) for each in logged]
    nearest = (
        max(
            zip(words, logged, strict=True), key=lambda it: len(it[0] & set(each["text"].lower().split())) / len(it[0])
        )[1]
        for each in requests
    )
    baseline = mean(
        is_right([argparse.Namespace(**near["call"])], each["name"], each["arguments"], {})
        for near, each in zip(nearest, requests, strict=True)
    )
    bare, taught = (parser_of(options, definitions, each) for each in ([], logged))
    parsers = {"The schemas alone": bare, "With 80 logged calls": taught}
    for name, parser in (parsers | {"At a precision of 0.9": taught.with_settings(precision=0.9)}).items():
        call_row(name, scored(options, parser, tools, requests, TOOLS_NOW), baseline)


def cross_validate(options, definitions, logged):
    tools, requests = definitions["tools"], list(map(as_request, logged))
    quiet = argparse.Namespace(**vars(options) | {"mistakes": False})
    call_row("The schemas alone", scored(quiet, parser_of(options, definitions), tools, requests, TOOLS_NOW), 0)
    outcomes = []
    for fold in range(5):
        parser = parser_of(options, definitions, [each for at, each in enumerate(logged) if at % 5 != fold])
        outcomes += scored(options, parser, tools, requests[fold::5], TOOLS_NOW)
    call_row("Four fifths of the logged calls", outcomes, 0)


def made_tools(count, chance):
    """Tools of four arguments each, with a request for each tool."""
    nouns = [word for word in top_n_list("en", 9000)[3000:] if len(word) > 5 and word.isalpha()]
    for noun in chance.sample(nouns, count):
        verb, kinds = chance.choice(["find", "book", "cancel", "update", "share"]), chance.sample(nouns, 4)
        properties = {
            "name": {"type": "string", "description": f"The name of the {noun}"},
            "kind": {"type": "string", "description": f"The kind of {noun}", "enum": kinds},
            "count": {"type": "integer", "description": f"How many {noun} there are", "minimum": 1},
            "date": {"type": "string", "description": f"The day of the {noun}", "format": "date"},
        }
        schema = {"type": "object", "properties": properties, "required": ["kind"]}
        tool = {"name": f"{verb}_{noun}", "description": f"{verb.title()} a {noun}.", "inputSchema": schema}
        yield tool, f"please {verb} {chance.randint(2, 9)} {kinds[0]} {noun} for next friday"


def scale(options):
    """The two parsers take turns, so that both meet the same load."""
    made, sizes = list(made_tools(500, random.Random(0))), (50, 500)
    parsers, seconds = [], []
    for size in sizes:
        started = time.perf_counter()
        parsers.append(parser_of(options, {"tools": [tool for tool, _ in made[:size]]}))
        seconds.append(time.perf_counter() - started)
    times, right = [[], []], [[], []]
    for ending in ("", " at the latest"):
        for tool, request in made[:50]:
            for at, parser in enumerate(parsers):
                started = time.perf_counter()
                parse = parser.parse(request + ending, abstain=False)
                times[at].append(time.perf_counter() - started)
                right[at].append(parse.calls[0].name == tool["name"])
    heading("Tools", "Import and first fit, s", "Median parse, ms", "Against 50", "Right tool")
    for at, size in enumerate(sizes):
        ratio = median(times[at]) / median(times[0])
        row(size, f"{seconds[at]:.0f}", f"{1000 * median(times[at]):.1f}", f"{ratio:.2f}", percent(mean(right[at])))


def main():
    measures = {each.__name__: each for each in (calls, scale)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("measures", nargs="+", choices=measures)
    parser.add_argument("--split", choices=("eval", "test"), default="test")
    parser.add_argument("--mistakes", action="store_true", help="print them")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as options.scratch:
        os.environ.setdefault("RAF_CACHE", options.scratch)
        for name in options.measures:
            measures[name](options)


if __name__ == "__main__":
    main()
