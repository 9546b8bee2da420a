"""Utterances with asides, and pairs that differ only in meaning, made from ``wordings.toml`` and real rows."""

from __future__ import annotations

import tomllib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from random import Random

import regex
from live import GREETINGS, THANKS
from wordfreq import top_n_list

from prior.sources import Domain, sgd_turns
from raf_core.analysis.stress import rewrite
from raf_core.data.examples import Example
from raf_core.data.frames import Frame, shift
from raf_core.prior.reader import MARKS

_WRITTEN = tomllib.loads(Path(__file__).with_name("wordings.toml").read_text("utf-8"))
PIECES = {name: text.split("|") for name, text in _WRITTEN["contrasts"].items()}
_VERBS = {mark: {kind: text.split("|") for kind, text in own.items()} for mark, own in _WRITTEN["verbs"].items()}
_POLAR = [mark for mark in _VERBS if mark != "none"]
_NEGATION = regex.compile(r"\b(?:no|not|never|nothing|without|cannot|dont)\b|n['’]t\b", regex.I)
_ASKS = regex.compile(r"GET_|QUESTION|IS_TRUE|_query|^IN:qa_|_traffic|_convert|_recipe|^IN:Get|^IN:Check")
_ACTS = regex.compile(
    r"CREATE|SEND|UPDATE_CALL|END_|SET_|ANSWER|IGNORE|^IN:iot|^IN:audio|_send|_post|_add|_remove|Book|Buy"
)
_IMPERATIVE = regex.compile(
    r"(?:call|send|text|message|tell|turn|book|order|add|make|tweet|post|reply|start|set) ", regex.I
)
_TITLES = regex.compile(r"CONTENT_EXACT|movie_name|title|event_name|NAME_EVENT|definition_word|list_name")
_NAMES = regex.compile(
    rf"{_TITLES.pattern}|name|CONTACT$|RECIPIENT|LOCATION$|DESTINATION|person|city|DISH|TOPIC", regex.I
)
# Real rows that may have a mark, for all that their labels say, teach nothing about it.
_UNCLEAR = {
    "excludes": r"except|but|without|avoid|other than|besides|apart|not\b",
    "by": r"\bby\b",
    "to": r"\bto (?:\d|\w+ty\b|ten|five|max|full|half)",
}


@dataclass(frozen=True)
class Marked:
    """``marks`` lacks those that are unknown. The text before ``request[0]`` and after ``request[1]`` is an aside."""

    row: Example
    marks: Mapping[str, bool] = field(default_factory=dict)
    request: tuple[int, int] = (0, 10**6)


class Asides:
    """None of them has a phrase that ``live.py`` scores as new."""

    def __init__(self, data: Path) -> None:
        held_back = [each.strip(" ,!") for lists in (GREETINGS, THANKS) for own in lists.values() for each in own]
        is_held = regex.compile(r"\b\L<phrases>\b", regex.I, phrases=held_back).search
        thanks = {
            each["text"] for each in sgd_turns(data) if {*each["acts"]} <= {"THANK_YOU", "GOODBYE"} and each["acts"]
        }
        real = sorted(each for each in thanks if len(each.split()) < 9 and not _NEGATION.search(each))
        lists = (*(_WRITTEN["asides"][side].split("|") for side in ("before", "after")), real)
        self.before, self.after, self.real = ([each for each in own if not is_held(each)] for own in lists)
        plain = "please|pls|thanks|thank you|hey|hi|hello|ok|okay|alexa|olly|siri|great|actually|well|oh|um|sorry"
        self._first = regex.compile(rf"(?:(?:{plain})\b[\s,.!]*)*", regex.I)
        self._last = regex.compile(rf"(?:[\s,.?!]*\b(?:{plain}))+[\s.?!]*$", regex.I)

    def found(self, row: Example) -> tuple[int, int]:
        """Where a real row's own greeting ends and its own thanks start."""
        edges = [edge for leaf in row.gold.leaves() for edge in (leaf.start, leaf.end) if edge is not None]
        last = self._last.search(row.text, max(edges, default=0))
        return min([self._first.match(row.text).end(), *edges]), last.start() if last else len(row.text)

    def added(self, marked: Marked, chance: Random) -> Marked:
        text, frame, (start, end), side = marked.row.text, marked.row.gold, marked.request, chance.random()
        if side > 0.35:
            if chance.random() < 0.5 and max((leaf.end or 0 for leaf in frame.leaves()), default=0) < len(text):
                text = text[:-1] if text[-1] in ".?!" else text
            end, tail = min(end, len(text)), chance.choice(self.real if chance.random() < 0.15 else self.after)
            tail += f" {chance.choice(self.after)}" * (chance.random() < 0.15)
            text += chance.choice([" ", " ", " ", ", ", " , ", ". "]) + _mistyped(tail, chance)
            text += chance.choice(["", "", "", "!", ".", "?"])
        if side < 0.5:
            lead = " ".join(_mistyped(each, chance) for each in chance.sample(self.before, chance.choice([1, 1, 1, 2])))
            lead += chance.choice([" ", " ", " ", ", ", ", ", "! ", "... "])
            text, frame, start, end = lead + text, shift(frame, len(lead)), start + len(lead), end + len(lead)
        return replace(marked, row=Example(text, frame), request=(start, end))

    def as_title(self, marked: Marked, chance: Random) -> Marked | None:
        """The row with an aside's words as its message or title, where they are no aside."""
        leaves = [leaf for leaf in marked.row.gold.leaves() if _TITLES.search(leaf.label) and leaf.start != leaf.end]
        if not leaves:
            return None
        row = rewrite(marked.row, leaves[-1].start or 0, leaves[-1].end or 0, chance.choice(self.after))
        return replace(marked, row=row, request=self.found(row))

    def as_name(self, marked: Marked, chance: Random) -> Marked | None:
        """The row with any words at all as a name, since a word that is rare is no aside for that."""
        leaves = [leaf for leaf in marked.row.gold.leaves() if _NAMES.search(leaf.label) and leaf.start != leaf.end]
        if not leaves:
            return None
        leaf, words = leaves[-1], top_n_list("en", 60_000)
        rare = [words[int(100 * 599 ** chance.random() ** 0.7)] for _ in range(chance.choice([1, 1, 2, 3]))]
        kept = leaf.text_in(marked.row.text).split()[: chance.choice([0, 1, 2])]
        row = rewrite(marked.row, leaf.start or 0, leaf.end or 0, " ".join([*kept, *rare]))
        return replace(marked, row=row, request=self.found(row))

    def alone(self, chance: Random) -> Marked:
        text = chance.choice(chance.choice([self.before, self.after, self.real]))
        return Marked(Example(text, Frame("IN:none")), request=(0, 0))


def _mistyped(text: str, chance: Random) -> str:
    if len(text) < 4 or chance.random() > 0.12:
        return text
    at = chance.randrange(1, len(text) - 1)
    return text[:at] + chance.choice(["", text[at] * 2]) + text[at + 1 :]


def real_rows(domain: Domain, asides: Asides) -> list[Marked]:
    """A row's intent says whether it asks, and its words outside the slots say the rest where they are clear."""
    verbs = {
        mark: regex.compile("|".join(rf"\b{each.format('.*')}\b" for own in _VERBS[mark].values() for each in own))
        for mark in _POLAR
    }
    marked = []
    for row in domain.rows:
        carrier, label = row.text.lower(), row.gold.label
        for leaf in reversed(row.gold.leaves()):
            carrier = f"{carrier[: leaf.start]}it{carrier[leaf.end :]}"
        marks = {mark: False for mark, pattern in _UNCLEAR.items() if not regex.search(pattern, row.text.lower())}
        marks |= {"negated": True} if _NEGATION.search(carrier) else {"negated": False, "forbids": False}
        marks |= {mark: False for mark, pattern in verbs.items() if not pattern.search(carrier + " ")}
        if not domain.name.startswith("sgd") and (_ASKS.search(label) or _ACTS.search(label)):
            marks["asks"] = bool(_ASKS.search(label))
        marked.append(Marked(row, marks, asides.found(row)))
    return marked


def changed(marked: Marked, chance: Random) -> Marked | None:
    """A real command as a question about it, a ban on it, or a polite request."""
    if marked.marks.get("asks", True) or marked.marks["negated"] or not _IMPERATIVE.match(marked.row.text):
        return None
    kind = chance.choice(["commands", "forbidding", "asking"])
    lead, tail = chance.choice(PIECES[kind]).split("{}")
    row = Example(lead + marked.row.text + tail, shift(marked.row.gold, len(lead)))
    start = len("please ") * lead.startswith("please ")
    return Marked(row, _framed(marked.marks, kind, lead), (start, marked.request[1] + len(lead) + len(tail)))


def _framed(marks: Mapping[str, bool], kind: str, frame: str) -> dict[str, bool]:
    known = {**marks, "asks": kind == "asking", "forbids": kind == "forbidding", "negated": kind == "forbidding"}
    if kind != "forbidding" and _NEGATION.search(frame):
        del known["negated"]
    return {mark: value for mark, value in known.items() if kind == "commands" or mark not in _POLAR or not value}


def made_contrasts(count: int, values: Sequence[str], chance: Random) -> Iterator[Marked]:
    """``values`` are real slots' words, which stand in for some of the things spoken of."""
    verbs = [(mark, kind, verb) for mark, own in _VERBS.items() for kind, listed in own.items() for verb in listed]
    for _ in range(count):
        mark, kind, verb = chance.choice(verbs)
        thing = chance.choice(PIECES[kind]) if chance.random() < 0.7 else f"the {chance.choice(values)}"
        marks, form = {each: each == mark for each in MARKS}, chance.random()
        if form < 0.14 and kind in _WRITTEN["states"]:
            state, past = chance.choice(_WRITTEN["states"][kind].split("|")).split(",")
            text = chance.choice(PIECES["states"]).format(thing=thing, state=state, past=past)
            marks = {"asks": True, "forbids": False, "excludes": False, "by": False}
        elif form < 0.22:
            is_refusal = chance.random() < 0.5
            text = chance.choice(PIECES["refusing" if is_refusal else "wanting"]).format(thing)
            marks = {"negated": is_refusal, "by": False, "to": False} | ({} if is_refusal else {"forbids": False})
        else:
            text = _command(verb, kind, thing, marks, chance)
            mood = chance.choice(["commands"] * 4 + ["forbidding", "asking"])
            frame = chance.choice(PIECES[mood])
            text, marks = frame.format(text), _framed(marks, mood, frame)
        text += chance.choice(["", "", "", "", "?", "."])
        yield Marked(Example(text, Frame("IN:none")), marks, (len("please ") * text.startswith("please "), len(text)))


def _command(verb: str, kind: str, thing: str, marks: dict[str, bool], chance: Random) -> str:
    """Sets in ``marks`` what it adds."""
    ending = chance.random()
    if kind == "levels" and ending < 0.7:
        marks[link := chance.choice(["by", "to"])] = True
        return f"{verb.format(thing)} {link} {chance.choice(PIECES['amounts'])}"
    if ending < 0.15 or ending > 0.95:
        thing, part = chance.choice([thing, f"all {thing}", "everything"]), chance.choice(PIECES["parts"])
        marks["excludes"] = chance.random() < 0.65
        link = chance.choice(
            PIECES["excluding"] if marks["excludes"] else ["and {}", "including {}", "for {}", "with {}"]
        )
        if _NEGATION.search(link):
            del marks["negated"]
        return f"{verb.format(thing)} {link.format(part)}"
    return verb.format(thing) + f" {chance.choice(PIECES['places'])}" * (ending > 0.65)
