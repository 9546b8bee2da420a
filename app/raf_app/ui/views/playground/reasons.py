"""What else the parser considered."""

from __future__ import annotations

from raf_app.ui.components.frames import frame_html, scenario_html
from raf_app.ui.components.layout import meter_html, section, table_html
from raf_app.ui.components.text import tag_html
from raf_app.ui.markup import show_html
from raf_app.ui.navigation import link_html
from raf_core.pipeline.predictions import Parse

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
