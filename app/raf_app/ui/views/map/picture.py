"""A map with its controls and legend, and beside it the examples that were picked out."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import streamlit as st
from markupsafe import Markup

from raf_app.ui.charts.colouring import ELSEWHERE, Group, colour_keys, make_groups
from raf_app.ui.charts.maps import CLUSTER, HEIGHT, map_figure, picked
from raf_app.ui.components.address import address_choice, address_search, address_select, address_toggle
from raf_app.ui.components.choices import known_labels
from raf_app.ui.components.clickable import clicked_point
from raf_app.ui.components.predictions import HELD_OUT_HTML
from raf_app.ui.components.text import note, percent
from raf_app.ui.views.map.bulk import new_scenario
from raf_app.ui.views.map.legend import legend, picked_groups, show_leads
from raf_app.ui.views.map.selection import Selection, noun_for, selection_at, selection_bar, show_selection
from raf_core.audit.findings import Side
from raf_core.data.examples import SPLITS
from raf_core.wording import plural
from raf_workspace.maps.points import Map, Point, filter_points
from raf_workspace.runs.records import Run
from raf_workspace.storage.derived import digest
from raf_workspace.storage.store import Store

_CONFIG = {"displayModeBar": True, "displaylogo": False, "modeBarButtonsToRemove": ["toImage", "autoScale2d"]}
_MARKERS = 60


@dataclass(frozen=True)
class Look:
    """What the controls ask for. ``sides`` are a finding's, for the colouring ``side``."""

    colouring: str
    legend_title: str
    search: str
    split: str | None
    label: str | None
    wrong: bool
    names: bool
    markers: bool
    sides: Sequence[Side] = ()


def choose_look(
    store: Store, colourings: Mapping[str, str], default: str, *, markers: bool = True, sides: Sequence[Side] = ()
) -> Look:
    """Draw the controls. ``markers`` says that the map has scenario markers to offer."""
    colourings = {**colourings, **({"side": "Side of the finding"} if sides else {})}
    titles = {name: f"Colour: {title.lower()}" for name, title in colourings.items()}
    colouring = address_choice("Colour by", "colour", titles, default, label_visibility="collapsed", width=235)
    search = address_search("Search utterances")
    split = address_select("Split", "split", {name: name for name in (*SPLITS, "unlabelled")}, "All splits", 135)
    with st.popover("More", icon=":material/tune:"):
        label = address_select("Label", "label", {each: each for each in known_labels(store)}, "Any label", 280)
        wrong = address_toggle("Only wrong predictions", "wrong")
        names = address_toggle("Names of clusters", "names", True)
        markers = markers and address_toggle("Scenario markers", "markers", True)
    return Look(colouring, colourings[colouring], search, split, label, wrong, names, markers, sides)


def show_picture(
    store: Store,
    run: Run | None,
    atlas: Map,
    look: Look,
    *,
    place: str,
    version: object,
    ringed: Sequence[str],
    lay_out_again: Callable[[], None],
) -> None:
    """``place`` names the map, and ``version`` changes with its content. ``ringed`` are a finding's examples."""
    points = filter_points(atlas.points, search=look.search, split=look.split, label=look.label, wrong=look.wrong)
    groups = make_groups(_keys(atlas, points, look), look.colouring)
    drawn = [group for group in groups if group.key in picked_groups()] or groups
    shown = [points[row] for row in sorted(row for group in drawn for row in group.rows)]
    selection = selection_at(place)
    if clicked := clicked_point():
        _click(store, atlas, selection, clicked, shown)
    offered = shown if len(shown) < len(atlas.points) else atlas.points_of(ringed)
    listed = selection.among(shown) if selection.ids else offered

    left, right = st.columns([4, 3], gap="small")
    with left, st.container(border=True, key="raf-map"):
        # A figure that differs at all is drawn afresh and loses its zoom, so it is rebuilt only when it must be.
        # Each has its own key: under the previous one's, Streamlit may report that the user has selected nothing.
        signature = (version, selection.cleared, replace(look, sides=()), [group.key for group in drawn])
        key = f"map-chart-{digest(repr(signature))}"
        if st.session_state.get("map-figure", [None])[0] != key:
            st.session_state["map-figure"] = key, _figure(atlas, points, drawn, look, ringed, selection.ids)
        st.plotly_chart(
            st.session_state["map-figure"][1],
            key=key,
            config=_CONFIG,
            height=HEIGHT,
            on_select=lambda: _take(selection, st.session_state[key].selection, shown),
        )
    with right, st.container(gap="xsmall", key="raf-beside"):
        selection_bar(store, atlas, selection, shown, offered)
        with st.container(gap="xsmall"):
            if not selection.ids:
                show_leads(store, atlas)
            legend(groups, title=f"{look.legend_title} · click to pick out", style="short" if listed else "")
        show_selection(store, run, atlas, selection, listed)
    with st.container(horizontal=True, vertical_alignment="center"):
        note(_caption(atlas, shown, look))
        if atlas.fitted_in:
            why = "Points that came later were fitted in, so that no other moved. A new layout may show them better."
            st.button("Lay out afresh", type="tertiary", icon=":material/refresh:", help=why, on_click=lay_out_again)


def _click(store: Store, atlas: Map, selection: Selection, key: str, shown: Sequence[Point]) -> None:
    """A cluster's name selects its points, or offers to make a scenario of them if none covers them."""
    if not key.startswith(CLUSTER):
        selection.click(key, shown)
    elif (cluster := atlas.clusters.get(int(key.removeprefix(CLUSTER)))) and cluster.uncovered:
        new_scenario(store, atlas, cluster.points)
    elif cluster:
        selection.replace([point.id for point in cluster.points])


def _take(selection: Selection, drawn: Mapping[str, Any], shown: Sequence[Point]) -> None:
    """A loop selects the points inside it and no others, even if it holds a scenario's marker."""
    ids, scenarios = picked(drawn)
    if scenarios and not (ids or drawn["lasso"] or drawn["box"]):
        selection.click(scenarios[0], shown)
    else:
        selection.take(ids)


def _keys(atlas: Map, points: Sequence[Point], look: Look) -> list[str]:
    if look.colouring != "side":
        return colour_keys(atlas, points, look.colouring)
    titles = {example.id: side.title for side in look.sides for example in side.examples}
    return [titles.get(point.id, ELSEWHERE) for point in points]


def _figure(
    atlas: Map, points: Sequence[Point], groups: Sequence[Group], look: Look, ringed: Sequence[str], ids: Sequence[str]
) -> object:
    shown = {points[row].id for group in groups for row in group.rows}
    scenarios: list[str] = []
    if look.markers:
        by_gold = make_groups([point.scenario for point in points if point.id in shown], "gold")
        scenarios = [group.key for group in by_gold][:_MARKERS]
        if len(shown) == len(atlas.points):
            scenarios += [each for each in atlas.unused if each in atlas.bank][:_MARKERS]
    return map_figure(
        points,
        groups,
        faded=[point for point in atlas.points if point.id not in shown],
        markers=atlas.markers(scenarios),
        ringed=shown & set(ringed) if look.colouring != "side" and len(ringed) * 2 <= len(atlas.points) + 1 else (),
        selected=set(ids),
        clusters=atlas.clusters if look.names else None,
    )


def _caption(atlas: Map, shown: Sequence[Point], look: Look) -> str:
    if not shown:
        return "Nothing on this map meets the filters."
    size = plural(len(atlas.points), noun_for(shown))
    if atlas.sampled_from:
        size += f", from a sample of {atlas.sampled_from:,} examples (choose a domain to see more of it)"
    size = size if len(shown) == len(atlas.points) else f"{len(shown):,} of {size}"
    judged = [point for point in shown if point.outcome != "unknown"]
    right = f", {percent(sum(not point.is_wrong for point in judged) / len(judged))} predicted right" if judged else ""
    parts = [f"Showing {size}{right}."]
    if any(point.example.split == "train" for point in judged):
        parts.append("Train rows show " + HELD_OUT_HTML + ".")
    if look.markers:
        parts.append("◇ marks a scenario." if atlas.bank else "This parser has no scenario vectors to mark.")
    return Markup(" ").join(parts)
