"""Bytes to text: the one place that deals with encodings and line ends."""

from __future__ import annotations

import codecs
import re
import unicodedata
from collections.abc import Iterator

from raf_core.errors import FormatError

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
# In order of preference where several fit equally well.
_LATIN = {"cp1252": "Windows-1252", "mac_roman": "Mac Roman", "cp1250": "Windows-1250", "cp850": "DOS code page 850"}
_OTHER_SCRIPTS = [
    "cp1251",
    "koi8_r",
    "cp1253",
    "cp1255",
    "cp1256",
    "cp874",
    "cp932",
    "euc_jp",
    "gb18030",
    "big5",
    "cp949",
]
_SAMPLE_BYTES = 200_000
_LINE = re.compile(r"([^\r\n]*)(?:\r\n?|\n|\Z)")
_FENCE = re.compile(r"```\w*(?=\n)")
_CONTROL_BYTES = re.compile(rb"[\x00-\x08\x0e-\x19\x1c-\x1f]")
_FOREIGN_WORD = re.compile(r"[A-Za-z]*[^\x00-\x7f][A-Za-z\x80-\U0010ffff]*")


def decode(data: bytes, encoding: str | None = None) -> tuple[str, str | None]:
    """The text of a file, and a note if its encoding had to be guessed. It never puts in replacement characters."""
    note = None
    encoding = next((name for mark, name in _MARKS if data.startswith(mark)), encoding) or _unmarked_utf16(data)
    if encoding:
        text = _strictly(data, encoding)
    elif (utf8 := _as_utf8(data)) is not None:
        text = utf8
    else:
        text, note = _guess(data)
    if text.count("\0", 0, 4096) > 2 + len(text[:4096]) // 50:
        raise _not_text()
    # Old tools end a file with Ctrl-Z.
    text = text.lstrip("\ufeff").removesuffix("\x1a")
    if "\r" in text and text.count("\n") == text.count("\r\n"):
        text = text.replace("\r\n", "\n") if "\n" in text else text.replace("\r", "\n")
    # Data that was copied from a chat or a wiki comes inside a code fence. Its lines keep their numbers.
    if (fence := _FENCE.match(text)) and text.rstrip().endswith("\n```"):
        text = text.rstrip()[fence.end() : -3]
    return text, note


def numbered_lines(text: str) -> Iterator[tuple[int, str]]:
    """Lines without their ends. Unlike ``str.splitlines``, it leaves form feeds and Unicode separators in the text."""
    for number, match in enumerate(_LINE.finditer(text), 1):
        if match[0]:
            yield number, match[1]


def filled_lines(text: str) -> Iterator[tuple[int, str]]:
    """The lines that are not blank, with their numbers."""
    return ((number, line) for number, line in numbered_lines(text) if line.strip())


def _strictly(data: bytes, encoding: str) -> str:
    try:
        return data.decode(encoding)
    except LookupError:
        raise FormatError(f"The encoding {encoding!r} is unknown. Use a name such as utf-8 or cp1252.") from None
    except UnicodeDecodeError as error:
        line = data[: error.start].decode(encoding, "ignore").count("\n") + 1
        raise FormatError(
            f"Line {line} holds bytes that are not {encoding.upper()} text, so the file is damaged or mixes "
            "encodings. Retype that line, and save the file as UTF-8."
        ) from None


def _unmarked_utf16(data: bytes) -> str | None:
    even, odd = data[:4096:2].count(0), data[1:4096:2].count(0)
    if max(even, odd) > max(2, len(data[:4096]) // 40) and min(even, odd) * 4 < max(even, odd):
        return "utf-16-le" if odd > even else "utf-16-be"
    return None


def _as_utf8(data: bytes) -> str | None:
    try:
        return data.decode()
    except UnicodeDecodeError:
        pass
    try:
        # Java and some databases store an emoji as two surrogates of three bytes each.
        halves = data.decode("utf-8", "surrogatepass")
    except UnicodeDecodeError:
        return None
    return halves.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "surrogatepass")


def _guess(data: bytes) -> tuple[str, str]:
    if len(_CONTROL_BYTES.findall(data[:4096])) > 2:
        raise _not_text()
    sample = b"\n".join(line for line in data.splitlines() if not line.isascii())[:_SAMPLE_BYTES]
    high = sum(byte > 127 for byte in sample)
    stray = len(sample) - len(sample.decode("utf-8", "ignore").encode())
    if data.startswith(codecs.BOM_UTF8) or stray * 3 <= high:
        _strictly(data, "utf-8")
    in_runs = sum(map(len, re.findall(rb"[\x80-\xff]{3,}|(?:[\x81-\x9f][\x40-\xfc]){3,}", sample)))
    encoding = _other_script(data, sample) if in_runs * 2 > high else _latin(data, sample)
    if encoding is None:
        raise FormatError(
            "It is not UTF-8, and its encoding cannot be told from its text. Save it as UTF-8, or give --encoding."
        )
    text = _strictly(data, encoding)
    word = match[0][:30] if (match := _FOREIGN_WORD.search(sample.decode(encoding, "ignore"))) else ""
    return text, (
        f"It is not UTF-8 and was read as {_LATIN.get(encoding, encoding)}, which gives {word!r}. "
        "If that looks wrong, save it as UTF-8, or give --encoding."
    )


def _latin(data: bytes, sample: bytes) -> str | None:
    # Statistical detectors need more than the few accents of a short file, and misread it; spelling decides better.
    oddities = {}
    for encoding in _LATIN:
        try:
            data.decode(encoding)
        except UnicodeDecodeError:
            continue
        oddities[encoding] = sum(map(_oddity, _FOREIGN_WORD.findall(sample.decode(encoding))))
    return min(oddities, key=oddities.__getitem__, default=None)


def _oddity(word: str) -> int:
    """How unlike real spelling a word is: a symbol among letters, or a capital after a small letter."""
    odd = 0
    for before, char, after in zip(f" {word}", word, f"{word[1:]} ", strict=False):
        if char.isascii() or char in "’´–—…\xa0°®™":
            continue
        kind = unicodedata.category(char)
        if kind == "Lu":
            odd += 2 * before.islower() + (not before.isalpha() and not after.isalpha())
        elif char in "„‚«¿¡":
            odd += 2 * before.isalpha()
        elif char in "“”‘»€£":
            odd += 2 * (before.isalpha() and after.isalpha())
        elif kind != "Ll" or char == "ƒ":
            odd += 2 * (before.isalpha() or after.isalpha())
    return odd


def _other_script(data: bytes, sample: bytes) -> str | None:
    from charset_normalizer import from_bytes

    whole_lines = sample if len(sample) < _SAMPLE_BYTES else sample.rpartition(b"\n")[0]
    best = from_bytes(whole_lines or data, cp_isolation=_OTHER_SCRIPTS, preemptive_behaviour=False).best()
    return best.encoding if best else None


def _not_text() -> FormatError:
    return FormatError("It is not a text file, or it is damaged. Export the data again, as CSV or JSON Lines in UTF-8.")
