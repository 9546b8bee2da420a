"""A legend that stays readable with hundreds of entries: it scrolls, wraps, counts, and picks groups out."""

from __future__ import annotations

from collections.abc import Sequence

import streamlit as st

from raf_app.ui.charts.colouring import Group
from raf_app.ui.components.address import set_in_address
from raf_app.ui.components.clickable import clickable
from raf_app.ui.components.text import h
from raf_core.wording import plural

_LISTED = 300


def picked_groups() -> frozenset[str]:
    """The keys of the entries that are switched on. With none, everything shows."""
    return frozenset(st.query_params.get_all("pick"))


def legend(groups: Sequence[Group], *, title: str = "", style: str = "") -> None:
    picked = picked_groups()
    entries = [f"<p><span>{h(title)}</span></p>"] if title else []
    entries += [_entry(group, group.key in picked) for group in groups[:_LISTED]]
    if rest := groups[_LISTED:]:
        rows = sum(len(group.rows) for group in rest)
        entries.append(
            f"<p><span>{plural(len(rest), 'smaller group')}; filter to list them</span><em>{rows:,}</em></p>"
        )
    if click := clickable(f'<div class="raf-legend {style}">{"".join(entries)}</div>', "legend"):
        set_in_address("pick", sorted((picked & {group.key for group in groups}) ^ {click.value}))
        st.rerun()


def _entry(group: Group, picked: bool) -> str:
    head, bracket, slots = group.name.partition(" (")
    name = f"<b>{h(head)}</b>" + (f" <small>({h(slots)}</small>" if bracket else "")
    return (
        f'<button type="button" data-action="pick" data-value="{h(group.key)}" aria-pressed="{str(picked).lower()}">'
        f'<i class="{group.symbol}" style="--c:{group.colour}"></i><span>{name}</span>'
        f"<em>{len(group.rows):,}</em></button>"
    )
