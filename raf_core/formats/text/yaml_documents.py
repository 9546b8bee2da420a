"""YAML as text, lists and mappings. Nothing is constructed from tags, and aliases cannot expand without bound."""

import re
from collections.abc import Iterator
from typing import Any

import yaml

from raf_core.errors import FormatError
from raf_core.formats import limits

_STANDARD_TAG = re.compile(r"!|tag:yaml\.org,2002:(str|seq|map|int|float|bool|null|timestamp)")
_CONSTANTS = {"true": True, "false": False, "null": None, "~": None, "": None}
_NUMBER = re.compile(r"-?\d{1,100}(\.\d+)?(e[+-]\d+)?", re.ASCII)
_PLAIN = re.compile(r"[^\W\d][\w/.-]*( [\w/.-]+)*")
_RETYPED = ("y", "n", "yes", "no", "on", "off", "true", "false", "null")
UNPRINTABLE = re.compile("[\x00-\x08\x0a-\x1f\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")
"""What cannot stand in a line of YAML without an escape."""


class Scalar(str):
    """A scalar as it was written, so that ``no`` and ``007`` stay text. ``style`` is empty if it had no quotes."""

    line: int
    style: str


class Block(dict[str, Any]):
    """A mapping that knows its line."""

    line: int


def load_yaml(text: str) -> list[Any]:
    """The documents of a YAML file."""
    try:
        return _build(yaml.parse(text, Loader=getattr(yaml, "CBaseLoader", yaml.BaseLoader)))
    except yaml.MarkedYAMLError as error:
        line = (error.problem_mark or error.context_mark).line + 1
        advice = (
            "Indent with spaces, not tabs." if re.search(r"(?m)^ *\t", text) else "Check its indentation and quotes."
        )
        if re.search(r"(?m)^[ -]*\w*:?\xa0", text):
            advice = "It is laid out with no-break spaces, as text from a web page is. Replace them with spaces."
        raise FormatError(f"It is not valid YAML at line {line}: {error.problem}. {advice}") from None
    except (yaml.YAMLError, UnicodeError):
        control = re.search("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x84\x86-\x9f\ud800-\udfff\ufffe\uffff]", text)
        line = text.count("\n", 0, control.start() if control else 0) + 1
        raise FormatError(f"Line {line} holds a control character, which YAML does not allow. Remove it.") from None


def _build(events: Iterator[Any]) -> list[Any]:
    # The open collections: the event that began each, its items so far, and the size of all that came before it.
    stack: list[tuple[Any, list[Any], int]] = [(None, [], 0)]
    anchors: dict[str, tuple[Any, int]] = {}
    size = expansion = 0
    for event in events:
        kind, line, before = type(event).__name__, event.start_mark.line + 1 if event.start_mark else 1, size
        if getattr(event, "tag", None) and not _STANDARD_TAG.fullmatch(event.tag):
            raise FormatError(f"Line {line} has the YAML tag {event.tag[:60]!r}, which is not data. Remove it.")
        if kind in ("SequenceStartEvent", "MappingStartEvent"):
            stack.append((event, [], size))
            size += 1
            if len(stack) > limits.MAX_DOCUMENT_DEPTH:
                raise FormatError(f"Line {line} nests more than {limits.MAX_DOCUMENT_DEPTH} levels deep. Flatten it.")
            continue
        node: Any
        if kind == "AliasEvent":
            if event.anchor not in anchors:
                raise FormatError(f"The alias *{event.anchor} on line {line} names nothing above it. Quote the text.")
            node, added = anchors[event.anchor]
            size, expansion = size + added, expansion + added
            if expansion > limits.MAX_ALIAS_EXPANSION:
                raise FormatError(
                    f"By line {line} its aliases add more than {limits.MAX_ALIAS_EXPANSION:,} characters, the limit. "
                    "Write the data out instead."
                )
            stack[-1][1].append(node)
            continue
        if kind == "ScalarEvent":
            node = Scalar(event.value)
            node.line, node.style = line, event.style or ('"' if (event.tag or "").endswith("str") else "")
            size += 1 + len(node)
        elif kind in ("SequenceEndEvent", "MappingEndEvent"):
            event, items, before = stack.pop()
            node = items if kind == "SequenceEndEvent" else _block(items, event.start_mark.line + 1)
        else:
            continue
        if event.anchor:
            anchors[event.anchor] = node, size - before
        stack[-1][1].append(node)
    return stack[0][1]


def _block(items: list[Any], line: int) -> Block:
    block = Block()
    block.line = line
    merged: list[Any] = []
    for key, value in zip(items[::2], items[1::2], strict=True):
        if not isinstance(key, Scalar):
            raise FormatError(f"The mapping on line {line} has a key that is not text. Quote it.")
        if key in block:
            raise FormatError(f"Line {key.line} repeats the key {key[:40]!r}. Merge the two, or check the indentation.")
        if key == "<<" and not key.style:
            merged += value if isinstance(value, list) else [value]
        else:
            block[key] = value
    for other in merged:
        for key, value in other.items() if isinstance(other, dict) else ():
            block.setdefault(key, value)
    return block


def as_data(node: Any, depth: int = 0) -> Any:
    """A node as JSON data. A scalar becomes a number only if the number is spelled the same way again."""
    if depth > limits.MAX_DOCUMENT_DEPTH:
        raise FormatError(f"Its aliases nest more than {limits.MAX_DOCUMENT_DEPTH} levels deep. Flatten them.")
    if isinstance(node, dict):
        return {str(key): as_data(value, depth + 1) for key, value in node.items()}
    if isinstance(node, list):
        return [as_data(item, depth + 1) for item in node]
    if not isinstance(node, Scalar):
        return node
    text = str(node)
    if node.style:
        return text
    if match := _NUMBER.fullmatch(text):
        number = float(text) if match[1] or match[2] else int(text)
        return number if repr(number) == text.replace(".0e", "e") else text
    return _CONSTANTS.get(text.lower(), text)


class Lines(str):
    """Text that is written as a literal block, behind a ``|``."""


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_text(self, text: str) -> Any:
        # YAML 1.1 and 1.2 retype different words, so all but plain names are quoted.
        plain = _PLAIN.fullmatch(text) and text.lower() not in _RETYPED
        style = "|" if isinstance(text, Lines) else None if plain else '"'
        return self.represent_scalar("tag:yaml.org,2002:str", str(text), style)


_Dumper.add_representer(str, _Dumper.represent_text)
_Dumper.add_representer(Lines, _Dumper.represent_text)


def dump_yaml(data: Any) -> str:
    return str(yaml.dump(data, Dumper=_Dumper, allow_unicode=True, sort_keys=False, width=2**30))
