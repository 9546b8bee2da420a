"""Lists of examples, a page at a time."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

import streamlit as st
from markupsafe import Markup

from raf_app.ui.components.clickable import Click, button_html, clickable
from raf_app.ui.components.differences import pair_html
from raf_app.ui.components.frames import frame_html, label_name
from raf_app.ui.components.text import tag_html
from raf_app.ui.markup import div_html, row_html, show_html
from raf_core.data.examples import Example
from raf_core.data.frames import Frame
from raf_core.data.proposals import LABELLED_BY, WRITTEN_BY
from raf_core.wording import plural

PAGE_SIZE = 20
T = TypeVar("T")


def page_start(total: int, key: str, size: int = PAGE_SIZE) -> int:
    """The index of the first row on the current page. Put the filters in ``key``, so that new ones start at page 1."""
    last = max(1, -(-total // size))
    if st.session_state.get(f"{key}-page", 1) > last:
        st.session_state[f"{key}-page"] = last
    return int(st.session_state.get(f"{key}-page", 1) - 1) * size


def turn_to(index: int, key: str, size: int = PAGE_SIZE) -> None:
    """Open the page that has this row. For a callback."""
    st.session_state[f"{key}-page"] = index // size + 1


def pager(total: int, key: str, size: int = PAGE_SIZE) -> None:
    """The page buttons, to go under a list that began at ``page_start``. Draws nothing if one page holds it all."""
    if total > size:
        first = page_start(total, key, size)
        with st.container(horizontal=True, horizontal_alignment="distribute", vertical_alignment="center"):
            st.caption(f"{first + 1:,}–{min(first + size, total):,} of {total:,}", width="content")
            st.pagination(-(-total // size), key=f"{key}-page")


@contextmanager
def paged(items: Sequence[T], key: str, size: int = PAGE_SIZE) -> Iterator[Sequence[T]]:
    """The current page of a list in memory. The pager goes under what the block draws, so act on clicks after it."""
    first = page_start(len(items), key, size)
    yield items[first : first + size]
    pager(len(items), key, size)


def example_rows(
    examples: Sequence[Example],
    key: str,
    *,
    actions: Sequence[tuple[str, str]] = (),
    bulk: Sequence[str] = (),
    tags: Callable[[Example], str] | None = None,
    detail: Callable[[Example], str] | None = None,
) -> Click | None:
    """Draw all of these examples, and return what was clicked: the action's label, with the examples' ids.

    ``actions`` are each row's buttons, as (label, Material icon). ``bulk`` are buttons for the ticked rows.
    ``tags`` gives text or HTML to stand beside a row's split, and ``detail`` to go under its utterance.
    """
    rows = [bulk_bar(bulk)] if bulk else []
    for example in examples:
        box = Markup('<input type="checkbox" data-pick="{}" aria-label="Select this example">').format(example.id)
        more = detail(example) if detail else ""
        repeats = tag_html(f"×{example.count:,}") if example.count > 1 else ""
        buttons = Markup().join(button_html(label, label, example.id, icon=icon) for label, icon in actions)
        main = div_html("main", frame_html(example.text, example.frame), more and div_html("detail", more))
        marks = written_html(example) + (tags(example) if tags else "") + repeats + split_html(example.split)
        side = div_html("side", marks, Markup("<span>{}</span>").format(buttons))
        row = Markup('<div class="raf-row" data-id="{}">{}{}{}</div>')
        rows.append(row.format(example.id, box if bulk else "", main, side))
    return clickable(div_html("raf-rows", *rows), key)


def show_preview(changes: Sequence[tuple[Example, Frame | None]]) -> None:
    """Examples as a bulk edit would leave them, each under the frame that it has now, if that is given."""
    rows = []
    for row, now in changes:
        body = pair_html(row.text, now, row.frame, ("Now", "After")) if now else frame_html(row.text, row.frame)
        rows.append(row_html(body, split_html(row.split)))
    show_html(div_html("raf-rows raf-preview", *rows))


def warn_of_test_rows(count: int) -> None:
    if count:
        warning = f"This changes {plural(count, 'test row')}, so test scores before and after will not compare."
        st.warning(warning, icon=":material/warning:")


def split_html(split: str) -> Markup:
    return tag_html(split, {"eval": "primary", "test": "warn"}.get(split, ""))


def written_html(example: Example) -> Markup:
    """Marks for a text or a frame that a language model made, and for the context that it was said in."""
    meta, mark = example.meta or {}, Markup('<span title="{}">{}</span>')
    made = (("model-written", meta.get(WRITTEN_BY)), ("model-labelled", example.frame and meta.get(LABELLED_BY)))
    marks = [mark.format(f"By {model}", tag_html(name)) for name, model in made if model]
    if slots := ", ".join(map(label_name, example.expectation.slots)):
        marks.append(mark.format("The bot had asked for this", tag_html(f"asked for {slots}")))
    return Markup().join(marks)


def bulk_bar(labels: Sequence[str]) -> Markup:
    return Markup(
        '<div class="raf-bulk"><label><input type="checkbox" data-pick-all aria-label="Select all on this page">'
        '<span class="none">Select all on this page</span>'
        '<span class="some"><span data-pick-count></span> selected</span></label>'
        '<span class="some">{}</span></div>'
    ).format(Markup().join(button_html(label, label) for label in labels))
