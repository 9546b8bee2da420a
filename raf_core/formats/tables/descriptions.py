"""Tables about the bank rather than utterances: labels with their descriptions and example values, and scenarios."""

import re
from collections.abc import Iterable, Iterator, Mapping

from raf_core.data.examples import check_text
from raf_core.data.frames import check_label
from raf_core.data.notation import read_scenario
from raf_core.errors import FrameError
from raf_core.formats.collector import Collector
from raf_core.formats.contents import Contents
from raf_core.formats.losses import Losses, knowledge_counts
from raf_core.formats.text.delimited import csv_line
from raf_core.formats.text.json_documents import member
from raf_core.wording import plural

Records = Iterable[tuple[int, dict[str, str] | FrameError]]
_VALUE = re.compile(r"(?:\\[|\\\n]|[^|\n])+")
_SPECIAL = re.compile(r"[|\\\n]")


def read_description_rows(out: Collector, records: Records, columns: Mapping[str, str]) -> None:
    """``columns`` gives the table's own spelling of ``label``, ``description`` and ``values``."""

    def read(row: dict[str, str]) -> None:
        label, description, values = (row.get(columns.get(key, ""), "") for key in ("label", "description", "values"))
        phrases = (re.sub(r"\\([|\\\n])", r"\1", value).strip() for value in _VALUE.findall(values))
        describe(out, label, description, tuple(dict.fromkeys(filter(None, phrases))))

    out.format = "descriptions"
    out.each(records, read)


def read_description_json(out: Collector) -> None:
    """An object from label to description."""
    root = out.source.json.root
    out.format = "descriptions"
    out.each((((label,), label) for label in root), lambda label: describe(out, label, member(root, label, str), ()))


def describe(out: Collector, label: str, description: str, values: tuple[str, ...]) -> None:
    label, description = check_label(label.strip()), description.strip()
    for text in filter(None, (description, *values)):
        try:
            check_text(text)
        except FrameError as error:
            raise FrameError(str(error).replace("utterance", "description or value")) from None
    earlier = out.contents.descriptions.get(label)
    if earlier and description and earlier != description:
        raise FrameError(f"{label} has another description higher up. Keep one of them.")
    # An empty description changes none, but declares the label.
    if description or not values:
        out.contents.descriptions[label] = earlier or description
    if values:
        out.contents.values[label] = tuple(dict.fromkeys([*out.contents.values.get(label, ()), *values]))


def read_scenario_rows(out: Collector, records: Records, columns: Mapping[str, str]) -> None:
    out.format = "scenarios"
    out.each(
        records, lambda row: out.add_scenario(row.get(columns["scenario"], ""), row.get(columns.get("domain", "")))
    )


def description_lines(contents: Contents, more_labels: Iterable[str] = ()) -> Iterator[str]:
    yield csv_line(["label", "description", "values"])
    for label in sorted({*contents.descriptions, *contents.values, *more_labels}):
        values = " | ".join(_SPECIAL.sub(r"\\\g<0>", value) for value in contents.values.get(label, ()))
        yield csv_line([label, contents.descriptions.get(label, ""), values])


def _labels_in_use(contents: Contents) -> set[str]:
    """These get a row even without a description, so that the file is a form to fill in."""
    scenarios = {example.frame.scenario for example in contents.examples if example.frame}
    scenarios.update(bracket for bracket, _ in contents.scenarios)
    return {node.label for scenario in scenarios for node in read_scenario(scenario).walk()}


def write_descriptions(contents: Contents, losses: Losses) -> Iterator[str]:
    yield "\ufeff"
    yield from description_lines(contents, _labels_in_use(contents))
    losses.left_out = len(contents.examples)
    losses.only_in_a_domain(knowledge_counts(contents))
    if contents.examples:
        losses.say(
            f"This file holds only descriptions and example values, not the {plural(losses.left_out, 'example')}."
        )


def scenario_lines(contents: Contents) -> Iterator[str]:
    yield csv_line(["domain", "scenario"])
    yield from map(csv_line, sorted({(domain, bracket) for bracket, domain in contents.scenarios}))
