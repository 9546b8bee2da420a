"""Bytes to text: the one place that deals with encodings and line ends."""

import re
from collections.abc import Iterator

import chardet

from raf_core.errors import FormatError

# Each further candidate is one more way to misread a short Windows-1252 file, so the rare ones need --encoding.
_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252", "mac-roman", "cp1250"),
    *("cp1251", "koi8-r", "cp1253", "cp1255", "cp1256", "cp874", "cp932", "euc-jp", "gb18030", "big5", "cp949"),
)
LINE = re.compile(r"([^\r\n]*)(?:\r\n?|\n|\Z)")
# Java and some databases store an emoji as two halves of three bytes each.
_SURROGATE_PAIR = re.compile(rb"\xed[\xa0-\xaf][\x80-\xbf]\xed[\xb0-\xbf][\x80-\xbf]")
_FENCE = re.compile(r"```\w*(?=\n)")
_FOREIGN = re.compile(r"[^\x00-\x7f]\w{0,15}")


def decode(data: bytes, encoding: str | None = None) -> tuple[str, str | None]:
    """The text of a file, and a note if its encoding had to be guessed. It never puts in replacement characters."""
    data = _SURROGATE_PAIR.sub(_as_one_character, data)
    name = encoding or chardet.detect(data, max_bytes=len(data) + 1, include_encodings=_ENCODINGS)["encoding"]
    if not name or (not encoding and not name.lower().startswith("utf") and _is_mostly_utf8(data)):
        name = "utf-8"
    try:
        text = data.decode(name)
    except LookupError:
        raise FormatError(f"The encoding {name!r} is unknown. Use a name such as utf-8 or cp1252.") from None
    except UnicodeDecodeError as error:
        line = data[: error.start].decode(name, "ignore").count("\n") + 1
        raise FormatError(
            f"Line {line} holds bytes that are not {name.upper()} text, so it is not a text file, or is damaged, or "
            "mixes encodings. Save it as UTF-8, or choose the encoding (--encoding)."
        ) from None
    note = None
    if not encoding and not name.lower().startswith("utf") and (foreign := _FOREIGN.search(text)):
        word = re.split("[^A-Za-z]", text[max(0, foreign.start() - 15) : foreign.start()])[-1] + foreign[0]
        note = (
            f"It is not UTF-8 and was read as {name}, which gives {word!r}. "
            "If that looks wrong, save it as UTF-8, or choose the encoding (--encoding)."
        )
    # Old tools end a file with Ctrl-Z.
    text = text.lstrip("\ufeff").removesuffix("\x1a")
    if "\r" in text and text.count("\n") == text.count("\r\n"):
        text = text.replace("\r\n", "\n") if "\n" in text else text.replace("\r", "\n")
    # Data that was copied from a chat or a wiki comes inside a code fence. Its lines keep their numbers.
    if (fence := _FENCE.match(text)) and text.rstrip().endswith("\n```"):
        text = text.rstrip()[fence.end() : -3]
    return text, note


def _as_one_character(pair: re.Match[bytes]) -> bytes:
    return pair[0].decode("utf-8", "surrogatepass").encode("utf-16", "surrogatepass").decode("utf-16").encode()


def _is_mostly_utf8(data: bytes) -> bool:
    """A few stray bytes are damage to point out. Another encoding would accept them, and garble every accent."""
    stray = len(data) - len(data.decode("utf-8", "ignore").encode())
    return stray * 3 <= len(data) - len(data.decode("ascii", "ignore"))


def numbered_lines(text: str) -> Iterator[tuple[int, str]]:
    """Lines without their ends. Unlike ``str.splitlines``, it leaves form feeds and Unicode separators in the text."""
    return ((number, line[1]) for number, line in enumerate(LINE.finditer(text), 1) if line[0])


def filled_lines(text: str) -> Iterator[tuple[int, str]]:
    """The lines that are not blank, with their numbers."""
    return ((number, line) for number, line in numbered_lines(text) if line.strip())
