"""Playground: type an utterance, and see what the parser makes of it."""

from __future__ import annotations

import streamlit as st

from raf_app.ui.components.address import address_choices, in_address, kept
from raf_app.ui.components.frames import label_name
from raf_app.ui.components.layout import header, section
from raf_app.ui.components.live import follow_training, lacks_parser, live_status
from raf_app.ui.components.predictions import named_run
from raf_app.ui.components.scenarios import scenario_link
from raf_app.ui.components.text import note, tag_html
from raf_app.ui.components.why import has_reasons, show_reasons
from raf_app.ui.markup import div_html, muted_html, show_html, typed_html
from raf_app.ui.navigation import link_html
from raf_app.ui.views.playground.answer import show_answer, show_runners_up
from raf_core.data.bank import Bank
from raf_core.data.examples import Example, check_text
from raf_core.data.expectations import Expectation
from raf_core.data.notation import read_scenario
from raf_core.parser import Parser
from raf_core.pipeline.predictions import Parse
from raf_core.recipes import find_recipe
from raf_workspace.data.examples import ExampleFilter, count_examples, find_examples
from raf_workspace.evaluation.predictions import evaluation_context, open_predictor
from raf_workspace.runs.records import Run
from raf_workspace.storage.store import Store


def show(store: Store) -> None:
    header("Playground", "Try anything. The live parser knows every save at once.")
    run = named_run(store, "playground", keep=("text", "scenario"))
    if run is None and lacks_parser(store, "Add a scenario first", "science"):
        return
    with st.container():
        live = None if run else live_status(store)
        if run is None:
            follow_training(store)
    with st.container(key="raf-utterance"):
        text = st.text_input(
            "Utterance",
            placeholder="Type an utterance and press Enter",
            icon=":material/chat:",
            label_visibility="collapsed",
            autocomplete="off",
            **in_address("text", ""),
        )
    expected = _context(evaluation_context(store, run).bank)
    tried = read_scenario(st.query_params["scenario"]).scenario if st.query_params.get("scenario") else None
    if not text or not text.strip():
        _trial(tried, None)
        _starters(store, tried)
    elif run:
        with st.spinner(f"Loading run {run.id}…"):
            parser = open_predictor(store, run).parser
        _show_parse(store, parser, run, text, tried, expected)
    elif live and live.parser:
        _show_parse(store, live.parser, None, text, tried, expected)


def _context(bank: Bank) -> Expectation:
    slots = {slot: label_name(slot) for own in bank.takes.values() for slot in sorted(own)}
    intents = {intent: label_name(intent) for intent in bank.takes}
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        st.caption("In a conversation", width="content")
        asked = address_choices("Asked for", "expect", slots, "Slots that the bot has just asked for")
        return Expectation.of(asked, address_choices("Open intents", "intent", intents, "Intents that are open"))


def _show_parse(
    store: Store, parser: Parser, run: Run | None, text: str, tried: str | None, expected: Expectation
) -> None:
    with st.spinner("Parsing…"):
        (prediction,) = parser.predict([Example(check_text(text), meta=expected.into(None))])
    parse, has_bank = parser.answer(prediction), find_recipe(parser.recipe).retrieves
    _trial(tried, parse)
    show_answer(store, parse, expected, run=run, has_bank=has_bank)
    if not has_bank:
        note("A span-pointer model has no bank, so new scenarios and descriptions count only once it is trained again.")
    if prediction.source == "model":
        show_runners_up(parse, parser.bank, has_bank=has_bank)
    if run is None and has_reasons(parser, prediction) and parse.candidates and not (prediction.requests or expected):
        section("Why", "What separates this parse from its runner-up.")
        show_reasons(parser.explain(text))


def _starters(store: Store, tried: str | None) -> None:
    for split in ("eval", "train"):
        wanted = ExampleFilter(split=split, scenario=tried, labelled=True)
        if total := count_examples(store, wanted):
            offsets = sorted({total * step // 6 for step in range(6)})
            rows = [row for offset in offsets for row in find_examples(store, wanted, offset=offset, limit=1).items]
            place = kept("scenario", "run")
            links = [
                link_html(typed_html(row.text), "playground", style="starter", text=row.text, **place) for row in rows
            ]
            note("Or start from one of your examples:")
            show_html(div_html("raf-buttons", *links))
            return


def _trial(tried: str | None, parse: Parse | None) -> None:
    """How the scenario that the user came to try has fared."""
    if tried is None:
        return
    ranked = [candidate.scenario for candidate in parse.candidates] if parse else []
    if parse is None:
        verdict = muted_html("Type something that should mean this.")
    elif parse.scenario == tried:
        verdict = tag_html("chosen", "good")
    else:
        place = f"came in place {ranked.index(tried) + 1}" if tried in ranked else "not among the best readings"
        advice = "Save this as an example, or give its labels clearer descriptions, values or phrasings."
        verdict = tag_html(place, "warn") + muted_html(advice)
    show_html(div_html("raf-line", "Trying ", scenario_link(tried), verdict))
