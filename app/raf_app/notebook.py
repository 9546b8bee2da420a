"""The workbench's maps as Plotly figures, for a notebook."""

from __future__ import annotations

import plotly.graph_objects as go

from raf_app.ui.charts import maps
from raf_app.ui.charts.colouring import COLOURINGS, SPAN_COLOURINGS, colour_keys, make_groups
from raf_app.ui.theme import use_colours
from raf_core.errors import RafError
from raf_workspace import Workspace
from raf_workspace.data.domains import check_known_domain
from raf_workspace.maps.colours import colours_of
from raf_workspace.maps.drawing import draw_map, open_map, parse_points
from raf_workspace.maps.scopes import Scope
from raf_workspace.runs.records import get_run

__all__ = ["map_figure"]

_LEGEND_ENTRIES = 20


def map_figure(
    workspace: Workspace,
    *,
    colour: str | None = None,
    domain: str | None = None,
    run: str | None = None,
    spans: bool = False,
) -> go.Figure:
    """The utterances, or with ``spans`` the slots' words, as the live parser or a run sees them."""
    colourings = SPAN_COLOURINGS if spans else COLOURINGS
    if (colour := colour or next(iter(colourings))) not in colourings:
        raise RafError(f"This map cannot be coloured by {colour!r}. Choose from {', '.join(colourings)}.")
    store, scope = workspace._store, Scope(domain, spans=spans)
    check_known_domain(store, domain)
    space = None if run is None else get_run(store, run)
    draw_map(store, space, scope)
    parse_points(store, space, scope)
    atlas = open_map(store, space, scope)
    use_colours(colours_of(store).place)
    groups = make_groups(colour_keys(atlas, atlas.points, colour), colour)
    figure = maps.map_figure(atlas.points, groups, clusters=atlas.clusters).update_traces(showlegend=False)
    # The page draws its own legend. Here each entry is an empty trace.
    for group in groups[:_LEGEND_ENTRIES]:
        marker = {"color": group.colour, "symbol": group.symbol}
        figure.add_scatter(x=[None], y=[None], mode="markers", marker=marker, name=maps.plain(group.name, lines=1))
    legend = {"itemclick": False, "itemdoubleclick": False}
    return figure.update_layout(showlegend=True, legend=legend, dragmode="zoom", template="plotly_white")
