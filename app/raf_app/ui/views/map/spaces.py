"""The three maps: all utterances, one scenario's or finding's, and the slots' words."""

from __future__ import annotations

from collections.abc import Sequence

import streamlit as st
from markupsafe import Markup

from raf_app.ui.charts.colouring import COLOURINGS, SPAN_COLOURINGS
from raf_app.ui.components.address import address_choice, set_in_address
from raf_app.ui.components.choices import domain_filter
from raf_app.ui.components.frames import scenario_html, scenario_name
from raf_app.ui.components.jobs import background_job, job_panel
from raf_app.ui.components.layout import banner_html, empty_state
from raf_app.ui.components.live import rerun_when_fitted
from raf_app.ui.components.notices import doing
from raf_app.ui.components.predictions import cache_key, refresh_predictions
from raf_app.ui.components.text import note
from raf_app.ui.markup import show_html
from raf_app.ui.navigation import link_html
from raf_app.ui.views.map.picture import Look, choose_look, show_picture
from raf_core.audit.findings import KINDS, Finding
from raf_core.data.notation import read_scenario
from raf_core.wording import plural
from raf_workspace.audit.review import open_review
from raf_workspace.data.scenarios import find_scenarios
from raf_workspace.evaluation.refreshing import Backlog
from raf_workspace.jobs.queue import Job
from raf_workspace.live.parser import live_inputs, live_now
from raf_workspace.maps.drawing import draw_map, is_quick, latest_map_job, layout_stamp, open_map, queue_map
from raf_workspace.maps.points import Map
from raf_workspace.maps.scopes import Scope, finding_scope
from raf_workspace.runs.records import Run, active_run
from raf_workspace.storage.store import Store

_OFFERED = 1_500  # scenarios in the select box


def show_everything(store: Store, run: Run | None) -> None:
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        # Without trained weights, the vectors separate intents but hardly the scenarios of one intent.
        is_trained = (weights := run or active_run(store)) and weights.recipe.needs_rows
        scope, look = Scope(domain_filter(store)), choose_look(store, COLOURINGS, "gold" if is_trained else "intent")
    _show(store, run, scope, look)


def show_slots(store: Store) -> None:
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        scope = Scope(domain_filter(store), spans=True)
        look = choose_look(store, SPAN_COLOURINGS, "slot", markers=False)
    _show(store, None, scope, look)


def show_scenario(store: Store, run: Run | None) -> None:
    finding = open_review(store).find(key) if (key := st.query_params.get("finding")) else None
    if finding:
        show_html(_banner(finding))
    elif key:
        note("That finding is not in the last audit.")
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        scope = finding_scope(finding) if finding else Scope(scenarios=_choose_scenario(store))
        sides = finding.sides if finding else ()
        colouring = "side" if sides else "gold" if finding else "predicted"
        look = choose_look(store, COLOURINGS, colouring, sides=sides)
    _show(store, run, scope, look, scope.also)


def _choose_scenario(store: Store) -> tuple[str, ...]:
    sizes = {info.scenario: info.examples for info in find_scenarios(store, limit=_OFFERED).items}
    # The largest is the default only on arrival: an edit must not swap the map for another scenario's.
    wanted = read_scenario(
        st.query_params.get("scenario") or next(iter(sizes or live_inputs(store).bank.scenarios))
    ).scenario
    set_in_address("scenario", wanted)
    titles = {each: f"{scenario_name(each)} · {sizes.get(each, 0):,}" for each in [*sizes, wanted]}
    address_choice("Scenario", "scenario", titles, None, label_visibility="collapsed", width=400)
    return (wanted,)


def _banner(finding: Finding) -> Markup:
    back = link_html("Back to the finding", "audit", style="button", finding=finding.key)
    ringed = "Its example is ringed." if len(finding.examples) == 1 else "Its examples are listed beside the map."
    scenario = scenario_html(finding.scenario) if finding.scenario else ""
    title = Markup("<span class='raf-line'>{}{}</span>").format(KINDS[finding.kind], scenario)
    return banner_html("fact_check", title, f"{finding.reason} {ringed}", back)


def _show(store: Store, run: Run | None, scope: Scope, look: Look, ringed: Sequence[str] = ()) -> None:
    job, stamp, backlog = latest_map_job(store, run, scope), layout_stamp(store, run, scope), Backlog()
    with st.container():
        if stamp[1] and not (job and job.active):  # A first map's job parses its examples too.
            # A run has seen its train rows, so its map shows the live parser's held-out predictions for those.
            backlog = refresh_predictions(store, None, "train" if run else None)
        atlas, predicted = _open((stamp, cache_key(store, None, backlog)), store, run, scope)
        if (atlas.missing or atlas.outdated) and (job is None or job.state == "done"):
            job = _draw(store, run, scope, atlas)
            _rerun_if_drawn(store, run, scope, stamp)
        if job and job.active and atlas.points:
            background_job(store, job, "Updating the map")
        else:
            job_panel(store, job, "Drawing the map", detail=lambda _: _rerun_if_drawn(store, run, scope, stamp))
    if not atlas.points and not atlas.missing:
        what = "the words of slots" if scope.spans else "utterances"
        advice = f"This map shows {what}, and there are none here. Add some, or choose something else to map."
        empty_state("Nothing to map", advice, ("Go to Data", "data"), icon="scatter_plot")
    if not atlas.points:
        return
    unparsed = sum(not point.judged and point.example.split != "train" for point in atlas.points) if run else 0
    with st.container():
        if (atlas.missing or unparsed) and (job is None or job.state == "done"):
            lacking = plural(atlas.missing, "point") if atlas.missing else plural(unparsed, "prediction")
            with st.container(horizontal=True, vertical_alignment="center"):
                note(f"This map lacks {lacking}, since examples came or changed after it was drawn.")
                st.button("Update the map", icon=":material/refresh:", on_click=doing(queue_map, store, run, scope))
    again = doing(queue_map, store, run, scope, True)
    # This changes only when the picture does, since drawing it again loses the zoom.
    version = (stamp, store.revision(), predicted)
    show_picture(store, run, atlas, look, place=stamp[0], version=version, ringed=ringed, lay_out_again=again)


def _draw(store: Store, run: Run | None, scope: Scope, atlas: Map) -> Job | None:
    """Draw a small map here. A large one takes a job, which starts unasked unless it only lacks some points."""
    if not is_quick(store, run, scope, atlas.missing + atlas.outdated * len(atlas.points)):
        return queue_map(store, run, scope) if atlas.outdated or not atlas.points else None
    if run is None and live_now(store).behind:
        rerun_when_fitted(store, "map", "Drawing the map")
        return None
    with st.spinner("Laying out the map…"):
        draw_map(store, run, scope)
    return None


def _rerun_if_drawn(store: Store, run: Run | None, scope: Scope, stamp: tuple[str, int]) -> None:
    """Show a map as soon as it is laid out, even if its job goes on to parse the examples."""
    if layout_stamp(store, run, scope) != stamp:
        st.rerun()


@st.cache_resource(show_spinner="Opening the map…", max_entries=4)
def _open(version: object, _store: Store, _run: Run | None, _scope: Scope) -> tuple[Map, int]:
    atlas = open_map(_store, _run, _scope)
    return atlas, hash(tuple(point.predicted for point in atlas.points))
