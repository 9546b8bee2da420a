"""A map with its controls and legend, and under it the examples that were picked out."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import streamlit as st

from raf_app.ui.charts.colouring import COLOURINGS, Group, colour_keys, make_groups
from raf_app.ui.charts.maps import HEIGHT, map_figure, picked
from raf_app.ui.components.address import address_search, address_select, address_toggle, in_address
from raf_app.ui.components.choices import known_labels
from raf_app.ui.components.clickable import clicked_point
from raf_app.ui.components.text import note, percent
from raf_app.ui.views.map.legend import legend, picked_groups
from raf_app.ui.views.map.selection import Selection, selection_at, selection_bar, show_selection
from raf_core.audit import Side
from raf_core.data.examples import SPLITS
from raf_core.wording import plural
from raf_workspace.audit.evidence import out_of_fold_stamp
from raf_workspace.maps.points import Map, Point, filter_points
from raf_workspace.storage.store import Store

_CONFIG = {"displayModeBar": True, "displaylogo": False, "modeBarButtonsToRemove": ["toImage", "autoScale2d"]}
_MARKERS = 60


@dataclass(frozen=True)
class Look:
    """What the controls ask for. ``sides`` are a finding's, for the colouring ``side``."""

    colouring: str
    search: str
    split: str | None
    label: str | None
    wrong: bool
    markers: bool
    out_of_fold: bool
    sides: Sequence[Side] = ()
    names: bool = True


def choose_look(store: Store, colouring: str, *, out_of_fold: bool, sides: Sequence[Side] = ()) -> Look:
    """Draw the controls, with these defaults."""
    colourings = COLOURINGS | ({"side": "Side of the finding"} if sides else {})
    colouring = st.selectbox(
        "Colour by",
        list(colourings),
        format_func=lambda name: f"Colour: {colourings[name].lower()}",
        label_visibility="collapsed",
        width=235,
        **in_address("colour", colouring, colourings),
    )
    search = address_search("Search utterances")
    split = address_select("Split", "split", {name: name for name in SPLITS}, "All splits", 125)
    with st.popover("More", icon=":material/tune:"):
        label = address_select("Label", "label", {each: each for each in known_labels(store)}, "Any label", 280)
        wrong = address_toggle("Only wrong predictions", "wrong")
        markers = address_toggle("Scenario markers", "markers", True)
        audited = bool(out_of_fold_stamp(store))
        why = "A run has memorised its train rows, faults and all. The audit's models judge rows that they never saw."
        toggled = st.toggle(
            "Out-of-fold predictions for train rows",
            out_of_fold and audited,
            key=f"map-folds-{out_of_fold and audited}",
            disabled=not audited,
            help=why if audited else f"{why} Run an audit first.",
        )
    return Look(colouring, search, split, label, wrong, markers, toggled, sides)


def show_picture(store: Store, atlas: Map, look: Look, *, place: str, version: object, ringed: Sequence[str]) -> None:
    """``place`` names the map, and ``version`` changes with its content. ``ringed`` are a finding's examples."""
    splits = [look.split] if look.split else []
    points = filter_points(atlas.points, search=look.search, splits=splits, label=look.label, wrong=look.wrong)
    groups = make_groups(_keys(points, look), look.colouring, picked_groups())
    drawn = [group for group in groups if group.key in picked_groups()] or groups
    shown = [points[row] for row in sorted(row for group in drawn for row in group.rows)]
    selection = selection_at(place)
    if clicked := clicked_point():
        selection.click(clicked, shown)
    offered = shown if len(shown) < len(atlas.points) else atlas.points_of(ringed)
    selection_bar(store, selection, shown, offered)

    left, right = st.columns([3, 1.15], gap="small")
    with left, st.container(border=True, key="raf-map"):
        key = f"map-chart-{selection.cleared}"
        # A figure that differs at all is drawn afresh and loses its zoom, so it is rebuilt only when it must be.
        signature = (version, key, replace(look, sides=()), [group.key for group in drawn])
        if st.session_state.get("map-figure", [None])[0] != signature:
            st.session_state["map-figure"] = signature, _figure(atlas, points, drawn, look, ringed, selection)
        st.plotly_chart(
            st.session_state["map-figure"][1],
            key=key,
            config=_CONFIG,
            height=HEIGHT,
            on_select=lambda: _take(selection, st.session_state[key].selection, shown),
        )
    with right:
        legend(groups, title=f"{COLOURINGS.get(look.colouring, 'Side')} · click to pick out")
    note(_caption(atlas, shown, look))
    show_selection(store, atlas, selection, selection.among(shown) if selection.ids else offered)


def _take(selection: Selection, drawn: Mapping[str, Any], shown: Sequence[Point]) -> None:
    """A loop selects the points inside it and no others, even if it holds a scenario's marker."""
    ids, scenarios = picked(drawn)
    if scenarios and not (ids or drawn["lasso"] or drawn["box"]):
        selection.click(scenarios[0], shown)
    else:
        selection.take(ids)


def _keys(points: Sequence[Point], look: Look) -> list[str]:
    if look.colouring != "side":
        return colour_keys(points, look.colouring)
    titles = {example.id: side.title for side in look.sides for example in side.examples}
    return [titles.get(point.id, "Not in the finding") for point in points]


def _figure(
    atlas: Map,
    points: Sequence[Point],
    groups: Sequence[Group],
    look: Look,
    ringed: Sequence[str],
    selection: Selection,
) -> object:
    shown = {points[row].id for group in groups for row in group.rows}
    scenarios: list[str] = []
    if look.markers:
        by_gold = make_groups(colour_keys([point for point in points if point.id in shown], "gold"), "gold")
        scenarios = [group.key for group in by_gold][:_MARKERS]
        if len(shown) == atlas.total:
            scenarios += [each for each in atlas.unused if each in atlas.bank][:_MARKERS]
    return map_figure(
        points,
        groups,
        faded=[point for point in atlas.points if point.id not in shown],
        markers=atlas.markers(scenarios),
        ringed=shown & set(ringed) if len(ringed) * 2 < len(atlas.points) or len(ringed) == 1 else (),
        selected=set(selection.ids),
        names=look.names,
    )


def _caption(atlas: Map, shown: Sequence[Point], look: Look) -> str:
    if not shown:
        return "No example on this map meets the filters."
    size = plural(len(atlas.points), "example")
    if atlas.total > len(atlas.points) + atlas.missing:
        size = f"a sample of {len(atlas.points):,} of {atlas.total:,} examples (choose a domain to see more of it)"
    size = size if len(shown) == len(atlas.points) else f"{len(shown):,} of {size}"
    right = sum(point.outcome == "right" for point in shown) / len(shown)
    parts = [f"Showing {size}, {percent(right)} predicted right."]
    if any(point.out_of_fold for point in shown):
        parts.append("Train rows have the last audit's out-of-fold predictions.")
    elif any(point.example.split == "train" for point in shown):
        parts.append("The run has seen the train rows, which flatters it.")
    if not atlas.bank:
        parts.append("This run has no bank, so there are no scenario vectors to mark.")
    elif look.markers:
        parts.append("◇ marks a scenario's own vector.")
    return " ".join(parts)
