"""Users' text, kept as text. Streamlit reads Markdown in nearly every label and message."""

from __future__ import annotations

import re
from datetime import UTC, datetime
from html import escape

import streamlit as st

from raf_core.errors import PlacedError

# An underscore inside a word means nothing to Markdown, and screen readers would speak its backslash.
_PUNCTUATION = re.compile(r"(?!(?<=[^\W_])_[^\W_])[!-/:-@\[-`{-~]")
# Emoji codes, arrows and bare links are replaced after backslashes have been read, so these must also be split.
_STILL_SPECIAL = re.compile(r"(?::(?=\S)|@|[-<>~](?=[-<>=])|www(?=\.))", re.IGNORECASE)
_INVISIBLE_BREAK = ":red[]"


def md(text: object) -> str:
    """Text for anywhere that reads Markdown: labels, captions, radio options, toasts, errors. It becomes one line.

    Select boxes, placeholders, data frames and ``st.text`` need no escaping.
    """
    pieces = _STILL_SPECIAL.sub("\\g<0>\0", " ".join(str(text).replace("\0", "").split())).split("\0")
    return _INVISIBLE_BREAK.join(_PUNCTUATION.sub(r"\\\g<0>", piece) for piece in pieces)


def h(text: object) -> str:
    """Text for HTML content or a quoted attribute."""
    return escape(str(text)).replace("\n", "&#10;").replace("\r", "&#13;")


def for_page(message: object) -> str:
    """A message without the bracketed flags that it offers to the command line."""
    return re.sub(r" \(--[^)]*\)", "", str(message))


def tag_html(text: object, tone: str = "") -> str:
    """A small status pill. ``tone`` is good, warn, bad, primary, or empty for grey."""
    return f'<span class="raf-tag {tone}">{h(text)}</span>'


def note(text: object) -> None:
    """A quiet line of plain text."""
    st.html(f'<p class="raf-note">{h(text)}</p>')


def placed_error(error: PlacedError) -> None:
    """A problem in something typed, with the place marked."""
    source, at = error.source, error.position
    marked = f'<mark style="background:var(--raf-bad);color:white">{h(source[at : at + 1] or " ")}</mark>'
    st.html(
        f'<div role="alert"><span style="color:var(--raf-bad)">{h(error.problem)}.</span><br>'
        f'<code class="raf-typed" style="color:inherit">{h(source[:at])}{marked}{h(source[at + 1 :])}</code></div>'
    )


def percent(rate: float | None) -> str:
    return "–" if rate is None else f"{rate:.1%}"


def duration(seconds: float) -> str:
    """``45 s``, ``3 min 20 s``, ``25 min``, ``2 h 5 min``."""
    minutes, rest = divmod(round(seconds), 60)
    if minutes >= 60:
        return f"{minutes // 60} h {minutes % 60} min"
    if minutes:
        return f"{minutes} min {rest} s" if minutes < 10 and rest else f"{minutes} min"
    return f"{rest} s"


def ago(moment: datetime) -> str:
    """``just now``, ``5 min ago``, then the local date. A time with no zone is taken as UTC."""
    moment = moment if moment.tzinfo else moment.replace(tzinfo=UTC)
    minutes = int((datetime.now(UTC) - moment).total_seconds() // 60)
    if minutes < 1:
        return "just now"
    if minutes < 24 * 60:
        return f"{minutes} min ago" if minutes < 60 else f"{minutes // 60} h ago"
    return moment.astimezone().strftime("%d %b %Y").lstrip("0")
