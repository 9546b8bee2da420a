"""Examples with what the parser predicts for them, as Errors and the Map list them."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import streamlit as st
from markupsafe import Markup

from raf_app.ui.components.clickable import Click
from raf_app.ui.components.correction import correction, start_correcting
from raf_app.ui.components.differences import other_html
from raf_app.ui.components.examples import example_rows, paged
from raf_app.ui.components.predictions import STALE, refresh_visible
from raf_app.ui.components.text import tag_html
from raf_app.ui.components.why import show_why
from raf_core.data.examples import Example
from raf_core.data.frames import same_frame
from raf_workspace.evaluation.predictions import evaluation_context, is_held_out, shown_predictions
from raf_workspace.runs.records import Run
from raf_workspace.storage.store import Store


def prediction_rows(
    store: Store,
    run: Run | None,
    examples: Sequence[Example],
    key: str,
    actions: Sequence[tuple[str, str]] = (),
    tags: Callable[[Example], str] = lambda _: "",
) -> Click | None:
    """Draw a page of examples, each with Edit and Why?. Returns a click on one of the other ``actions``.

    The live parser parses these rows first, so they may be newer than the figure or the map that led to them.
    """

    def detail(row: Example) -> Markup:
        predicted = one.prediction.frame if (one := stored[row.id]) else None
        given = row.frame or predicted
        if one is None or given is None or (row.frame and same_frame(row.text, given, predicted)):
            return Markup()
        return other_html("Predicted", row.text, given, predicted)

    def marks(row: Example) -> str:
        if (one := stored[row.id]) is None:
            return tags(row)
        declined = tag_html("declined", "warn") if context.declines(one.prediction) else ""
        confidence = tag_html(f"{one.prediction.confidence:.0%} confidence")
        return tags(row) + (STALE if one.stale and not run else "") + declined + confidence

    correction(store, key)
    with paged(examples, key) as page:
        if run is None:
            refresh_visible(store, page, key)
        stored = dict(zip((row.id for row in page), shown_predictions(store, run, page), strict=True))
        context, why = evaluation_context(store, run), [] if run else [("Why?", "help")]
        click = example_rows(page, key, actions=[("Edit", "edit"), *why, *actions], detail=detail, tags=marks)
    if click and click.action == "Edit":
        start_correcting(key, click.value)
        st.rerun()
    if click and click.action == "Why?":
        for row in (row for row in page if row.id == click.value):
            show_why(store, row.text, row.frame, held_out=is_held_out(row))
        return None
    return click
