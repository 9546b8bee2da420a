"""The examples that were picked out on a map, and one example's nearest neighbours."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

import streamlit as st

from raf_app.ui.components.correction import correction, start_correcting
from raf_app.ui.components.differences import other_html
from raf_app.ui.components.examples import example_list
from raf_app.ui.components.layout import section
from raf_app.ui.components.text import tag_html
from raf_app.ui.views.map.bulk import bulk_actions
from raf_core.data.examples import Example
from raf_core.wording import plural
from raf_workspace.maps.points import Map, Point
from raf_workspace.storage.derived import digest
from raf_workspace.storage.store import Store

_ACTIONS = [("Edit", "edit"), ("Nearest neighbours", "hub")]


@dataclass
class Selection:
    """It is kept here and not in the chart, which forgets it whenever a point changes colour.

    ``focus`` is the example whose neighbours are shown. ``cleared`` goes into the chart's key, to reset it.
    """

    place: str
    ids: list[str] = field(default_factory=list)
    focus: str | None = None
    cleared: int = 0

    def take(self, ids: Sequence[str], scenarios: Sequence[str], shown: Sequence[Point]) -> None:
        """Take a chart's selection. Scenario markers alone stand for their examples."""
        self.ids = list(ids) or [point.id for point in shown if point.example.gold.scenario in scenarios]
        self.focus = ids[0] if len(ids) == 1 else None

    def keep(self, shown: Collection[str]) -> None:
        """Let go of examples that are no longer in view, so that no action reaches what cannot be seen."""
        self.ids = [id for id in self.ids if id in shown]

    def clear(self) -> None:
        self.ids, self.focus = [], None
        self.cleared += 1


def selection_at(place: str) -> Selection:
    selection: Selection | None = st.session_state.get("map-selection")
    if selection is None or selection.place != place:
        selection = st.session_state["map-selection"] = Selection(place)
    return selection


def show_selection(store: Store, atlas: Map, selection: Selection) -> None:
    points, focus = atlas.points_of(selection.ids), atlas.points_of([selection.focus or ""])
    if focus and [point.id for point in points] != [focus[0].id]:
        _show_neighbours(store, atlas, focus[0], selection, alone=True)
        return
    show_points(store, points, selection, f"{plural(len(points), 'example')} selected")
    if focus:
        _show_neighbours(store, atlas, focus[0], selection, alone=False)


def show_points(store: Store, points: Sequence[Point], selection: Selection, title: str) -> None:
    """List the points, the wrongly predicted first, under the actions that change them all."""
    if not points:
        return
    points = sorted(points, key=lambda point: (point.outcome == "right", int(point.id)))
    wrong = sum(point.outcome != "right" for point in points)
    with st.container(horizontal=True, vertical_alignment="bottom", gap="xsmall"):
        section(title, f"{wrong:,} predicted wrong, listed first." if wrong and len(points) > 1 else "")
        bulk_actions(store, points)
        if selection.ids:
            st.button("Clear", icon=":material/deselect:", on_click=selection.clear)
    correction(store, "map")
    with st.container(key="raf-selected"):
        leave = [("Leave out", "close")] if len(points) > 1 else []
        key = f"map-list-{digest(points[0].id, title)}"
        _rows(points, selection, key, [*_ACTIONS, *leave])


def _show_neighbours(store: Store, atlas: Map, point: Point, selection: Selection, *, alone: bool) -> None:
    if alone:
        with st.container(horizontal=True, vertical_alignment="bottom"):
            section(f"Example {point.id}")
            st.button("Back", icon=":material/arrow_back:", on_click=setattr, args=(selection, "focus", None))
        correction(store, "map")
        _rows([point], selection, "map-focus", _ACTIONS[:1])
    nearest = atlas.nearest(point)
    if nearest:
        same = sum(other.example.gold.scenario == point.example.gold.scenario for other, _ in nearest)
        hint = (
            f"By cosine in the model's space, among this map's examples. {same} of {len(nearest)} share its scenario."
        )
        section("Nearest neighbours", hint)
        with st.container(key="raf-neighbours"):
            tags = {other.id: tag_html(f"{cosine:.2f}") for other, cosine in nearest}
            _rows([other for other, _ in nearest], selection, "map-neighbours", _ACTIONS, tags)


def _rows(
    points: Sequence[Point],
    selection: Selection,
    key: str,
    actions: Sequence[tuple[str, str]],
    tags: dict[str, str] | None = None,
) -> None:
    """Draw the rows and answer their buttons."""
    by_id = {point.id: point for point in points}

    def detail(example: Example) -> str:
        point = by_id[str(example.id)]
        name = "Predicted out of fold" if point.out_of_fold else "Predicted"
        return "" if point.outcome == "right" else other_html(name, example.text, example.gold, point.predicted)

    def tag(example: Example) -> str:
        return (tags or {}).get(str(example.id), "")

    click = example_list([point.example for point in points], key, actions=actions, detail=detail, tags=tag)
    if click is None:
        return
    if click.action == "Edit":
        start_correcting("map", click.value)
    elif click.action == "Leave out":
        selection.ids = [point.id for point in points if point.id != click.value]
        selection.cleared += 1
    else:
        selection.focus = click.value
    st.rerun()
