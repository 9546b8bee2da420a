"""Frames from flat lists of slots, and back, for the formats that have no trees."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from raf_core.data.examples import check_length
from raf_core.data.frames import INTENT, SLOT, Frame, extent, squeeze, too_deep
from raf_core.data.limits import MAX_FRAME_DEPTH
from raf_core.errors import FrameError
from raf_core.formats.text.json_documents import member

NO_INTENT = "UNKNOWN"
"""The intent of the rows of a file that marks slots and names no intents."""
_NAME_KEYS = ("entity", "label", "slot", "slot_name", "category", "entity_group", "type", "name")
_POSITION_KEYS = ("start", "end", "text", "token_start", "token_end")
_OTHER_SPELLINGS = {"start_offset": "start", "end_offset": "end", "start_char": "start", "end_char": "end"}


def intent_label(name: str) -> str:
    name = name.strip()
    return name if name.startswith(INTENT) else INTENT + name


def slot_label(name: str, role: str | None = None) -> str:
    name = name.strip()
    return (name if name.startswith(SLOT) else SLOT + name) + (f":{role.strip()}" if role else "")


def bare_name(label: str) -> str:
    """A label's name in other tools, such as ``city`` for ``SL:city``. ``intent_label`` and ``slot_label`` undo it."""
    return label if label[3:].startswith(label[:3]) else label[3:]


def entity_in(name: str) -> str:
    """A slot's name without its role: ``city`` for ``city:from``."""
    entity, _, role = name.partition(":")
    has_role = f"{entity}:" != SLOT and all(part and part == part.strip() for part in (entity, role))
    return entity if has_role else name


def nest(text: str, intent: str | None, slots: Iterable[Frame]) -> Frame | None:
    """The frame of an intent with these slots, or None without either.

    A slot that lies within another becomes its child. Slots that cross are left for ``fit_frame`` to refuse.
    """
    placed = sorted(((_trimmed(text, slot), slot) for slot in slots), key=lambda pair: _outer_first(*pair[0]))
    if intent is None or not intent.strip():
        if placed:
            raise FrameError("The row has slots but no intent. Give it one.")
        return None
    # The slots that are still open, outermost first, each with its span and its children so far.
    stack: list[tuple[tuple[int, int], Frame, list[Frame]]] = [((0, 0), Frame(intent_label(intent)), [])]

    def close() -> None:
        _, node, children = stack.pop()
        stack[-1][2].append(replace(node, children=tuple(children)) if children else node)

    for (start, end), slot in placed:
        while len(stack) > 1 and not (start < stack[-1][0][1] and end <= stack[-1][0][1]):
            close()
        if (start, end) != stack[-1][0] or slot != stack[-1][1]:
            stack.append(((start, end), slot, []))
        if len(stack) > MAX_FRAME_DEPTH:
            raise too_deep()
    while len(stack) > 1:
        close()
    return Frame(stack[0][1].label, tuple(stack[0][2]))


def _outer_first(start: int, end: int) -> tuple[int, bool, int]:
    return start, start < end, -end


def _trimmed(text: str, slot: Frame) -> tuple[int, int]:
    start, end = slot.start or 0, slot.end or 0
    words = text[start:end].strip()
    if words and 0 <= start <= end <= len(text):
        start = text.index(words, start)
        return start, start + len(words)
    return start, end


def trimmed_spans(text: str, frame: Frame) -> Iterator[str]:
    """A note for each span that begins or ends with spaces."""
    for node in frame.walk():
        covered = text[node.start : node.end]
        if node.start is not None and covered != covered.strip():
            start = node.start + len(covered) - len(covered.lstrip()) if covered.strip() else node.start
            yield (
                f"The span {node.start}–{node.end} of {node.label} began or ended with spaces, "
                f"and was trimmed to {start}–{start + len(covered.strip())}."
            )


def cut_letters(text: str, frame: Frame) -> Iterator[str]:
    """A note for each span that ends between a letter and its accent."""
    for leaf in frame.leaves():
        if leaf.start != leaf.end and any(
            "\u0300" <= text[at : at + 1] <= "\u036f" for at in (leaf.start or 0, leaf.end or 0)
        ):
            yield (
                f"The span {leaf.start}–{leaf.end} of {leaf.label} parts a letter from its accent. "
                "Check whether the text was converted after the offsets were counted."
            )


def outer_slots(frame: Frame) -> list[Frame]:
    """The slots directly under the root that have a place in the text, without what they hold."""
    spans = ((slot, extent(slot)) for slot in frame.children)
    return [Frame(slot.label, (), *span, slot.value, slot.meta) for slot, span in spans if span]


def respaced(slots: Iterable[Frame], spelled: str, text: str) -> list[Frame]:
    """Slots over an annotated copy of an utterance, moved onto the utterance, whose spacing may differ."""
    if spelled == text:
        return list(slots)
    if squeeze(spelled) != squeeze(text):
        raise FrameError("Without its marks, the annotated text is not the utterance. Correct one of them.")
    offsets = [index for index, char in enumerate(text) if not char.isspace()] + [len(text)]
    moved = []
    for slot in slots:
        first, last = len(squeeze(spelled[: slot.start])), len(squeeze(spelled[: slot.end]))
        moved.append(replace(slot, start=offsets[first], end=offsets[last - 1] + 1 if first < last else offsets[first]))
    return moved


def join_chunks(chunks: list[Any], slot_name: Callable[[Any], str | None]) -> tuple[str, list[Frame]]:
    """An utterance and its slots, from objects that each hold a piece of its ``text``."""
    text, slots = "", []
    for chunk in chunks:
        start = len(text)
        text = check_length(text + member(chunk, "text", str))
        if name := slot_name(chunk):
            slots.append(Frame(slot_label(name), (), start, len(text)))
    return text, slots


def from_utf16(text: str, start: int, end: int) -> tuple[int, int]:
    """A span in code points, from one in the UTF-16 units of JavaScript and .NET."""
    units = text.encode("utf-16-le", "surrogatepass")
    if len(units) == 2 * len(text):
        return start, end
    if not 0 <= start <= end <= len(units) // 2:
        raise FrameError(
            f"The span {start}–{end} does not fit the utterance, which has {len(units) // 2} UTF-16 units. "
            "Correct the offsets."
        )
    try:
        return len(units[: 2 * start].decode("utf-16-le")), len(units[: 2 * end].decode("utf-16-le"))
    except UnicodeDecodeError:
        raise FrameError(f"The span {start}–{end} cuts a character in half. Correct the offsets.") from None


def slots_from_json(text: str, items: list[Any], note: Callable[[str], None] | None) -> list[Frame]:
    """Slots from objects with ``start``, ``end`` and a name, or from ``[start, end, name]`` lists.

    Offsets are code points. With a ``note`` to say so, they are taken as UTF-16 units where only those fit the text.
    """
    records = [_span_record(item) for item in items]
    spans = [(member(record, "start", int), member(record, "end", int)) for record in records]
    if note and _counts_utf16(text, records, spans):
        spans = [from_utf16(text, *span) for span in spans]
        note("The offsets counted UTF-16 units, and were converted to code points.")
    return [
        slot_from_mapping(record, *span, text[span[0] : span[1]]) for record, span in zip(records, spans, strict=True)
    ]


def _span_record(item: Any) -> Any:
    if isinstance(item, list):
        return dict(zip(("start", "end", "label"), item, strict=False))
    if not isinstance(item, dict) or "start" in item:
        return item
    # doccano's own numbers for a span and its annotator mean nothing here, and its old exports number labels too.
    record = {_OTHER_SPELLINGS.get(key, key): value for key, value in item.items() if key not in ("id", "user")}
    return record | {"label": str(record["label"])} if type(record.get("label")) is int else record


def _counts_utf16(text: str, records: list[Any], spans: list[tuple[int, int]]) -> bool:
    if text.isascii():
        return False
    try:
        converted = [from_utf16(text, *span) for span in spans]
    except FrameError:
        return False

    def fit(candidates: list[tuple[int, int]]) -> tuple[bool, int, int]:
        covered = [text[start:end] for start, end in candidates]
        quoted = sum(words in (it.get("text"), it.get("value")) for words, it in zip(covered, records, strict=True))
        cuts = [text[max(0, at - 1) : at + 1] for span in candidates for at in span]
        ragged = sum(len(cut) == 2 and cut.isalnum() for cut in cuts) + sum(it != it.strip() for it in covered)
        return all(end <= len(text) for _, end in candidates), quoted, ragged

    (inside, quoted, ragged), (_, quoted_16, ragged_16) = fit(spans), fit(converted)
    return not inside or quoted_16 > quoted or (quoted == 0 and ragged_16 == 0 and ragged > 1)


def slot_from_mapping(record: Mapping[str, Any], start: int, end: int, words: str) -> Frame:
    """A slot over ``words``, from an object with its name and perhaps a role, a value and more, which is kept."""
    if isinstance(names := record.get("labels"), list) and len(names) == 1:
        record = {key: value for key, value in record.items() if key != "labels"} | {"label": names[0]}
    key = next((key for key in _NAME_KEYS if key in record), "entity")
    name, role, value = member(record, key, str), member(record, "role", str, None), record.get("value")
    meta = {other: it for other, it in record.items() if other not in (key, "role", "value", *_POSITION_KEYS)}
    label = slot_label(name, role)
    if key == "entity" and ":" in name and entity_in(bare_name(label)) not in (name, name.removeprefix(SLOT)):
        # Otherwise an export could not tell the name's own colon from the one before a role.
        meta["entity"] = name
    return Frame(label, (), start, end, None if value in (words, words.strip()) else value, meta or None)
