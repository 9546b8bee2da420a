"""A legend that stays readable with hundreds of entries: it scrolls, wraps, counts, and picks groups out."""

from __future__ import annotations

from collections.abc import Sequence

import streamlit as st
from markupsafe import Markup

from raf_app.ui.charts.colouring import Group
from raf_app.ui.components.address import set_in_address
from raf_app.ui.components.clickable import clickable
from raf_app.ui.markup import bold_html, div_html
from raf_app.ui.views.map.bulk import new_scenario
from raf_core.wording import plural
from raf_workspace.maps.points import Map
from raf_workspace.storage.store import Store

_LISTED, _LEADS = 300, 4


def picked_groups() -> frozenset[str]:
    """The keys of the entries that are switched on. With none, everything shows."""
    return frozenset(st.query_params.get_all("pick"))


def legend(groups: Sequence[Group], *, title: str = "", style: str = "") -> None:
    picked, entries = picked_groups(), []
    for group in groups[:_LISTED]:
        head, bracket, slots = group.name.partition(" (")
        name = bold_html(head) + (Markup(" <small>({}</small>").format(slots) if bracket else "")
        mark = Markup('<i class="{}" style="--c:{}"></i>').format(group.symbol, group.colour)
        entries.append(_entry(group.key, name, len(group.rows), mark, group.key in picked))
    if rest := groups[_LISTED:]:
        more = Markup("<p><span>{}; filter to list them</span><em>{:,}</em></p>")
        entries.append(more.format(plural(len(rest), "smaller group"), sum(len(group.rows) for group in rest)))
    if key := _choose(title, entries, style):
        set_in_address("pick", sorted((picked & {group.key for group in groups}) ^ {key}))
        st.rerun()


def show_leads(store: Store, atlas: Map) -> None:
    """What a map has to point out: slots that overlap, or traffic that no scenario covers."""
    if atlas.points[0].span:
        pairs = {
            f"{one.removeprefix('SL:')} and {two.removeprefix('SL:')}": (one, two, count)
            for one, two, count in atlas.overlaps[:_LEADS]
        }
        entries = [_entry(name, bold_html(name), pair[2]) for name, pair in pairs.items()]
        if (name := _choose("Slots that overlap · click to compare", entries, "leads")) in pairs:
            set_in_address("colour", None)
            set_in_address("pick", pairs[name][:2])
            st.rerun()
        return
    clusters = {one.name: one.points for one in [one for one in atlas.clusters.values() if one.uncovered][:_LEADS]}
    entries = [_entry(name, bold_html(name), len(points)) for name, points in clusters.items()]
    if (name := _choose("No scenario covers these · click to make one", entries, "leads")) in clusters:
        new_scenario(store, atlas, clusters[name])


def _choose(title: str, entries: Sequence[Markup], style: str) -> str:
    """Draw the entries, and return the key of one that was clicked, or the empty string."""
    heading = Markup("<p><span>{}</span></p>").format(title) if title else ""
    click = clickable(div_html(f"raf-legend {style}", heading, *entries), f"legend{style}") if entries else None
    return click.value if click else ""


def _entry(key: str, name: Markup, count: int, mark: str = "", picked: bool = False) -> Markup:
    return Markup(
        '<button type="button" data-action="pick" data-value="{}" aria-pressed="{}">'
        "{}<span>{}</span><em>{:,}</em></button>"
    ).format(key, str(picked).lower(), mark, name, count)
