"""The growth view: one set of utterances under models trained on more and more data."""

from __future__ import annotations

import streamlit as st

from raf_app.ui.charts.colouring import make_groups
from raf_app.ui.charts.growth import PANEL_HEIGHT, curve_figure, panel_figure
from raf_app.ui.components.choices import domain_filter
from raf_app.ui.components.jobs import job_panel
from raf_app.ui.components.layout import empty_state, section
from raf_app.ui.components.notices import doing
from raf_app.ui.components.text import note, percent
from raf_app.ui.markup import bold_html, div_html, muted_html, show_html
from raf_app.ui.views.map.legend import legend, picked_groups
from raf_core.wording import listed, plural
from raf_workspace.jobs.queue import find_job, submit
from raf_workspace.maps.growth import SHARES, Growth, open_growth
from raf_workspace.storage.history import edits_since
from raf_workspace.storage.store import Store

_CONFIG = {"displayModeBar": False}


def show_growth(store: Store) -> None:
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        domain = domain_filter(store)
        growth, job = open_growth(store, domain), find_job(store, "growth", {"domain": domain})
        edits, busy = edits_since(store, growth.revision) if growth else 0, bool(job and job.active)
        if growth is None or edits:
            label = "Measure again" if growth else "Measure growth"
            start = doing(submit, store, "growth", {"domain": domain})
            st.button(label, type="primary", icon=":material/trending_up:", disabled=busy, on_click=start)
        if edits:
            note(f"This was measured {plural(edits, 'edit')} ago.")
    job_panel(store, job, "Measuring growth")
    if growth:
        _show(growth)
    elif not busy:
        shares = ", ".join(f"{share:.0%}" for share in SHARES[:-1])
        advice = (
            f"Measure growth fits the live parser on {shares} and all of your train examples, and shows how its map "
            "and its scores change."
        )
        empty_state("Would more data help?", advice, icon="trending_up")


def _show(growth: Growth) -> None:
    groups = make_groups(growth.scenarios, "gold")
    drawn = [group for group in groups if group.key in picked_groups()] or groups
    steps = [growth.steps[at] for at in sorted({0, len(growth.steps) // 2, len(growth.steps) - 1})]
    columns = st.container(key="raf-panels").columns(len(steps), gap="xsmall")
    for index, (column, step) in enumerate(zip(columns, steps, strict=True)):
        with column, st.container(border=True, gap=None):
            size, score = f"With {plural(step.train_rows, 'example')}", percent(step.exact_match)
            show_html(div_html("raf-step", bold_html(size), muted_html(f"{score} parsed right")))
            st.plotly_chart(
                panel_figure(growth, step, drawn), key=f"growth-{index}", config=_CONFIG, height=PANEL_HEIGHT
            )
    held_out = min(growth.eval_rows, len(growth.texts))
    counts = {"eval row": held_out, "train row": len(growth.texts) - held_out}
    rows = listed([plural(count, noun) for noun, count in counts.items() if count])
    note(
        f"Each panel shows the same {rows}, which its parser was not trained on. Rows lie together where that parser "
        "finds them alike. The colours are their scenarios, and a cross is a wrong parse."
    )
    left, right = st.columns([3, 1.6], gap="medium")
    with left:
        section("Learning curve", _verdict(growth))
        st.plotly_chart(curve_figure(growth), key="growth-curve", config=_CONFIG, height=300)
    with right:
        section("Scenarios", "Click some to follow them through the panels.")
        legend(groups, style="across")


def _verdict(growth: Growth) -> str:
    before, last = growth.steps[-2:]
    gain = 100 * (last.exact_match - before.exact_match)
    caution = (
        f" With so few, one row is worth {100 / growth.eval_rows:.1f} points." if 0 < growth.eval_rows < 100 else ""
    )
    rows = plural(growth.eval_rows, "eval row") if growth.eval_rows else "held-out train rows"
    return (
        f"Going from {before.train_rows:,} to {last.train_rows:,} examples {'gained' if gain >= 0 else 'lost'} "
        f"{abs(gain):.1f} points of exact match, on {rows}.{caution}"
    )
