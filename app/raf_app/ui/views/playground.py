"""Playground: type an utterance, and see what the active run makes of it."""

from __future__ import annotations

import streamlit as st

from raf_app.ui.components.address import in_address
from raf_app.ui.components.choices import choose_domain, known_labels
from raf_app.ui.components.editor import Action, edit_example
from raf_app.ui.components.frames import frame_html, scenario_html
from raf_app.ui.components.jobs import job_panel
from raf_app.ui.components.layout import empty_state, header, meter_html, section, showing_errors, table_html
from raf_app.ui.components.notices import confirm
from raf_app.ui.components.text import h, note, tag_html
from raf_app.ui.navigation import link_html
from raf_core.data.examples import make_example
from raf_core.data.notation import read_scenario, write_frame
from raf_core.inference.predictions import Parse
from raf_workspace.data.edits import add_example
from raf_workspace.data.examples import ExampleFilter, count_examples, find_examples
from raf_workspace.data.scenarios import add_scenarios, find_scenarios
from raf_workspace.jobs.queue import latest_job
from raf_workspace.runs.parsing import open_parser
from raf_workspace.runs.records import Run, active_run
from raf_workspace.storage.history import get_change
from raf_workspace.storage.store import Store

_SAVING = "playground-saving"
_RUNNERS_UP = 5


def show(store: Store) -> None:
    header("Playground", "The active run's weights, with today's scenarios and descriptions.")
    run = active_run(store)
    if run is None:
        job_panel(store, latest_job(store, "train"), "Training")
        advice = "Train a parser, then come back to try it on anything that you can think of."
        empty_state("No parser to try yet", advice, ("Go to Train", "train"), icon="science")
        return
    with st.container(key="raf-utterance"):
        text = st.text_input(
            "Utterance",
            placeholder="Type an utterance and press Enter",
            icon=":material/chat:",
            label_visibility="collapsed",
            autocomplete="off",
            **in_address("text", ""),
        )
    tried = read_scenario(st.query_params["scenario"]).scenario if st.query_params.get("scenario") else None
    if not run.recipe.retrieves:
        note(
            "This run is a span-pointer model, which has no bank: it writes frames label by label, "
            "so new scenarios and descriptions do not change what it parses."
        )
    if not text or not text.strip():
        _trial(tried, None)
        _starters(store, tried)
        return
    with st.spinner("Parsing… The first utterance also loads the model."):
        parse = open_parser(store).parse(text)
    _trial(tried, parse)
    _answer(store, run, parse)
    if st.session_state.get(_SAVING) == text:
        _save(store, parse)
    _runners_up(run, parse)


def _starters(store: Store, tried: str | None) -> None:
    for split in ("eval", "train"):
        wanted = ExampleFilter(split=split, scenario=tried, labelled=True)
        if total := count_examples(store, wanted):
            offsets = sorted({total * step // 6 for step in range(6)})
            rows = [row for offset in offsets for row in find_examples(store, wanted, offset=offset, limit=1).items]
            links = [
                link_html(f"<bdi>{h(row.text)}</bdi>", "playground", style="starter", text=row.text, scenario=tried)
                for row in rows
            ]
            note("Or start from one of your examples:")
            st.html(f'<div class="raf-buttons">{"".join(links)}</div>')
            return


def _trial(tried: str | None, parse: Parse | None) -> None:
    """How the scenario that the user came to try has fared."""
    if tried is None:
        return
    ranked = [candidate.scenario for candidate in parse.candidates] if parse else []
    if parse is None:
        verdict = '<span class="raf-muted">Type something that should mean this.</span>'
    elif parse.scenario == tried:
        verdict = tag_html("chosen", "good")
    else:
        place = f"came in place {ranked.index(tried) + 1}" if tried in ranked else "not among the best readings"
        advice = "Sharpen its labels' descriptions and example values, or save this as an example and train."
        verdict = f'{tag_html(place, "warn")}<span class="raf-muted">{advice}</span>'
    st.html(
        f'<div class="raf-line">Trying {link_html(scenario_html(tried), "scenario", scenario=tried)}{verdict}</div>'
    )


def _answer(store: Store, run: Run, parse: Parse) -> None:
    with st.container(border=True, key="raf-answer"):
        st.html(frame_html(parse.text, parse.frame, large=True))
        if parse.frame:
            facts = f'<span class="raf-muted">Confidence</span>{meter_html(parse.confidence, "auto")}'
            if parse.is_new:
                facts += tag_html("new scenario", "primary")
                facts += '<span class="raf-muted">No scenario of yours has this shape; the parser composed it.</span>'
        else:
            why = "It is too unlike the train examples." if parse.candidates else "It found no well-formed frame."
            facts = f'{tag_html("no frame", "warn")}<span class="raf-muted">The parser abstains. {why}</span>'
        with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
            st.html(f'<div class="raf-line">{facts}</div>')
            if parse.frame:
                with st.popover("Brackets and JSON", type="tertiary"):
                    st.code(write_frame(parse.frame, parse.text), language=None, wrap_lines=True)
                    st.json(parse.to_dict())
            add = parse.is_new and run.recipe.retrieves and st.button("Add this scenario", icon=":material/add:")
            if st.button("Save as an example", icon=":material/bookmark_add:"):
                st.session_state[_SAVING] = parse.text
        if add and parse.scenario:
            with showing_errors():
                confirm(add_scenarios(store, [parse.scenario], _likely_domain(store, parse) or "default"))
                st.rerun()


def _likely_domain(store: Store, parse: Parse) -> str | None:
    """The domain of the commonest scenario that has the best reading's intent."""
    if not parse.candidates:
        return None
    commonest = find_scenarios(store, label=parse.candidates[0].frame.label, limit=1).items
    return next((domain for info in commonest for domain in info.domains), None)


def _save(store: Store, parse: Parse) -> None:
    with st.container(border=True, key="raf-editing"):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.html("<b>Check the frame, and correct it if need be</b>")
            domain = choose_domain(store, f"playground-domain-{parse.text}", _likely_domain(store, parse))
        edited = edit_example(
            f"playground-{parse.text}",
            parse.text,
            parse.frame,
            labels=known_labels(store),
            actions=[Action("Cancel", lambda: st.session_state.pop(_SAVING, None))],
        )
        if edited:
            with showing_errors():
                added = add_example(store, make_example(edited.text, edited.frame, domain=domain))
                confirm(get_change(store, str(added.version)))
                del st.session_state[_SAVING]
                st.rerun()


def _runners_up(run: Run, parse: Parse) -> None:
    if len(parse.candidates) <= (1 if parse.frame else 0):
        return
    section(
        "The answer and its runners-up" if parse.frame else "The closest readings",
        "Share is a reading's probability among those that were tried; score is its log score.",
    )
    rows = []
    for candidate in parse.candidates[: _RUNNERS_UP + 1]:
        chips = scenario_html(candidate.frame)
        if candidate.is_new:
            chips += " " + tag_html("new", "primary")
        elif run.recipe.retrieves:
            chips = link_html(chips, "scenario", scenario=candidate.scenario)
        reading = frame_html(parse.text, candidate.frame, intent=False)
        rows.append([chips, reading, meter_html(candidate.probability), f"{candidate.score:.2f}"])
    st.html(table_html(["Scenario", "Reading", ">Share", ">Score"], rows))
