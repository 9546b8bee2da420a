"""The two maps of a run: all its utterances, and one scenario's."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import streamlit as st

from raf_app.ui.components.address import address_select, in_address, set_in_address
from raf_app.ui.components.frames import scenario_html, scenario_name
from raf_app.ui.components.jobs import job_panel
from raf_app.ui.components.layout import empty_state, icon_html
from raf_app.ui.components.notices import doing
from raf_app.ui.components.text import h, note
from raf_app.ui.navigation import link_html
from raf_app.ui.views.map.picture import Look, choose_look, show_picture
from raf_core.audit import KINDS, Finding
from raf_core.data.notation import read_scenario
from raf_core.wording import plural
from raf_workspace.audit.evidence import out_of_fold_frames, out_of_fold_stamp
from raf_workspace.audit.review import open_review
from raf_workspace.data.domains import list_domains
from raf_workspace.data.scenarios import find_scenarios
from raf_workspace.maps.drawing import Scope, draw_if_quick, latest_map_job, layout_stamp, open_map, queue_map
from raf_workspace.maps.points import Map
from raf_workspace.runs.records import Run
from raf_workspace.storage.store import Store

_OFFERED = 1_500  # scenarios in the select box


def show_everything(store: Store, run: Run) -> None:
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        domains = list_domains(store)
        scope = Scope()
        if len(domains) > 1:
            scope = Scope(address_select("Domain", "domain", {name: name for name in domains}, "All domains", 150))
        look = choose_look(store, "gold", out_of_fold=False)
    _show(store, run, scope, look)


def show_scenario(store: Store, run: Run) -> None:
    finding = open_review(store).find(key) if (key := st.query_params.get("finding")) else None
    if finding:
        st.html(_banner(finding))
    elif key:
        note("That finding is not in the last audit.")
    wanted = finding.scenario if finding else st.query_params.get("scenario")
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        scenario = wanted if finding else _choose_scenario(store, wanted)
        look = choose_look(store, "predicted", out_of_fold=True, sides=finding.sides if finding else ())
    ids = tuple(str(example.id) for example in finding.examples) if finding else ()
    _show(store, run, Scope(scenario=scenario, also=ids), replace(look, names=False), ids)


def _choose_scenario(store: Store, wanted: str | None) -> str | None:
    sizes = {info.scenario: info.examples for info in find_scenarios(store, limit=_OFFERED).items if info.examples}
    # The largest is the default only on arrival: an edit must not swap the map for another scenario's.
    wanted = read_scenario(wanted).scenario if wanted else next(iter(sizes), None)
    if wanted is None:
        return None
    set_in_address("scenario", wanted)
    titles = {each: f"{scenario_name(each)} · {sizes.get(each, 0):,}" for each in [*sizes, wanted]}
    tied = in_address("scenario", None, titles)
    st.selectbox(
        "Scenario", list(titles), format_func=titles.__getitem__, label_visibility="collapsed", width=400, **tied
    )
    return wanted


def _banner(finding: Finding) -> str:
    back = link_html("Back to the finding", "audit", style="button", finding=finding.key)
    ringed = "Its example is ringed." if len(finding.examples) == 1 else "Its examples are listed below the map."
    scenario = scenario_html(finding.scenario) if finding.scenario else ""
    text = f"<span class='raf-line'><b>{h(KINDS[finding.kind])}</b>{scenario}</span><p>{h(finding.reason)} {ringed}</p>"
    return f'<div class="raf-banner">{icon_html("fact_check")}<div>{text}</div>{back}</div>'


def _show(store: Store, run: Run, scope: Scope, look: Look, ringed: Sequence[str] = ()) -> None:
    atlas, version = _open(store, run, scope, look.out_of_fold)
    if not atlas.total:
        advice = "A map shows annotated examples, and there are none here. Add some, or choose something else to map."
        empty_state("Nothing to map", advice, ("Go to Data", "data"), icon="scatter_plot")
        return
    job = latest_map_job(store, run, scope) if atlas.missing else None
    if atlas.missing and not (job and job.active) and (scope.scenario or scope.also or not atlas.points):
        with st.spinner("Laying out the map…"):
            draw_if_quick(store, run, scope)
        atlas, version = _open(store, run, scope, look.out_of_fold)
    if not atlas.points and (job is None or job.state == "done"):
        job = queue_map(store, run, scope)
    if atlas.missing:
        job_panel(store, job, "Drawing the map")
    if not atlas.points:
        return
    if atlas.missing and (job is None or job.state == "done"):
        with st.container(horizontal=True, vertical_alignment="center"):
            note(f"This map lacks {plural(atlas.missing, 'example')} that came or changed after it was drawn.")
            st.button("Update the map", icon=":material/refresh:", on_click=doing(queue_map, store, run, scope))
    show_picture(store, atlas, look, place=version[0], version=version, ringed=ringed)


def _open(store: Store, run: Run, scope: Scope, out_of_fold: bool) -> tuple[Map, tuple[str, int, int, int]]:
    """The map, and what tells it from any other."""
    version = (*layout_stamp(store, run, scope), store.revision(), out_of_fold_stamp(store) if out_of_fold else 0)
    return _kept(version, store, run, scope), version


@st.cache_resource(show_spinner="Opening the map…", max_entries=4)
def _kept(version: tuple[str, int, int, int], _store: Store, _run: Run, _scope: Scope) -> Map:
    return open_map(_store, _run, _scope, out_of_fold_frames(_store) if version[-1] else None)
