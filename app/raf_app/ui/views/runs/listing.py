"""The table of runs, with the live parser at its head."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import streamlit as st
from markupsafe import Markup

from raf_app.ui.components.clickable import Click, button_html, clickable
from raf_app.ui.components.layout import meter_html, table_html
from raf_app.ui.components.standing import pins_link_html
from raf_app.ui.components.text import ago, tag_html
from raf_app.ui.markup import bold_html
from raf_core.wording import plural
from raf_workspace.data.examples import count_examples
from raf_workspace.evaluation.scoring import LIVE, catching_up_job
from raf_workspace.runs.records import Run
from raf_workspace.runs.standing import PINNED, counted, standing
from raf_workspace.status import Status
from raf_workspace.storage.store import Store

_COLUMNS = ["Parser", "Trained", "Exact match today", "Must-pass examples", ">"]


def show_listing(store: Store, here: Status, runs: Sequence[Run]) -> Click | None:
    """The actions are ``activate``, ``score``, ``rename`` and ``delete``, each with a run's id."""
    st.html(Path(__file__).with_name("runs.css"))
    rows = [_live_row(store, here)] if here.intents else []
    with st.container(key="raf-runs"):
        return clickable(table_html(_COLUMNS, rows + [_row(store, run) for run in runs]), "runs")


def _row(store: Store, run: Run) -> list[str]:
    now = standing(store, run)
    buttons = button_html("Score", "score", run.id) if (now.unscored or now.unchecked_pins) and not run.imported else ""
    buttons += "" if run.active or run.imported else button_html("Activate", "activate", run.id)
    buttons += button_html("Rename", "rename", run.id, icon="edit")
    buttons += button_html("Delete", "delete", run.id, icon="delete")
    made = "imported predictions" if run.imported else f"{run.options.recipe}, {plural(run.train_rows, 'example')}"
    return [
        Markup("<b><bdi>{}</bdi></b> {}").format(run.title, tag_html("active", "good") if run.active else ""),
        Markup("{}<small>{}</small>").format(ago(run.created), made),
        _score(now.exact_match, now.caption),
        _pins(now.pins, now.broken_pins, now.unchecked_pins, run),
        buttons,
    ]


def _live_row(store: Store, here: Status) -> list[str]:
    job, pins = catching_up_job(store, None), count_examples(store, PINNED)
    head = [bold_html("Live parser"), Markup("always current<small>{}</small>").format(plural(here.train, "example"))]
    if job is None or job.state != "done":
        button = button_html("Score", "score", LIVE) if here.eval or pins else ""
        caption = "not scored since the last change" if here.eval else "no eval examples"
        return [*head, _score(None, caption), _pins(pins, (), pins, None), button]
    result = job.result
    caption = f"on {counted(result['examples'], result['n'], 'eval example')}" if result["n"] else "no eval examples"
    broken = tuple(pin["id"] for pin in result["broken_pins"])
    return [*head, _score(result["exact_match"], caption), _pins(pins, broken, 0, None), ""]


def _score(rate: float | None, caption: str) -> Markup:
    return Markup("{}<small>{}</small>").format("" if rate is None else meter_html(rate), caption)


def _pins(pins: int, broken: tuple[str, ...], unchecked: int, run: Run | None) -> Markup:
    if not pins:
        return Markup('<span class="raf-muted" title="Pin examples on the Data page">None pinned</span>')
    waiting = tag_html(f"{unchecked:,} not checked", "warn") if unchecked else ""
    if broken:
        return pins_link_html(tag_html(f"breaks {len(broken):,} of {pins:,}", "bad"), broken, run) + " " + waiting
    return Markup("{} {}").format(tag_html(f"passes {pins - unchecked:,}", "good") if unchecked < pins else "", waiting)
