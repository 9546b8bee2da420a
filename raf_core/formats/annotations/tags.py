"""Tokens with begin/inside/outside tags, to and from an utterance with slots."""

import re
from collections.abc import Sequence
from itertools import pairwise

from raf_core.data.frames import Frame, squeeze
from raf_core.errors import FrameError
from raf_core.formats.annotations.spans import slot_label

TAG = re.compile(r"O|([BIESLU])[-_](.+)")
# Thai, Lao, Burmese, Khmer, kana, Han and their punctuation: scripts that put no space between words.
_UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3001-\u30ff\u3400-\u9fff\uf900-\ufaff\uff01-\uff9f\U00020000-\U0003ffff"
)
_TOKEN_GAP = re.compile(f"(?<=[{_UNSPACED}]) (?=[{_UNSPACED}])")


def join_tokens(line: str) -> str:
    """The utterance behind tokens that are separated by spaces."""
    return _TOKEN_GAP.sub("", line.strip())


def slots_from_tags(text: str, tokens: Sequence[str], tags: Sequence[str]) -> list[Frame]:
    """The slots that BIO, IOB1, BIOES or BILOU tags mark."""
    if len(tokens) != len(tags):
        raise FrameError(f"There are {len(tokens)} tokens but {len(tags)} tags. Give each token one tag.")
    if squeeze("".join(tokens)) != squeeze(text):
        raise FrameError("The tokens do not spell the utterance. Correct one of them.")
    offsets = [index for index, char in enumerate(text) if not char.isspace()]
    slots: list[Frame] = []
    seen, open_label = 0, None
    for token, tag in zip(tokens, tags, strict=True):
        if not (parts := TAG.fullmatch(tag)):
            raise FrameError(f"The tag {tag[:40]!r} of {token[:40]!r} is not O, B-name or I-name. Correct it.")
        first, seen = seen, seen + len(squeeze(token))
        label = slot_label(parts[2]) if parts[1] else None
        if label and first < seen:
            start = slots.pop().start if parts[1] in "IEL" and label == open_label else offsets[first]
            slots.append(Frame(label, (), start, offsets[seen - 1] + 1))
        open_label = label if label and parts[1] in "BI" and first < seen else None
    return slots


def token_span(text: str, tokens: Sequence[object], first: int, last: int) -> tuple[int, int]:
    """The characters of the tokens from ``first`` to ``last``, inclusive."""
    sizes = [len(squeeze(str(token))) for token in tokens]
    offsets = [index for index, char in enumerate(text) if not char.isspace()]
    if sum(sizes) != len(offsets):
        raise FrameError("The tokens do not spell the utterance. Correct one of them.")
    if not 0 <= first <= last < len(sizes) or not sum(sizes[first : last + 1]):
        raise FrameError(f"The tokens {first}–{last} are not among the utterance's {len(sizes)}. Correct the numbers.")
    return offsets[sum(sizes[:first])], offsets[sum(sizes[: last + 1]) - 1] + 1


def tag_tokens(text: str, slots: Sequence[Frame]) -> list[tuple[str, str, Frame | None]]:
    """Each token with B, I or O and its slot. Tokens end at whitespace, and wherever a slot begins or ends."""
    cuts = [0, *(at or 0 for slot in slots for at in (slot.start, slot.end)), len(text)]
    tagged: list[tuple[str, str, Frame | None]] = []
    for index, (start, end) in enumerate(pairwise(cuts)):
        slot = slots[index // 2] if index % 2 else None
        for position, token in enumerate(text[start:end].split()):
            tagged.append((token, "O" if slot is None else "I" if position else "B", slot))
    return tagged
