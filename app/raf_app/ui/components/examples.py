"""Lists of examples, a page at a time."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import streamlit as st

from raf_app.ui.components.clickable import Click, button_html, clickable
from raf_app.ui.components.frames import frame_html
from raf_app.ui.components.text import h, tag_html
from raf_core.data.examples import Example

PAGE_SIZE = 20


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
    ``tags`` gives HTML to stand beside a row's split, and ``detail`` HTML to go under its utterance.
    """
    rows = [bulk_bar(bulk)] if bulk else []
    for example in examples:
        box = f'<input type="checkbox" data-pick="{h(example.id)}" aria-label="Select this example">' if bulk else ""
        more = detail(example) if detail else ""
        repeats = tag_html(f"×{example.count:,}") if example.count > 1 else ""
        buttons = "".join(button_html(label, label, example.id, icon=icon) for label, icon in actions)
        rows.append(
            f'<div class="raf-row" data-id="{h(example.id)}">{box}<div class="main">'
            + frame_html(example.text, example.frame)
            + (f'<div class="detail">{more}</div>' if more else "")
            + f'</div><div class="side">{tags(example) if tags else ""}{repeats}{split_html(example.split)}'
            + f"<span>{buttons}</span></div></div>"
        )
    return clickable(f'<div class="raf-rows">{"".join(rows)}</div>', key)


def example_list(
    examples: Sequence[Example],
    key: str,
    *,
    size: int = PAGE_SIZE,
    actions: Sequence[tuple[str, str]] = (),
    bulk: Sequence[str] = (),
    tags: Callable[[Example], str] | None = None,
    detail: Callable[[Example], str] | None = None,
) -> Click | None:
    """``example_rows`` with a pager, for examples that are already in memory."""
    first = page_start(len(examples), key, size)
    click = example_rows(examples[first : first + size], key, actions=actions, bulk=bulk, tags=tags, detail=detail)
    pager(len(examples), key, size)
    return click


def split_html(split: str) -> str:
    return tag_html(split, {"eval": "primary", "test": "warn"}.get(split, ""))


def bulk_bar(labels: Sequence[str]) -> str:
    return (
        '<div class="raf-bulk"><label><input type="checkbox" data-pick-all aria-label="Select all on this page">'
        '<span class="none">Select all on this page</span>'
        '<span class="some"><span data-pick-count></span> selected</span></label>'
        f'<span class="some">{"".join(button_html(label, label) for label in labels)}</span></div>'
    )
