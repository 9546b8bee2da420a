"""The table of runs, with the live parser at its head."""

from __future__ import annotations

from collections.abc import Sequence

import streamlit as st
from markupsafe import Markup

from raf_app.ui.components.clickable import Click, button_html, clickable
from raf_app.ui.components.layout import meter_html, table_html
from raf_app.ui.components.predictions import pins_link_html, scored_on
from raf_app.ui.components.text import ago, duration, tag_html
from raf_app.ui.markup import bold_html
from raf_app.ui.navigation import link_html
from raf_core.wording import plural
from raf_workspace.evaluation.metrics import Metrics, current_metrics
from raf_workspace.runs.records import Run
from raf_workspace.status import Status
from raf_workspace.storage.store import Store

_COLUMNS = ["Parser", "Trained", "Exact match today", "Pinned examples", ">"]


def show_listing(store: Store, here: Status, runs: Sequence[Run], *, parsers: int) -> Click | None:
    """The actions are ``activate``, ``score``, ``rename`` and ``delete``, each with a run's id.

    ``parsers`` counts the runs, on any page, that could be active.
    """
    rows = [_live_row(store, here)] if here.intents else []
    with st.container(key="raf-runs"):
        return clickable(table_html(_COLUMNS, rows + [_row(store, run, parsers) for run in runs]), "runs")


def _row(store: Store, run: Run, parsers: int) -> list[str]:
    now = current_metrics(store, run)
    is_behind = (now.unscored or now.unchecked_pins or now.stale) and not run.imported
    buttons = button_html("Score", "score", run.id) if is_behind else ""
    buttons += "" if run.active or run.imported else button_html("Activate", "activate", run.id)
    buttons += button_html("Rename", "rename", run.id, icon="edit")
    stays = run.active and parsers > 1
    label = "To delete this run, activate another first" if stays else "Delete"
    buttons += button_html(label, "delete", run.id, icon="delete", disabled=stays)
    made = ["imported predictions"]
    if not run.imported:
        recipe = run.options.recipe + (f" from run {run.options.parent}" if run.options.parent else "")
        made = [
            f"{recipe}, in {duration(run.seconds)}",
            f"{plural(run.train_rows, 'example')}, {plural(run.scenarios, 'scenario')}",
        ]
    return [
        Markup("<b><bdi>{}</bdi></b> {}").format(run.title, tag_html("active", "good") if run.active else "")
        + _links(run),
        ago(run.created) + Markup().join(map(Markup("<small>{}</small>").format, made)),
        _score(now),
        _pins(now),
        buttons,
    ]


def _live_row(store: Store, here: Status) -> list[str]:
    now, run = current_metrics(store), here.active_run
    made = plural(here.train, "example") + (f" and run {run.id}'s weights" if run else "")
    trained = Markup("always current<small>{}</small>").format(made)
    return [bold_html("Live parser") + _links(None), trained, _score(now), _pins(now), ""]


def _links(run: Run | None) -> Markup:
    pages = {"Errors": "errors"} if run and run.imported else {"Try it": "playground", "Errors": "errors", "Map": "map"}
    links = Markup(" · ").join(link_html(title, page, run=run and run.id) for title, page in pages.items())
    return Markup("<small>{}</small>").format(links)


def _score(now: Metrics) -> Markup:
    return Markup("{}<small>{}</small>").format(meter_html(now.exact_match) if now.examples else "", scored_on(now))


def _pins(now: Metrics) -> Markup:
    pins, broken, unchecked = now.pins, now.broken_pins, now.unchecked_pins
    if not pins:
        return Markup('<span class="raf-muted" title="Pin examples on the Data page">None pinned</span>')
    waiting = tag_html(f"{unchecked:,} not checked", "warn") if unchecked else ""
    if broken:
        return pins_link_html(tag_html(f"breaks {len(broken):,} of {pins:,}", "bad"), now) + " " + waiting
    return Markup("{} {}").format(tag_html(f"passes {pins - unchecked:,}", "good") if unchecked < pins else "", waiting)
