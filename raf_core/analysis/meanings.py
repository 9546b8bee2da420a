"""Edits of an English command after which it means something else: a ban, a question, an exception or the opposite."""

from __future__ import annotations

from random import Random

import regex

from raf_core.data.examples import Example

_OPPOSITES = (
    "start stop,open close,lock unlock,add remove,enable disable,raise lower,increase decrease,create delete,"
    "book cancel,pause resume,accept reject,mute unmute,buy sell,block unblock,show hide"
)
_OPPOSITE = {one: other for pair in map(str.split, _OPPOSITES.split(",")) for one, other in (pair, pair[::-1])}
_OPPOSITE |= {"on": "off", "off": "on", "up": "down", "down": "up", "by": "to", "to": "by"}
_VERBS = {*_OPPOSITE} - {"on", "off", "up", "down", "by", "to", "show"}
_VERBS |= set("turn switch set make change send call text play put order pay transfer remind wake move skip".split())  # noqa: SIM905
_COMMAND = regex.compile(r"(?:(?:please|can you|could you) )*(\L<verbs>)\b", regex.IGNORECASE, verbs=_VERBS)
_TURNING = regex.compile(
    r"(?<=\b(?:turn|switch)\b.* )(?:on|off|up|down)\b|(?<=\b(?:up|down|raise|lower)\b.* )(?:by|to)(?= \d)",
    regex.IGNORECASE,
)
_LEADS = ("don't ", "never ", "I told you not to ", "did you ", "why did you ", "how come you didn't ", "should I ")
_EXCEPTIONS = (" except the first", " but not that one", " other than mine")


def change_of_meaning(example: Example, random: Random) -> tuple[int, int, str] | None:
    """The start and end of some words outside the slots, and the words to put there. None if it is no command."""
    text, spans = example.text, [(leaf.start or 0, leaf.end or 0) for leaf in example.gold.leaves()]
    if not (command := _COMMAND.match(text)):
        return None
    edits = [(0, command.start(1), lead) for lead in random.sample(_LEADS, 2)]
    words = [command.span(1), *(each.span() for each in _TURNING.finditer(text))]
    edits += [(start, end, _OPPOSITE[word]) for start, end in words if (word := text[start:end].lower()) in _OPPOSITE]
    if regex.search(r"\ball\b", text, regex.IGNORECASE):
        end = len(text.rstrip("?!. "))
        edits.append((end, end, random.choice(_EXCEPTIONS)))
    free = [edit for edit in edits if not any(start < edit[1] and edit[0] < end for start, end in spans)]
    return random.choice(free) if free else None
