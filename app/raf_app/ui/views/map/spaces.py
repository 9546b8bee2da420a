"""The three maps: all utterances, one scenario's or finding's, and the slots' words."""

from __future__ import annotations

from collections.abc import Sequence

import streamlit as st
from markupsafe import Markup

from raf_app.ui.charts.colouring import COLOURINGS, SPAN_COLOURINGS
from raf_app.ui.components.address import address_select, in_address, set_in_address
from raf_app.ui.components.frames import scenario_html, scenario_name
from raf_app.ui.components.guesses import current_guesses
from raf_app.ui.components.jobs import job_panel
from raf_app.ui.components.layout import empty_state, icon_html
from raf_app.ui.components.notices import doing
from raf_app.ui.components.text import note
from raf_app.ui.markup import show_html
from raf_app.ui.navigation import link_html
from raf_app.ui.views.map.picture import Look, choose_look, show_picture
from raf_core.audit import KINDS, Finding
from raf_core.data.notation import read_scenario
from raf_core.wording import plural
from raf_workspace.audit.held_out import Guesses
from raf_workspace.audit.review import open_review
from raf_workspace.data.domains import list_domains
from raf_workspace.data.scenarios import find_scenarios
from raf_workspace.maps.drawing import draw_map, is_quick, latest_map_job, layout_stamp, open_map, queue_map
from raf_workspace.maps.points import Map
from raf_workspace.maps.scopes import Scope, finding_scope
from raf_workspace.runs.records import Run
from raf_workspace.storage.store import Store

_OFFERED = 1_500  # scenarios in the select box


def show_everything(store: Store, run: Run | None) -> None:
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        # The live parser's vectors are the encoder's own, which part intents but hardly an intent's scenarios.
        scope, look = Scope(_choose_domain(store)), choose_look(store, COLOURINGS, "gold" if run else "intent")
    _show(store, run, scope, look)


def show_slots(store: Store) -> None:
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        scope, look = (
            Scope(_choose_domain(store), spans=True),
            choose_look(store, SPAN_COLOURINGS, "slot", markers=False),
        )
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


def _choose_domain(store: Store) -> str | None:
    domains = {name: name for name in list_domains(store)}
    return address_select("Domain", "domain", domains, "All domains", 150) if len(domains) > 1 else None


def _choose_scenario(store: Store) -> tuple[str, ...]:
    sizes = {info.scenario: info.examples for info in find_scenarios(store, limit=_OFFERED).items}
    # The largest is the default only on arrival: an edit must not swap the map for another scenario's.
    wanted = read_scenario(st.query_params.get("scenario") or next(iter(sizes))).scenario
    set_in_address("scenario", wanted)
    titles = {each: f"{scenario_name(each)} · {sizes.get(each, 0):,}" for each in [*sizes, wanted]}
    tied = in_address("scenario", None, titles)
    st.selectbox(
        "Scenario", list(titles), format_func=titles.__getitem__, label_visibility="collapsed", width=400, **tied
    )
    return (wanted,)


def _banner(finding: Finding) -> Markup:
    back = link_html("Back to the finding", "audit", style="button", finding=finding.key)
    ringed = "Its example is ringed." if len(finding.examples) == 1 else "Its examples are listed below the map."
    scenario = scenario_html(finding.scenario) if finding.scenario else ""
    text = Markup("<span class='raf-line'><b>{}</b>{}</span><p>{} {}</p>").format(
        KINDS[finding.kind], scenario, finding.reason, ringed
    )
    return Markup('<div class="raf-banner">{}<div>{}</div>{}</div>').format(icon_html("fact_check"), text, back)


def _show(store: Store, run: Run | None, scope: Scope, look: Look, ringed: Sequence[str] = ()) -> None:
    guesses = current_guesses(store)
    if guesses is None and run is None:
        return
    guesses = guesses or Guesses()
    atlas, version = _open(store, run, scope, guesses)
    if not atlas.points and not atlas.missing:
        what = "the words of slots" if scope.spans else "utterances"
        advice = f"This map shows {what}, and there are none here. Add some, or choose something else to map."
        empty_state("Nothing to map", advice, ("Go to Data", "data"), icon="scatter_plot")
        return
    job = latest_map_job(store, run, scope)
    if atlas.missing and (job is None or job.state == "done"):
        if is_quick(store, run, scope, atlas.missing):
            with st.spinner("Laying out the map…"):
                draw_map(store, run, scope)
            atlas, version = _open(store, run, scope, guesses)
        elif not atlas.points:
            job = queue_map(store, run, scope)
    job_panel(store, job, "Drawing the map")
    if not atlas.points:
        return
    if atlas.missing and (job is None or job.state == "done"):
        with st.container(horizontal=True, vertical_alignment="center"):
            note(f"This map lacks {plural(atlas.missing, 'point')} that came or changed after it was drawn.")
            st.button("Update the map", icon=":material/refresh:", on_click=doing(queue_map, store, run, scope))
    again = doing(queue_map, store, run, scope, True)
    show_picture(store, atlas, look, place=version[0], version=version, ringed=ringed, lay_out_again=again)


def _open(store: Store, run: Run | None, scope: Scope, guesses: Guesses) -> tuple[Map, tuple[str, int, int, str]]:
    """The map, and what tells it from any other."""
    version = (*layout_stamp(store, run, scope), store.revision(), guesses.stamp)
    return _kept(version, store, run, scope, guesses), version


@st.cache_resource(show_spinner="Opening the map…", max_entries=4)
def _kept(version: object, _store: Store, _run: Run | None, _scope: Scope, _guesses: Guesses) -> Map:
    return open_map(_store, _run, _scope, _guesses)
