"""Home Assistant's tests as test rows. A test gives its slots' values, and its templates show where their words are."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import Any

from raf_core.data.bank import DEFAULT_LOCALE, Bank
from raf_core.data.examples import check_text, text_key
from raf_core.data.frames import Frame, check_label
from raf_core.data.slots import SlotSpec
from raf_core.data.templates import Scalar, read_scalar, write_scalar
from raf_core.formats.annotations.spans import intent_label, slot_label
from raf_core.formats.catalogs import Placement
from raf_core.formats.collector import Collector
from raf_core.formats.contents import Contents
from raf_core.formats.platforms.home_assistant.files import Document, reading, with_lines
from raf_core.formats.platforms.home_assistant.lists import scalars
from raf_core.formats.platforms.home_assistant.translation import as_text
from raf_core.formats.text.json_documents import member
from raf_core.knowledge.resolving import resolve
from raf_core.pipeline.grammar import Grammar
from raf_core.wording import quoted

_ANY_TIME = datetime(2000, 1, 1)  # No list holds a date.

Expected = Mapping[str, list[Scalar]]
"""The values that a test allows for each slot."""


def read_tests(out: Collector, documents: list[Document], left_out: set[str], by_domain: Iterable[str]) -> None:
    """Add the tests, once the phrasings, rules and lists are in ``out``. They need no list that is ``by_domain``."""
    slots, locale = Placement(out.catalogs, ()).into(Contents()).slots, out.contents.locale or DEFAULT_LOCALE
    for name in by_domain:
        slots.pop(slot_label(name), None)
    phrasings = defaultdict(list)
    for phrasing in dict.fromkeys(out.contents.phrasings):
        phrasings[phrasing[0]].append(phrasing)

    def read_test(document: Document, test: Any) -> None:
        sentences, older = member(test, "sentences", list), member(test, "intent", dict, {})
        left_out.update(test.keys() - {"sentences", "slots", "intent"})
        intent = check_label(intent_label(member(older, "name", str) if older else document.intent))
        expected = {slot_label(name): scalars(it) for name, it in member(older or test, "slots", dict, {}).items()}
        # What comes from the context, such as the speaker's room, is not in the words.
        from_context = set(map(slot_label, member(older, "context", dict, {})))
        own_slots = {label: _narrowed(spec, expected.get(label, [])) for label, spec in slots.items()}
        bank = Bank((), slots=own_slots, phrasings=tuple(phrasings[intent]), rules=out.contents.rules, locale=locale)
        out.each(with_lines(sentences), partial(_add_row, out, Grammar(bank), intent, expected, from_context))

    for document in documents:
        if "tests" in document.body:
            with reading(out, document):
                out.each(with_lines(member(document.body, "tests", list, [])), partial(read_test, document))


def _add_row(out: Collector, grammar: Grammar, intent: str, expected: Expected, optional: set[str], text: Any) -> None:
    text = check_text(as_text(text))
    for unlisted in (None, [(0, len(text))]):  # A test may use a name that it does not list.
        frames = (_valued(text, it.frame, grammar.bank, expected) for it in grammar.matches(text, unlisted=unlisted))
        if fitting := [frame for frame in frames if _fits(text, frame, expected, optional)]:
            break
    frame = min(fitting, key=lambda it: sum(leaf.label not in expected for leaf in it.leaves()), default=None)
    if frame is None:
        reason = f"No sentence of {intent} reads {quoted(text)} as its test does, so the row is unlabelled."
        out.note(reason)
    out.add(text, frame, split="test")


def _narrowed(spec: SlotSpec, allowed: list[Scalar]) -> SlotSpec:
    """Only the phrases that a test expects, since another test's longer name could hide them."""
    phrases = {phrase: value for phrase, value in spec.phrases.items() if _is_among(read_scalar(value), allowed)}
    return replace(spec, phrases=phrases) if phrases else spec


def _valued(text: str, frame: Frame, bank: Bank, expected: Expected) -> Frame:
    """The frame with a value on each leaf whose words are not the value themselves."""

    def valued(leaf: Frame) -> Frame:
        words, value = leaf.text_in(text), leaf.value
        if value is None and not _is_among(words, expected.get(leaf.label, [])):
            value = resolve(bank.slots.get(leaf.label, SlotSpec()), words, _ANY_TIME, bank.locale)
        return replace(leaf, value=None if isinstance(value, str) and words and value == words else value)

    return replace(frame, children=tuple(map(valued, frame.children)))


def _fits(text: str, frame: Frame, expected: Expected, optional: set[str]) -> bool:
    def is_right(label: str) -> bool:
        values = [it.text_in(text) if it.value is None else it.value for it in frame.leaves() if it.label == label]
        return any(_is_among(value, expected[label]) for value in values) if values else label in optional

    return all(is_right(label) for label in expected if expected[label])


def _is_among(value: Scalar, allowed: list[Scalar]) -> bool:
    """Case, spaces and quotes aside: tests write the same number as ``5``, ``5.0`` and ``"5"``."""

    def key(value: Scalar) -> Scalar:
        value = read_scalar(value) if isinstance(value, str) else value
        return text_key(value) if isinstance(value, str) else write_scalar(value) if isinstance(value, bool) else value

    return key(value) in map(key, allowed)
