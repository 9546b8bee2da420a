"""Labels in plain words."""

import regex

_WORD = regex.compile(r"(?:\p{Lu}\p{M}*+)+(?!\p{Ll})|(?:\p{Lu}\p{M}*)?[\p{Ll}\p{M}]+|\p{N}+|[\p{L}\p{M}]+")
_EXAMPLES_FOLLOW = regex.compile(r"\b(?:such as|for example|for instance|e\.g\.?)[\s,:]|[,(]\s*like\s|:\s", regex.I)
_BETWEEN_EXAMPLES = regex.compile(r"[,;/]|\b(?:or|and)\b")


def automatic_description(label: str) -> str:
    """The words of a label's name: ``IN:GET_WEATHER`` and ``IN:GetWeather`` both give ``get weather``."""
    name = label[3:]
    return " ".join(_WORD.findall(name)).lower() or name


def split_examples(description: str) -> tuple[str, list[str]]:
    """What a description says, and the examples that it names: ``a unit, such as miles or feet``."""
    meaning, *rest = _EXAMPLES_FOLLOW.split(description, maxsplit=1)
    examples = (piece.strip(" .\"'“”()…") for named in rest for piece in _BETWEEN_EXAMPLES.split(named))
    return meaning.strip(" ,;(") or description, [example for example in examples if example not in ("", "etc")]
