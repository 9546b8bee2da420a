"""The forms in which words are compared."""

from __future__ import annotations

import re
import unicodedata
from functools import lru_cache

GAPS = re.compile(r"[ \-‐–_'.,]+")
_ACCENTS = re.compile("[\u0300-\u036f\u200b-\u200d\ufe0e\ufe0f]")
_UNACCENTED = {"ø": "o", "ł": "l", "đ": "d", "ð": "d", "ı": "i", "æ": "ae", "œ": "oe", "’": "'"}
_STRUCK = re.compile(f"[{''.join(_UNACCENTED)}]")
_MARKS = str.maketrans({"⁄": "/", "’": "'", "−": "-", "–": "-", "—": "-", "٫": ".", "٬": ","})
_LONGEST = 100  # characters; Recognizers-Text slows down on long texts


def fold(text: str) -> str:
    """The text without case or accents."""
    if text.isascii():
        return text.lower()
    plain = _ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold())
    return _STRUCK.sub(lambda letter: _UNACCENTED[letter[0]], plain)


@lru_cache(maxsize=16_384)
def phrase_key(text: str) -> str:
    """The form in which phrases are compared: folded, without spaces, hyphens, apostrophes or stops."""
    return GAPS.sub("", fold(" ".join(text.split())))


def plain(words: str) -> str:
    """The form in which types read words: lower case, ASCII digits and single spaces. Too long a text gives none."""
    if not words.isascii():
        words = re.sub(r"(?<=\d)(?=[¼-¾⅐-⅞])", " ", words).replace("º", "°")
        words = re.sub(r"\d", lambda digit: str(int(digit[0])), unicodedata.normalize("NFKC", words).translate(_MARKS))
    text = " ".join(words.lower().split()).rstrip("?!, ")
    return "" if len(text) > _LONGEST else text
