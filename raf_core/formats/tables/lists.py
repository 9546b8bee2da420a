"""Plain lists: an utterance a line, or a bracket string that holds every word of one."""

import re
from collections.abc import Iterable, Sequence

from raf_core.data.notation import read_annotated
from raf_core.errors import FrameError
from raf_core.formats.collector import Collector, Where
from raf_core.formats.tables.cells import in_brackets, is_frame
from raf_core.formats.text.decoding import filled_lines
from raf_core.formats.text.json_documents import member, parse_json

_STRUCTURED = re.compile(
    r"""^\s*(?:
        <[?!/]?[a-zA-Z].*>\s*$ | [\[\]{}(),\s]+$  # a tag; brackets alone
        | (?:-\ )?[\w.-]+(?::\s*$|:\ |\ =\ )  # a key of YAML or TOML
    ) | "\s*:\s*(?:["\[{\d]|true|false|null)  # a key of JSON
    | ^\s+-\ \S  # an indented item""",
    re.VERBOSE,
)
_LOGGED = re.compile(r'\{\s*"text"\s*:.*"served"|^\s*\{\s*"text"\s*:')


def is_structured(lines: Sequence[str]) -> bool:
    """Whether most of some lines are JSON, YAML, XML or the like, and so neither utterances nor phrases."""
    said = [line for line in lines if line.strip()]
    return sum(bool(_STRUCTURED.search(line)) and not is_frame(line) for line in said) * 2 > len(said)


def utterance_on(line: str) -> str:
    """The line itself, or its text if it is from the service's log. A log viewer may have put a prefix before it."""
    if logged := _LOGGED.search(line):
        return str(member(parse_json(line[logged.start() :].rstrip(", \t")), "text", str))
    if re.search(r'"served": \{"|"is_new": (true|false)\}', line):
        raise FrameError("It is only the end of a line of the service's log. Complete it, or remove it.")
    return line


def read_text(out: Collector) -> None:
    read_lines(out, filled_lines(out.source.text))


def read_lines(out: Collector, lines: Iterable[tuple[Where, str | FrameError]], split: str | None = None) -> None:
    def read(line: str) -> None:
        if is_frame(line):
            out.add(*read_annotated(in_brackets(line)), split=split)
        else:
            out.add(utterance_on(line).strip().lstrip("\ufeff"), split=split)

    out.each(lines, read)
