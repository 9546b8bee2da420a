"""What a map has to point out: traffic that no scenario covers, and slots that overlap."""

from __future__ import annotations

import streamlit as st
from markupsafe import Markup

from raf_app.ui.components.address import set_in_address
from raf_app.ui.components.clickable import clickable
from raf_app.ui.views.map.bulk import new_scenario
from raf_workspace.maps.points import Map
from raf_workspace.storage.store import Store

_SHOWN = 4


def show_leads(store: Store, atlas: Map) -> None:
    if atlas.points[0].span:
        pairs = atlas.overlaps[:_SHOWN]
        names = [(f"{one.removeprefix('SL:')} and {two.removeprefix('SL:')}", n) for one, two, n in pairs]
        if (at := _choose("Slots that overlap · click to compare", names)) is not None:
            set_in_address("colour", None)
            set_in_address("pick", pairs[at][:2])
            st.rerun()
        return
    clusters = [cluster for cluster in atlas.clusters.values() if cluster.uncovered][:_SHOWN]
    names = [(cluster.name, len(cluster.points)) for cluster in clusters]
    if (at := _choose("No scenario covers these · click to make one", names)) is not None:
        new_scenario(store, atlas, clusters[at].points)


def _choose(title: str, entries: list[tuple[str, int]]) -> int | None:
    """Draw (name, count) entries, and return the place of one that was clicked."""
    if not entries:
        return None
    buttons = Markup().join(
        Markup(
            '<button type="button" data-action="lead" data-value="{}"><span><b>{}</b></span><em>{:,}</em></button>'
        ).format(name, name, count)
        for name, count in entries
    )
    click = clickable(
        Markup('<div class="raf-legend leads"><p><span>{}</span></p>{}</div>').format(title, buttons), "map-leads"
    )
    return next((at for at, (name, _) in enumerate(entries) if click and name == click.value), None)
