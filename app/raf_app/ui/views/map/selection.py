"""The examples that were selected on a map, and one example's nearest neighbours."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

import streamlit as st
from markupsafe import Markup

from raf_app.ui.components.frames import scenario_name
from raf_app.ui.components.layout import section
from raf_app.ui.components.prediction_rows import prediction_rows
from raf_app.ui.components.text import tag_html
from raf_app.ui.markup import bold_html, div_html, muted_html, show_html
from raf_app.ui.views.map.bulk import bulk_actions
from raf_core.data.examples import Example
from raf_core.wording import plural
from raf_workspace.maps.points import Map, Point
from raf_workspace.runs.records import Run
from raf_workspace.storage.derived import digest
from raf_workspace.storage.store import Store

_ACTIONS = [("Nearest neighbours", "hub")]


@dataclass
class Selection:
    """It is kept here and not in the chart, which forgets it whenever a point changes colour.

    Only the user changes ``ids``: one that an edit or a filter hides is left alone by actions, and comes back with
    its point. ``scenario`` is the marker that was clicked to select them. ``focus`` is the example whose neighbours
    are shown. ``cleared`` goes into the chart's key, to reset it.
    """

    place: str
    ids: list[str] = field(default_factory=list)
    scenario: str | None = None
    focus: str | None = None
    cleared: int = 0

    def take(self, ids: Sequence[str]) -> None:
        self.ids, self.scenario, self.focus = list(ids), None, ids[0] if len(ids) == 1 else None

    def click(self, key: str, shown: Sequence[Point]) -> None:
        """Take a point, or the examples of a scenario's marker."""
        if key.startswith("["):
            self.replace([point.id for point in shown if point.scenario == key])
            self.scenario = key
        else:
            self.take([key])

    def replace(self, ids: Sequence[str] = ()) -> None:
        """Select these, whatever was drawn on the chart."""
        self.ids, self.scenario, self.focus = list(ids), None, None
        self.cleared += 1

    def among(self, shown: Sequence[Point]) -> list[Point]:
        ids = set(self.ids)
        return [point for point in shown if point.id in ids]


def selection_at(place: str) -> Selection:
    selection: Selection | None = st.session_state.get("map-selection")
    if selection is None or selection.place != place:
        selection = st.session_state["map-selection"] = Selection(place)
    return selection


def noun_for(points: Sequence[Point]) -> str:
    return "span" if points and points[0].span else "example"


def selection_bar(
    store: Store, atlas: Map, selection: Selection, shown: Sequence[Point], offered: Sequence[Point]
) -> None:
    """The selection's size and actions. With nothing selected, a way to select the ``offered`` points."""
    points = selection.among(shown)
    hidden = len(selection.ids) - len(points)
    title, hint = "", "Draw round points to select them, or click one for its neighbours."
    if selection.ids:
        title = f"{plural(len(points), noun_for(shown))} selected"
        hint = f"by the marker of {scenario_name(selection.scenario)}" if selection.scenario else ""
        hint += f" {hidden:,} more that you selected {'is' if hidden == 1 else 'are'} not in view." if hidden else ""
    elif offered:
        title, hint = f"{plural(len(offered), noun_for(shown))} listed", ""
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall", key="raf-selection-bar"):
        show_html(div_html("raf-line", bold_html(title), muted_html(hint)))
        if selection.ids:
            st.button("Clear", icon=":material/deselect:", on_click=selection.replace)
        elif offered:
            ids = [point.id for point in offered]
            st.button(f"Select {len(ids):,}", icon=":material/select_all:", on_click=selection.replace, args=(ids,))
    with st.container(horizontal=True, gap="xxsmall", key="raf-verdicts"):
        if points:
            bulk_actions(store, atlas, points)


def show_selection(store: Store, run: Run | None, atlas: Map, selection: Selection, points: Sequence[Point]) -> None:
    """List the points, the wrongly predicted first, and the neighbours of the one in focus."""
    focus = atlas.points_of([selection.focus or ""])
    if focus and [point.id for point in points] != [focus[0].id]:
        with st.container(horizontal=True, vertical_alignment="bottom"):
            section(f"Example {focus[0].example.id}")
            st.button("Back", icon=":material/arrow_back:", on_click=setattr, args=(selection, "focus", None))
        _rows(store, run, focus, selection, "focus", [])
    elif points:
        points = sorted(points, key=lambda point: (not point.is_wrong, int(point.example.id or 0)))
        if len(points) > 1 and (wrong := sum(point.is_wrong for point in points)):
            st.caption(f"{wrong:,} predicted wrong, listed first.")
        leave = [("Leave out", "close")] if len(points) > 1 and selection.ids else []
        _rows(store, run, points, selection, "selected", [*_ACTIONS, *leave])
    if focus and (nearest := atlas.nearest(focus[0])):
        same = sum(other.scenario == focus[0].scenario for other, _ in nearest)
        hint = f"By cosine in the model's space, on this map. {same} of {len(nearest)} share its scenario."
        section("Nearest neighbours", hint)
        tags = {other.example.id: tag_html(f"{cosine:.2f}") for other, cosine in reversed(nearest)}
        _rows(store, run, [other for other, _ in nearest], selection, "neighbours", _ACTIONS, tags)


def _rows(
    store: Store,
    run: Run | None,
    points: Sequence[Point],
    selection: Selection,
    name: str,
    actions: Sequence[tuple[str, str]],
    tags: dict[str, Markup] | None = None,
) -> None:
    """Draw the rows and answer their buttons. An editor that is opened here stays with this very list."""
    own: dict[str | None, list[Point]] = defaultdict(list)
    for point in points:
        own[point.example.id].append(point)
    key = f"map-{name}-{digest(selection.place, sorted(point.id for point in points))}"

    def tag(example: Example) -> Markup:
        words = Markup().join(tag_html(point.words, "primary") for point in own[example.id] if point.span)
        return words + (tags or {}).get(str(example.id), "")

    with st.container(key=f"raf-{name}"):
        click = prediction_rows(store, run, [each[0].example for each in own.values()], key, actions, tag)
    if click is None:
        return
    clicked = [point.id for point in own[click.value]]
    if click.action == "Leave out":
        selection.replace([id for id in selection.ids if id not in clicked])
    elif clicked:
        selection.focus = clicked[0]
    st.rerun()
