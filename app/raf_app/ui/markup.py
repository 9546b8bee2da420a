"""Building and drawing HTML. A ``Markup`` is HTML; any other string is text, and is escaped when it is put in one.

Combine pieces with ``Markup(...).format``, ``Markup.join`` or ``+``. An f-string or ``str.join`` gives text again.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Literal

import streamlit as st
from markupsafe import Markup, escape
from streamlit.delta_generator import DeltaGenerator


def show_html(
    html: Markup, place: DeltaGenerator | None = None, *, width: Literal["stretch", "content"] = "stretch"
) -> None:
    """Draw HTML in ``place``, or in the current container."""
    (place.html if place else st.html)(for_browser(html), width=width)


def for_browser(html: Markup) -> str:
    """The HTML with its line breaks as entities. Else Streamlit empties blank lines, and browsers read CR as LF."""
    return str(escape(html)).replace("\n", "&#10;").replace("\r", "&#13;")


def div_html(classes: str, *parts: str) -> Markup:
    return Markup('<div class="{}">{}</div>').format(classes, Markup().join(parts))


def row_html(main: str, *beside: str) -> Markup:
    """A row of a ``raf-rows`` list. ``main`` takes the width that the rest leaves."""
    return div_html("raf-row", div_html("main", main), *beside)


def named_html(parts: Mapping[str, str]) -> Markup:
    """Elements one above the other, each beside its name."""
    return div_html("raf-pair", *(Markup("<span>{}</span>{}").format(*part) for part in parts.items()))


def bold_html(text: str) -> Markup:
    return Markup("<b>{}</b>").format(text)


def muted_html(text: str) -> Markup:
    return Markup('<span class="raf-muted">{}</span>').format(text)


def typed_html(text: str) -> Markup:
    """Something that a user typed, in its own writing direction."""
    return Markup('<bdi class="raf-typed">{}</bdi>').format(text)
