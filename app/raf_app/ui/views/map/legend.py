"""A legend that stays readable with hundreds of entries: it scrolls, wraps, counts, and picks groups out."""

from __future__ import annotations

from collections.abc import Sequence

import streamlit as st
from markupsafe import Markup

from raf_app.ui.charts.colouring import Group
from raf_app.ui.components.address import set_in_address
from raf_app.ui.components.clickable import clickable
from raf_app.ui.markup import bold_html, div_html
from raf_core.wording import plural

_LISTED = 300


def picked_groups() -> frozenset[str]:
    """The keys of the entries that are switched on. With none, everything shows."""
    return frozenset(st.query_params.get_all("pick"))


def legend(groups: Sequence[Group], *, title: str = "", style: str = "") -> None:
    picked = picked_groups()
    entries = [Markup("<p><span>{}</span></p>").format(title)] if title else []
    entries += [_entry(group, group.key in picked) for group in groups[:_LISTED]]
    if rest := groups[_LISTED:]:
        rows = sum(len(group.rows) for group in rest)
        entries.append(
            Markup("<p><span>{}; filter to list them</span><em>{:,}</em></p>").format(
                plural(len(rest), "smaller group"), rows
            )
        )
    if click := clickable(div_html(f"raf-legend {style}", *entries), "legend"):
        set_in_address("pick", sorted((picked & {group.key for group in groups}) ^ {click.value}))
        st.rerun()


def _entry(group: Group, picked: bool) -> Markup:
    head, bracket, slots = group.name.partition(" (")
    name = bold_html(head) + (Markup(" <small>({}</small>").format(slots) if bracket else "")
    return Markup(
        '<button type="button" data-action="pick" data-value="{}" aria-pressed="{}">'
        '<i class="{}" style="--c:{}"></i><span>{}</span>'
        "<em>{:,}</em></button>"
    ).format(group.key, str(picked).lower(), group.symbol, group.colour, name, len(group.rows))
