"""Why the live parser chose a frame: in the Playground, and in the dialog behind every “Why?”."""

from __future__ import annotations

from collections.abc import Sequence

import streamlit as st
from markupsafe import Markup, escape

from raf_app.ui.components.frames import frame_html, scenario_html
from raf_app.ui.components.layout import section, showing_errors
from raf_app.ui.components.predictions import HELD_OUT
from raf_app.ui.components.text import note, tag_html
from raf_app.ui.markup import div_html, muted_html, row_html, show_html, typed_html
from raf_app.ui.navigation import link_html
from raf_core.model.ridge.reasons import Explanation, Reason
from raf_core.parser import Parser
from raf_core.pipeline.predictions import Candidate, Parse, Prediction
from raf_core.pipeline.remarks import PHRASED
from raf_core.recipes import find_recipe
from raf_workspace.live.parser import live_parser
from raf_workspace.storage.store import Store


@st.dialog("Why this parse?", width="large")
def show_why(store: Store, text: str, *, held_out: bool) -> None:
    """``held_out`` must be as it was for the prediction that the page shows, or the two may differ."""
    with showing_errors():
        with st.spinner("Asking the parser…"):
            parser = live_parser(store)
            explanation = parser.explain(text, held_out=held_out)
        prediction = explanation.prediction
        show_html(frame_html(text, prediction.frame, large=True))
        if held_out:
            note(HELD_OUT)
        if held_out or has_reasons(parser, prediction):
            show_reasons(explanation)
        elif prediction.source == "example":
            note("A train example has this very text, so the parser gives that example's frame.")
        elif prediction.source == "phrasing":
            show_html(div_html("raf-line", phrasing_html(prediction)))
        else:
            note(f"This parse is a {parser.recipe} model's, which cannot say what speaks for it.")


def phrasing_html(parse: Parse | Prediction) -> Markup:
    """Which phrasing gave or suggested a frame, as a link to its intent's page."""
    intent = parse.candidates[0].frame.label
    link = link_html(typed_html(parse.phrasing or ""), "label", label=intent, view="phrasings")
    return muted_html(escape(PHRASED[parse.source]).format(link))


def has_reasons(parser: Parser, prediction: Prediction) -> bool:
    """Whether the ridge had a say in this prediction. Only its part of a score can be traced to train data."""
    return prediction.source == "model" and not find_recipe(parser.recipe).is_paper


def show_reasons(explanation: Explanation) -> None:
    section("Why", "The train data that speaks most for each frame, and what it adds to the ridge regression's score.")
    sides = [
        (next(iter(explanation.prediction.candidates), None), explanation.best),
        (explanation.runner_up, explanation.against),
    ]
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
