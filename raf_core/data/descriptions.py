"""Labels in plain words."""

import regex

_WORD = regex.compile(r"(?:\p{Lu}\p{M}*+)+(?!\p{Ll})|(?:\p{Lu}\p{M}*)?[\p{Ll}\p{M}]+|\p{N}+|[\p{L}\p{M}]+")
_EXAMPLES_FOLLOW = regex.compile(r"\b(?:such as|for example|for instance|e\.g\.?)[\s,:]|[,(]\s*like\s|:\s", regex.I)
_BETWEEN_EXAMPLES = regex.compile(r"[,;/]|\b(?:or|and)\b")
_QUOTED = regex.compile(r"""(?<!\w)(?:'([^']+)'|"([^"]+)"|“([^”]+)”|`([^`]+)`)(?!\w)""")
_SENTENCE_END = regex.compile(r"(?<=[\p{L}'\")]{2}[.!?])(?<!etc\.)\s+(?=\p{Lu})|\n")


def automatic_description(label: str) -> str:
    """The words of a label's name: ``IN:GET_WEATHER`` and ``IN:GetWeather`` both give ``get weather``."""
    name = label[3:]
    return " ".join(_WORD.findall(name)).lower() or name


def split_examples(description: str) -> tuple[str, list[str]]:
    """What a description says, and the examples that it names: ``a unit, such as miles or feet``."""
    meaning, *rest = _EXAMPLES_FOLLOW.split(description, maxsplit=1)
    named = first_sentence(rest[0]) if rest else ""
    pieces = ["".join(groups) for groups in _QUOTED.findall(named)] or _BETWEEN_EXAMPLES.split(named)
    examples = (piece.strip(" .\"'“”()…") for piece in pieces)
    return meaning.strip(" ,;(") or description, [example for example in examples if example not in ("", "etc")]


def first_sentence(description: str) -> str:
    """What follows it in a tool's description is mostly advice to the caller."""
    return str(_SENTENCE_END.split(description.strip(), maxsplit=1)[0])
