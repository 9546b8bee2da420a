"""Why the live parser chose a frame: in the Playground, and in the dialog behind every “Why?”."""

from __future__ import annotations

from collections.abc import Sequence

import streamlit as st
from markupsafe import Markup

from raf_app.ui.components.differences import differs
from raf_app.ui.components.frames import frame_html, label_name
from raf_app.ui.components.layout import showing_errors
from raf_app.ui.components.predictions import HELD_OUT
from raf_app.ui.components.text import note
from raf_app.ui.markup import bold_html, div_html, muted_html, row_html, show_html, typed_html
from raf_app.ui.navigation import link_html
from raf_core.data.frames import Frame
from raf_core.model.ridge.reasons import Explanation, Reason, WordWeight
from raf_core.parser import Parser
from raf_core.pipeline.predictions import Parse, Prediction
from raf_core.pipeline.remarks import phrasing_lead
from raf_core.recipes import find_recipe
from raf_workspace.live.parser import live_parser
from raf_workspace.storage.store import Store


@st.dialog("Why this parse?", width="large")
def show_why(store: Store, text: str, gold: Frame | None = None, *, held_out: bool) -> None:
    """``held_out`` must be as it was for the prediction that the page shows, or the two may differ."""
    with showing_errors():
        with st.spinner("Asking the parser…"):
            parser = live_parser(store)
            explanation = parser.explain(text, gold=gold, held_out=held_out)
        prediction = explanation.prediction
        if held_out:
            note(HELD_OUT)
        if held_out or has_reasons(parser, prediction):
            show_reasons(explanation)
            return
        show_html(frame_html(text, prediction.frame, large=True))
        if prediction.source == "example":
            note("A train example has this very text, so the parser gives that example's frame.")
        elif prediction.phrasing:
            show_html(div_html("raf-line", phrasing_html(prediction)))
        else:
            note(f"This parse is a {parser.recipe} model's, which cannot say what speaks for it.")


def phrasing_html(parse: Parse | Prediction, requests: int = 1) -> Markup:
    """Which phrasing gave or suggested a frame, as a link to its intent's page."""
    intent = parse.candidates[0].frame.label
    link = link_html(typed_html(parse.phrasing or ""), "label", label=intent, view="phrasings")
    return muted_html(phrasing_lead(parse.source, requests)) + link


def has_reasons(parser: Parser, prediction: Prediction) -> bool:
    """Whether the ridge had a say in this prediction. Only its part of a score can be traced to train data."""
    return prediction.source == "model" and not find_recipe(parser.recipe).is_paper


def show_reasons(explanation: Explanation) -> None:
    text, best, rival = explanation.prediction.text, explanation.prediction.frame, explanation.runner_up
    if best is None or rival is None:
        show_html(frame_html(text, best, large=True))
        note("The parser tried no other frame.")
        return
    other = "the annotation" if explanation.is_gold else "the runner-up"
    strongest = max((reason.weight for reason in (*explanation.best, *explanation.against)), default=1.0)
    sides = (
        _side_html("for", "the parse", text, best, rival.frame, explanation.best, strongest),
        _side_html("against", other, text, rival.frame, best, explanation.against, strongest),
    )
    words = _words_html(text, explanation.words, other) if any(word.weight for word in explanation.words) else ""
    show_html(div_html("raf-why", words, *sides))
    note("A bar is how much of that frame's lead would go without the row. What speaks for both frames is left out.")


def _words_html(text: str, words: Sequence[WordWeight], other: str) -> Markup:
    parts, at, strongest = [], 0, max(abs(word.weight) for word in words)
    for word in words:
        mark = Markup('{}<span class="{}" style="--share:{:.0%}" title="{:+.2f}">{}</span>')
        side, share = "for" if word.weight > 0 else "against", 0.55 * (word.weight / strongest) ** 2
        parts.append(mark.format(text[at : word.start], side, share, word.weight, text[word.start : word.end]))
        at = word.end
    key = Markup('<p>Words that decide it: <b class="for">for the parse</b>, <b class="against">for {}</b></p>')
    return div_html("words", key.format(other), Markup("<bdi>{}{}</bdi>").format(Markup().join(parts), text[at:]))


def _side_html(
    side: str, name: str, text: str, frame: Frame, other: Frame, reasons: Sequence[Reason], strongest: float
) -> Markup:
    rows = []
    for reason in reasons:
        if reason.id:
            link = link_html(typed_html(reason.text), "data", edit=reason.id)
        else:
            link = link_html(typed_html(reason.text), "label", label=reason.label, view=f"{reason.kind}s")
        kind = "" if reason.kind == "example" else f"{reason.kind} of "
        bar = Markup('<i style="width:{:.0%}"></i>').format(reason.weight / strongest)
        beside = div_html("side", div_html("bar", bar), f"{reason.weight:.2f}")
        rows.append(row_html(link + div_html("detail", kind + label_name(reason.label)), beside))
    head = div_html("head", bold_html(f"For {name}"), frame_html(text, frame, marked=differs(text, frame, other)))
    return div_html(f"raf-rows {side}", head, *(rows or [row_html(muted_html("No train data favours it much."))]))
