"""What an edit would do to held-out rows, shown before it is made. It never makes a page wait."""

from __future__ import annotations

from collections.abc import Sequence

import streamlit as st
from markupsafe import Markup

from raf_app.ui.components.frames import frame_html
from raf_app.ui.components.live import again_soon, reparsed_html
from raf_app.ui.components.text import for_page, tag_html
from raf_app.ui.markup import bold_html, div_html, muted_html, row_html, show_html
from raf_core.errors import RafError
from raf_core.wording import plural
from raf_workspace.live.effects import Reparsed
from raf_workspace.live.what_if import Description, Pending, Proposal, WhatIf
from raf_workspace.storage.store import Store

_SHOWN = 12


@st.fragment
def show_what_if(store: Store, proposal: Proposal, place: str, *, at_once: bool = True) -> None:
    """Unless ``at_once``, the work starts after a moment, so that passing over a proposal costs nothing."""
    if store.read_only:
        return
    key, asked = f"what-if-{place}", (store.folder, store.revision(), proposal)
    last, pending = st.session_state.get(key, (None, None))
    if last != asked and pending:
        pending.cancel()
    if last != asked or pending is None:
        pending = Pending.start(store, proposal) if at_once or last == asked else None
        st.session_state[key] = asked, pending
    if pending is None or not pending.future.done():
        show_html(div_html("raf-what-if busy", muted_html("Trying it on held-out rows…")))
        again_soon(key)
        return
    try:
        result = pending.future.result()
    except RafError as error:
        show_html(div_html("raf-what-if", muted_html(f"It could not be tried. {for_page(error)}")))
        return
    attracts = _attracted_html(result, proposal.label) if isinstance(proposal, Description) else ""
    show_html(div_html("raf-what-if", _outcome_html(result), attracts))


def _outcome_html(result: WhatIf) -> Markup:
    if not result.rows:
        return muted_html("There is no other row to try it on.")
    nearest = plural(len(result.rows), "held-out row")
    if not (changed := (*result.broken, *result.mended, *result.moved)):
        return bold_html("If applied: ") + muted_html(f"none of the {nearest} changes.")
    tags = tag_html(f"mends {len(result.mended):,}", "good" if result.mended else "") + " "
    tags += tag_html(f"breaks {len(result.broken):,}", "bad" if result.broken else "") + " "
    summary = bold_html("If applied: ") + tags + muted_html(f"of the {nearest}")
    rows = div_html("raf-rows", *(reparsed_html(row, "After") for row in changed[:_SHOWN]))
    return Markup("<details><summary>{}</summary>{}</details>").format(summary, rows)


def _attracted_html(result: WhatIf, label: str) -> Markup:
    groups: Sequence[tuple[str, str, Sequence[Reparsed]]] = (
        ("attracts", "primary", result.attracted(label)),
        ("loses", "warn", result.lost(label)),
        ("keeps", "", result.kept(label)),
    )
    counts = Markup(" ").join(tag_html(f"{name} {len(rows):,}", tone if rows else "") for name, tone, rows in groups)
    listed = [
        row_html(frame_html(row.example.text, row.after), div_html("side", tag_html(name, tone)))
        for name, tone, rows in groups
        for row in rows
    ]
    return div_html("raf-line", bold_html("Utterances:"), counts) + (
        (listed and div_html("raf-rows", *listed[:_SHOWN])) or ""
    )
