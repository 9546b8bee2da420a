"""JSON Lines, an object a line. The native format is the one with the keys text, frame, split and domain."""

from collections.abc import Iterator
from typing import Any

from raf_core.data.examples import Example
from raf_core.errors import FrameError
from raf_core.formats.collector import Collector
from raf_core.formats.contents import Contents
from raf_core.formats.losses import Losses
from raf_core.formats.tables.records import read_records
from raf_core.formats.text.json_documents import json_lines, json_text, parse_json


def read_json_lines(out: Collector) -> None:
    read_records(out, ((number, _record(line)) for number, line in json_lines(out.source.text)))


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
