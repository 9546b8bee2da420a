"""A legend that stays readable with hundreds of entries: it scrolls, wraps, counts, and picks groups out."""

from __future__ import annotations

from collections.abc import Sequence

import streamlit as st

from raf_app.ui.charts.colouring import Group
from raf_app.ui.components.clickable import clickable
from raf_app.ui.components.text import h
from raf_core.wording import plural

_LISTED = 300


def picked_groups(key: str) -> frozenset[str]:
    """The keys of the entries that are switched on. With none, everything shows."""
    picked: frozenset[str] = st.session_state.get(f"{key}-picked", frozenset())
    return picked


def legend(groups: Sequence[Group], key: str, *, title: str = "", style: str = "") -> None:
    picked = picked_groups(key)
    entries = [f"<p><span>{h(title)}</span></p>"] if title else []
    entries += [_entry(group, group.key in picked) for group in groups[:_LISTED]]
    if rest := groups[_LISTED:]:
        rows = sum(len(group.rows) for group in rest)
        entries.append(
            f"<p><span>{plural(len(rest), 'smaller group')}; filter to list them</span><em>{rows:,}</em></p>"
        )
    if click := clickable(f'<div class="raf-legend {style}">{"".join(entries)}</div>', "legend"):
        st.session_state[f"{key}-picked"] = (picked & {group.key for group in groups}) ^ {click.value}
        st.rerun()


def _entry(group: Group, picked: bool) -> str:
    head, bracket, slots = group.name.partition(" (")
    name = f"<b>{h(head)}</b>" + (f" <small>({h(slots)}</small>" if bracket else "")
    return (
        f'<button type="button" data-action="pick" data-value="{h(group.key)}" aria-pressed="{str(picked).lower()}">'
        f'<i class="{group.symbol}" style="--c:{group.colour}"></i><span>{name}</span>'
        f"<em>{len(group.rows):,}</em></button>"
    )
