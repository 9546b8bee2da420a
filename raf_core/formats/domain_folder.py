"""A whole domain as sorted text files, so that equal data gives equal files and one edit changes one line."""

from collections.abc import Iterable

from raf_core.formats.collector import Collector
from raf_core.formats.contents import Contents
from raf_core.formats.losses import Losses
from raf_core.formats.native import native_line
from raf_core.formats.tables.descriptions import description_lines, scenario_lines
from raf_core.formats.tables.knowledge import knowledge_files
from raf_core.formats.text.json_documents import json_lines, json_text, member, parse_json

EXTRA_KEYS = {"domain", "format", "item"}


def write_domain(contents: Contents, losses: Losses) -> dict[str, Iterable[str]]:
    """Every file is written, even if empty, so that none is left over from an earlier export to the same folder."""
    examples = sorted((example.domain, example.text, native_line(example)) for example in contents.examples)
    extras = {json_text({"domain": domain, "format": format, "item": item}) for domain, format, item in contents.extras}
    return {
        "examples.jsonl": (line for _, _, line in examples),
        "scenarios.csv": scenario_lines(contents),
        "descriptions.csv": description_lines(contents),
        **knowledge_files(contents),
        "signatures.jsonl": (
            json_text({"intent": intent, **each.to_dict()}) + "\n"
            for intent, each in sorted(contents.signatures.items())
        ),
        "extras.jsonl": (f"{line}\n" for line in sorted(extras)),
    }


def read_extras(out: Collector) -> None:
    def read(line: str) -> None:
        record = parse_json(line)
        out.keep(member(record, "format", str), member(record, "item", dict), member(record, "domain", str))

    out.each(json_lines(out.source.text), read)
