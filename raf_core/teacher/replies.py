"""Reading the teacher's reply. Nothing in it is believed until it has been checked against the bank and the text."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from raf_core.data.bank import Bank
from raf_core.data.examples import check_text, text_key
from raf_core.data.frames import Frame, escape_label, worded
from raf_core.data.notation import escape_words, read_frame, read_scenario, write_value
from raf_core.data.slots import SlotSpec
from raf_core.errors import FrameError
from raf_core.knowledge.resolving import is_readable, read_now, resolve
from raf_core.teacher.language_model import DraftingError, Reply
from raf_core.teacher.questions import LONGEST, NO_INTENT, Question
from raf_core.wording import quoted

# Some chat templates put the opening tag in the prompt, and a reply that was cut may lack the closing one.
_THOUGHTS = re.compile(r"\A.*(</think(ing)?>|\[/THINK\])|(<think(ing)?>|\[THINK\]).*", re.DOTALL)
_LIST = r"(?=\[\s*\{)"


class _Refused(Exception):
    """An item of a reply cannot be used. The message completes "had"."""


@dataclass(frozen=True)
class Checked:
    """``frames`` is by text, with None where no intent fits. ``refused`` counts the other items by what they had."""

    frames: dict[str, Frame | None] = field(default_factory=dict)
    refused: Counter[str] = field(default_factory=Counter)


def check_reply(model: str, question: Question, reply: Reply, bank: Bank) -> Checked:
    """Raises ``DraftingError`` if the reply has no list of examples at all."""
    answer, checked = _THOUGHTS.sub("", reply.text).strip(), Checked()
    if not (items := _cut_list(answer) if reply.is_cut else _whole_list(answer)):
        raise DraftingError(_why_none(model, answer, reply.is_cut))
    for item in items[: question.count]:
        try:
            text = _text(item, question)
            is_none = bool(question.ids) and item.get("intent") in (NO_INTENT, None)
            checked.frames.setdefault(text, None if is_none else _frame(item, text, question, bank))
        except _Refused as fault:
            checked.refused[str(fault)] += 1
    return checked


def _why_none(model: str, answer: str, is_cut: bool) -> str:
    if is_cut:
        return (
            f"The reply of {model} was cut off at its length limit, before any example. Raise the budget or its "
            "server's limit on tokens, or try a model that reasons less."
        )
    said = quoted(answer, 200) if answer else "nothing"
    return f"{model} said {said} in place of a list of examples. Try another model."


def _whole_list(answer: str) -> list[Any]:
    """The last JSON list named ``examples``, else the first list of objects, whatever is around it."""
    named = re.finditer(rf'"examples"\s*:\s*{_LIST}', answer)
    for opening in (*reversed(list(named)), *re.finditer(_LIST, answer)):
        with suppress(ValueError, RecursionError):
            return list(json.JSONDecoder().raw_decode(answer, opening.end())[0])
    return []


def _cut_list(answer: str) -> list[Any]:
    """The whole items of the list that a cut reply begins with. One that begins otherwise may still be thinking."""
    items = []
    if opening := re.match(rf'(?:```\w*\s*)?(?:\{{\s*"\w+"\s*:\s*)?{_LIST}', answer):
        end = opening.end()
        with suppress(ValueError, RecursionError):
            while following := re.compile(r"\s*[\[,]\s*").match(answer, end):
                item, end = json.JSONDecoder().raw_decode(answer, following.end())
                items.append(item)
    return items


def _text(item: Any, question: Question) -> str:
    text = item.get("text") if isinstance(item, dict) else None
    if question.ids:
        asked = question.texts[: len(question.ids)]
        alike = (each for each in asked if isinstance(text, str) and text_key(each) == text_key(text))
        if own := text if text in asked else next(alike, None):
            return str(own)
        raise _Refused("a text that was not asked about")
    if isinstance(text, str) and len(text) <= LONGEST and text.strip(". …") and not re.search(r"\b(IN|SL):", text):
        with suppress(FrameError):
            return check_text(" ".join(text.split()))
    raise _Refused("no usable text")


def _frame(item: dict[str, Any], text: str, question: Question, bank: Bank) -> Frame:
    try:
        frame = read_frame(" ".join(_brackets(item, question, bank, True)), text)
    except (FrameError, RecursionError):
        raise _Refused("words that its text lacks") from None
    if frame.label not in bank.takes or not {it.label for it in frame.leaves()} <= {*bank.takes[frame.label]}:
        raise _Refused("a slot that its intent does not take")
    for leaf in (each for each in frame.leaves() if not each.is_implied):
        spec = bank.slots.get(leaf.label, SlotSpec())
        if (spec.is_typed or spec.closed) and not is_readable(spec, leaf.text_in(text), bank.locale):
            raise _Refused("words that their slot cannot hold")
    if question.scenario and not _is_as_asked(frame, read_scenario(question.scenario), bank):
        raise _Refused("another scenario than was asked for")
    return frame


def _brackets(node: Any, question: Question, bank: Bank, is_intent: bool) -> Iterator[str]:
    prefix, key = ("IN:", "intent") if is_intent else ("SL:", "slot")
    labels = bank.named(name, prefix) if isinstance(node, dict) and isinstance(name := node.get(key), str) else []
    if not (label := next((each for each in labels if each in question.labels), None)):
        raise _Refused("a label that is not in the bank")
    yield f"[{escape_label(label)}"
    if is_intent:
        for slot in slots if isinstance(slots := node.get("slots") or [], list) else [None]:
            yield from _brackets(slot, question, bank, False)
    elif node.get("inside"):
        yield from _brackets(node["inside"], question, bank, True)
    elif words := str(node.get("words") or "").strip():
        yield escape_words(words)
    else:
        yield f"[={escape_words(write_value(_implied(node.get('value'), bank, label)))}]"
    yield "]"


def _implied(value: Any, bank: Bank, slot: str) -> Any:
    """Only what the slot lists or bounds can be checked without words."""
    spec, locale = bank.slots.get(slot, SlotSpec()), bank.locale
    is_bounded = spec.type == "boolean" or spec.phrases or None not in (spec.min, spec.max)
    said = value if isinstance(value, str) else json.dumps(value)
    meant = resolve(spec, said, read_now(None), locale) if is_bounded and spec.type != "datetime" else None
    if meant is None:
        raise _Refused("a value that its slot cannot imply")
    return meant


def _is_as_asked(frame: Frame, wanted: Frame, bank: Bank) -> bool:
    """The slots may come in any order."""
    if frame.label == wanted.label and frame.label in bank.signatures and not wanted.children:
        return True
    return any(
        Counter(it.label for it in each.walk()) == Counter(it.label for it in wanted.walk())
        for each in (frame, worded(frame))
    )
