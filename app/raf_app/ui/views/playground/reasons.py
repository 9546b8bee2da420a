"""What else the parser considered, and why it chose as it did."""

from __future__ import annotations

from collections.abc import Sequence

import streamlit as st
from markupsafe import Markup

from raf_app.ui.components.frames import frame_html, scenario_html
from raf_app.ui.components.layout import meter_html, section, table_html
from raf_app.ui.components.text import tag_html
from raf_app.ui.markup import div_html, row_html, show_html, typed_html
from raf_app.ui.navigation import link_html
from raf_core.pipeline.predictions import Candidate, Parse
from raf_core.model.ridge.reasons import Explanation, Reason

_RUNNERS_UP = 5


def show_runners_up(parse: Parse, *, has_bank: bool) -> None:
    if len(parse.candidates) <= (1 if parse.frame else 0):
        return
    answer = "The first request" if len(parse.frames) > 1 else "The answer"
    section(
        f"{answer} and its runners-up" if parse.frame else "The closest readings",
        "Share is a reading's probability among those that were tried; score is its log score.",
    )
    rows = []
    for candidate in parse.candidates[: _RUNNERS_UP + 1]:
        chips = scenario_html(candidate.frame)
        if candidate.is_new:
            chips += " " + tag_html("new", "primary")
        elif has_bank:
            chips = link_html(chips, "scenario", scenario=candidate.scenario)
        reading = frame_html(parse.text, candidate.frame, intent=False)
        rows.append([chips, reading, meter_html(candidate.probability), f"{candidate.score:.2f}"])
    show_html(table_html(["Scenario", "Reading", ">Share", ">Score"], rows))


def show_reasons(explanation: Explanation) -> None:
    section("Why", "What you taught that speaks most for each frame, and how much it adds to the score.")
    sides = [(explanation.prediction.candidates[0], explanation.best), (explanation.runner_up, explanation.against)]
    for column, (candidate, reasons) in zip(st.columns(2, gap="medium"), sides, strict=True):
        if candidate:
            show_html(_reasons_html(candidate, reasons), column)


def _reasons_html(candidate: Candidate, reasons: Sequence[Reason]) -> Markup:
    rows = []
    for reason in reasons:
        text = typed_html(reason.text)
        if reason.id:
            link = link_html(text, "data", edit=reason.id)
        else:
            link = link_html(text, "label", label=reason.label, view=f"{reason.kind}s")
        rows.append(row_html(link, div_html("side", tag_html(reason.kind), f"{reason.weight:+.2f}")))
    return div_html("raf-rows", div_html("raf-bulk", "For ", scenario_html(candidate.frame)), *rows)
