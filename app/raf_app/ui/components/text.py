"""Users' text, kept as text. Streamlit reads Markdown in nearly every label and message."""

from __future__ import annotations

import re
from datetime import UTC, datetime

from markupsafe import Markup

from raf_app.ui.markup import show_html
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


def for_page(message: object) -> str:
    """A message without the bracketed flags that it offers to the command line."""
    return re.sub(r" \(--[^)]*\)", "", str(message))


def tag_html(text: object, tone: str = "") -> Markup:
    """A small status pill. ``tone`` is good, warn, bad, primary, or empty for grey."""
    return Markup('<span class="raf-tag {}">{}</span>').format(tone, text)


def note(text: object) -> None:
    """A quiet line of plain text."""
    show_html(Markup('<p class="raf-note">{}</p>').format(text))


def placed_error(error: PlacedError) -> None:
    """A problem in something typed, with the place marked."""
    source, at = error.source, error.position
    marked = Markup('<mark style="background:var(--raf-bad);color:white">{}</mark>').format(source[at : at + 1] or " ")
    show_html(
        Markup(
            '<div role="alert"><span style="color:var(--raf-bad)">{}.</span><br>'
            '<code class="raf-typed" style="color:inherit">{}{}{}</code></div>'
        ).format(error.problem, source[:at], marked, source[at + 1 :])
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
