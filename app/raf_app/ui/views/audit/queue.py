"""The list of findings, beside the one that is open."""

from __future__ import annotations

from collections.abc import Sequence

import streamlit as st
from markupsafe import Markup

from raf_app.ui.components.address import set_in_address
from raf_app.ui.components.clickable import clickable
from raf_app.ui.components.frames import scenario_name
from raf_app.ui.components.text import tag_html
from raf_app.ui.markup import div_html
from raf_app.ui.views.audit.card import show_card
from raf_app.ui.views.audit.verdicts import Verdicts, open_finding
from raf_core.audit.findings import KINDS, Finding
from raf_core.wording import plural
from raf_workspace.audit.review import Item, in_split
from raf_workspace.storage.store import Store

_SHOWN = 9


def show_queue(store: Store, items: Sequence[Item]) -> None:
    keys, wanted = [item.finding.key for item in items], st.query_params.get("finding")
    at = keys.index(wanted) if wanted in keys else 0
    if wanted is None:
        set_in_address("finding", keys[0])  # So that Back and a reload return to this one, whatever is first by then.
    before, after = keys[at - 1] if at else None, keys[at + 1] if at + 1 < len(keys) else None
    left, right = st.columns([1, 2.35], gap="small")
    with left:
        first = at // _SHOWN * _SHOWN
        entries = Markup().join(_entry(item.finding, item is items[at]) for item in items[first : first + _SHOWN])
        if click := clickable(div_html("raf-queue", entries), "audit-queue"):
            open_finding(click.value)
            st.rerun()
        with st.container(
            horizontal=True, vertical_alignment="center", horizontal_alignment="distribute", gap="xsmall"
        ):
            st.button("Back", shortcut="K", type="tertiary", disabled=not before, on_click=open_finding, args=(before,))
            st.caption(f"{at + 1:,} of {len(items):,}", width="content")
            st.button("Next", shortcut="J", type="tertiary", disabled=not after, on_click=open_finding, args=(after,))
    with right, st.container(border=True, key="raf-finding"):
        # A decision ranks the rest anew, so whoever works from the top goes on with the new top.
        show_card(store, items[at], Verdicts(store, items[at].finding, (after or before) if at else None))


def _entry(finding: Finding, current: bool) -> Markup:
    single = len(finding.examples) == 1
    subject = finding.examples[0].text if finding.guess or (single and finding.fixes) else finding.reason
    if finding.scenario and finding.kind in ("underfit_scenario", "empty_scenario"):
        subject = scenario_name(finding.scenario)
    if finding.phrasings:
        subject = finding.phrasings[0].text
    tags = tag_html(plural(len(finding.examples), "example")) if len(finding.examples) > 1 else ""
    tags += tag_html("test", "warn") if single and in_split(finding, "test") else ""
    return Markup(
        '<button type="button" data-action="open" data-value="{}" aria-current="{}">'
        '<span><span class="raf-kind {}">{}</span>{}</span>'
        '<span class="raf-muted">{:.2f}</span><span class="subject">{}</span></button>'
    ).format(finding.key, str(current).lower(), finding.kind, KINDS[finding.kind], tags, finding.score, subject)
