"""The public domains that the prior learns from. Those with reported figures are left out, and so are their twins."""

from __future__ import annotations

import json
import tomllib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from common import descriptions, read, sample, topv2
from papers import readable

from raf_core.data.examples import Example, make_example
from raf_core.data.frames import Frame

REPORTED_SERVICES = ("Banks_1", "Homes_1", "RentalCars_1")
FOLDS = (
    "top/event mtop/calling mtop/recipes massive/recommendation massive/takeaway massive/cooking massive/datetime "
    "sgd/Events_1 sgd/Events_2 sgd/Restaurants_1 sgd/Movies_1 sgd/Media_1",
    "top/messaging mtop/people massive/email massive/social massive/iot massive/audio massive/lists "
    "sgd/Hotels_1 sgd/Hotels_2 sgd/Hotels_3 sgd/Services_1 sgd/Services_2 sgd/Services_3",
    "top/navigation mtop/news massive/transport massive/news massive/qa massive/general "
    "sgd/Buses_1 sgd/Buses_2 sgd/Flights_1 sgd/Flights_2 sgd/RideSharing_1 sgd/RideSharing_2",
)
"""Every domain that is used. Twins share a fold, so that a reader without the fold has seen neither."""
_TOP_ROWS = 3000
_MTOP = {
    "calling": ("CALL", "AVAILAB"),
    "recipes": ("RECIPES",),
    "news": ("NEWS",),
    "people": ("GET_CONTACT", "INFO_CONTACT", "EMPLOY", "GET_AGE", "EDUCATION", "UNDERGRAD", "GET_LOCATION", "FRIENDS"),
}


@dataclass(frozen=True, eq=False)
class Domain:
    """``wordings`` has a label's descriptions, if it has any."""

    name: str
    fold: int
    rows: list[Example]
    wordings: dict[str, list[str]]


def source_domains(data: Path) -> list[Domain]:
    written = tomllib.loads(Path(__file__).with_name("descriptions.toml").read_text("utf-8"))
    wordings = defaultdict(list, {label: [text] for label, text in descriptions().items()})
    for prefix, table in (("IN:", written["intents"]), ("SL:", written["slots"])):
        for name, texts in table.items():
            wordings[prefix + name] += texts.split("|")
    rows: defaultdict[str, list[Example]] = defaultdict(list)
    for name, row in (*_top(data), *_mtop(data), *_massive(data), *_sgd(data)):
        rows[name].append(row)
    own = {
        f"sgd/{name}": {k: [v] for k, v in sgd_descriptions(each).items()} for name, each in sgd_schemas(data).items()
    }
    return [
        Domain(name, fold, list({row.text: row for row in rows[name]}.values()), own.get(name, dict(wordings)))
        for fold, names in enumerate(FOLDS)
        for name in names.split()
    ]


def _top(data: Path) -> Iterator[tuple[str, Example]]:
    for name in ("event", "messaging", "navigation"):
        yield from ((f"top/{name}", row) for row in sample(read(topv2(data, name, "train")), _TOP_ROWS))


def _mtop(data: Path) -> Iterator[tuple[str, Example]]:
    source = json.loads((data / "mtop" / "en_train.json").read_text("utf-8"))
    for row in readable((each["original_sentence"], each["mtop_parsing"]) for each in source):
        if name := next((name for name, keys in _MTOP.items() if any(key in row.gold.label for key in keys)), None):
            yield f"mtop/{name}", row


def _massive(data: Path) -> Iterator[tuple[str, Example]]:
    for row in read(data / "massive" / "en-US_train.jsonl"):
        yield f"massive/{row.gold.label[3:].split('_')[0]}", row


def _sgd(data: Path) -> Iterator[tuple[str, Example]]:
    return ((f"sgd/{turn['service']}", sgd_example(turn)) for turn in sgd_turns(data) if is_request(turn))


def sgd_turns(data: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in (data / "sgd" / "turns.jsonl").read_text("utf-8").splitlines()]


def is_request(turn: dict[str, Any]) -> bool:
    """Whether a turn states an intent or fills a slot, and does not just agree or say goodbye."""
    return turn["intent"] != "NONE" and bool(turn["spans"] or "INFORM_INTENT" in turn["acts"])


def sgd_example(turn: dict[str, Any]) -> Example:
    """The turn with its spans. Categorical slots have none, and are left out."""
    leaves: list[Frame] = []
    for start, end, slot in sorted(turn["spans"]):
        if not leaves or leaves[-1].end <= start:  # A town inside a cinema's name is left out too.
            leaves.append(Frame(f"SL:{slot}", (), start, end))
    return make_example(turn["text"], Frame(f"IN:{turn['intent']}", tuple(leaves)))


def sgd_schemas(data: Path) -> dict[str, dict[str, Any]]:
    return {each["service_name"]: each for each in json.loads((data / "sgd" / "schema.json").read_text("utf-8"))}


def sgd_descriptions(schema: dict[str, Any]) -> dict[str, str]:
    kinds = (("IN:", schema["intents"]), ("SL:", schema["slots"]))
    return {prefix + each["name"]: each["description"] for prefix, labels in kinds for each in labels}
