"""JSON Lines, an object a line. The native format is the one with the keys text, frame, split and domain."""

from collections.abc import Iterator
from typing import Any

from raf_core.data.examples import Example
from raf_core.data.expectations import Expectation
from raf_core.errors import FrameError
from raf_core.formats.collector import Collector
from raf_core.formats.contents import Contents
from raf_core.formats.losses import Losses
from raf_core.formats.platforms.definitions import take_marked_values
from raf_core.formats.tables.labelling import with_names
from raf_core.formats.tables.records import read_records
from raf_core.formats.text.json_documents import json_lines, json_text, member, parse_json


def read_json_lines(out: Collector) -> None:
    rows = ((number, _record(line)) for number, line in json_lines(out.source.text))
    info = out.source.neighbour("dataset_info.json")
    read_records(out, with_names(rows, member(info.json.root, "features", dict, None)) if info else rows)
    # A whole domain from release 0.1.0 has no table of values, and its synonyms stand in its examples.
    if out.source.neighbour("extras.jsonl") and not out.source.neighbour("values.csv"):
        take_marked_values(out.catalogs, out.contents.examples)


def read_traffic(out: Collector) -> None:
    """Read the service's log as unlabelled rows: declined ones and new scenarios first, then by confidence."""
    rows: list[tuple[bool, float, int, str, Expectation]] = []

    def take(row: tuple[int, str]) -> None:
        record = parse_json(row[1])
        served = member(record, "served", dict)
        confidence = served["confidence"] if type(served.get("confidence")) in (int, float) else 0
        is_usual = served.get("scenario") is not None and not served.get("is_new")
        rows.append((is_usual, confidence, row[0], member(record, "text", str), Expectation.read(record)))

    out.each(((row[0], row) for row in json_lines(out.source.text)), take)
    ordered = ((line, (text, expected)) for *_, line, text, expected in sorted(rows) if text.strip())
    out.each(ordered, lambda row: out.add(row[0], meta=row[1].into(None)), counted=False)


def _record(line: str) -> Any:
    try:
        return parse_json(line)
    except FrameError as error:
        return error


def native_line(example: Example) -> str:
    record: dict[str, Any] = {"text": example.text}
    if example.frame:
        record["frame"] = example.frame.to_dict()
    record.update(split=example.split, domain=example.domain)
    if example.count != 1:
        record["count"] = example.count
    if example.meta:
        record["meta"] = dict(example.meta)
    return json_text(record) + "\n"


def write_native(contents: Contents, losses: Losses) -> Iterator[str]:
    yield from map(native_line, contents.examples)
    losses.examples_only(contents)
