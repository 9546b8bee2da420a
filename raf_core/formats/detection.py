"""Which format a file is in."""

from raf_core.formats.sources import Source


class NotData(Exception):
    """A file holds no data to import. The message completes "Passed over: …"."""


def detect(source: Source, wanted: str | None, *, alone: bool) -> str:
    if found := wanted or {".jsonl": "jsonl", ".tsv": "csv", ".csv": "csv"}.get(source.suffix):
        return found
    raise NotData("it is in none of the formats that can be imported")
