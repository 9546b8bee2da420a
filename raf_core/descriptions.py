"""Labels in plain words."""

import regex

_WORD = regex.compile(r"(?:\p{Lu}\p{M}*+)+(?!\p{Ll})|(?:\p{Lu}\p{M}*)?[\p{Ll}\p{M}]+|\p{N}+|[\p{L}\p{M}]+")


def automatic_description(label: str) -> str:
    """The words of a label's name: ``IN:GET_WEATHER`` and ``IN:GetWeather`` both give ``get weather``."""
    name = label[3:]
    return " ".join(_WORD.findall(name)).lower() or name
