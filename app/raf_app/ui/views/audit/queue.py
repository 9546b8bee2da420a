"""The list of findings, beside the picture and the rows of the one that is open."""

from __future__ import annotations

from collections.abc import Sequence

import streamlit as st
from markupsafe import Markup

from raf_app.ui.charts.pictures import picture_html
from raf_app.ui.components.address import set_in_address
from raf_app.ui.components.clickable import clickable
from raf_app.ui.components.correction import correction, is_correcting
from raf_app.ui.components.frames import scenario_name
from raf_app.ui.components.layout import showing_errors
from raf_app.ui.components.notices import has_news
from raf_app.ui.markup import div_html, show_html
from raf_app.ui.views.audit.card import heading_html, show_card
from raf_app.ui.views.audit.verdicts import Verdicts, open_finding
from raf_core.audit.findings import KINDS, Finding, chance_of
from raf_core.wording import plural
from raf_workspace.audit.review import Item, decisions_stamp
from raf_workspace.data.examples import get_examples
from raf_workspace.storage.store import Store

_SHOWN = 10


def review_stamp(store: Store) -> object:
    return store.revision(), decisions_stamp(store)


@st.fragment
def show_queue(store: Store, items: Sequence[Item], stamp: object) -> None:
    """Going to another finding runs only this. The page runs again if ``review_stamp`` is no longer ``stamp``."""
    with showing_errors():
        if has_news() or review_stamp(store) != stamp:
            st.rerun()
        _show(store, items)


def _show(store: Store, items: Sequence[Item]) -> None:
    keys, wanted = [item.finding.key for item in items], st.query_params.get("finding")
    at = keys.index(wanted) if wanted in keys else 0
    if wanted is None:
        set_in_address("finding", keys[0])  # So that Back and a reload return to this one, whatever is first by then.
    before, after, finding = keys[at - 1] if at else None, keys[at + 1] if keys[at + 1 :] else None, items[at].finding
    # A decision ranks the rest anew, so whoever works from the top goes on with the new top.
    verdicts, place = Verdicts(store, finding, (after or before) if at else None), f"audit-{finding.key}"
    today = {str(row.id): row for row in get_examples(store, (dot.id for dot in finding.picture))}
    with st.container(horizontal=True, gap="xsmall", key="raf-screen"):
        with st.container(gap=None, key="raf-findings"):
            first = at // _SHOWN * _SHOWN
            entries = (_entry(item.finding, item is items[at]) for item in items[first : first + _SHOWN])
            clickable(div_html("raf-queue", *entries), "audit-queue", lambda click: open_finding(click.value))
            with st.container(
                horizontal=True, vertical_alignment="center", horizontal_alignment="distribute", gap=None
            ):
                st.button(
                    "Back", shortcut="K", type="tertiary", disabled=not before, on_click=open_finding, args=(before,)
                )
                st.caption(f"{at + 1:,} of {len(items):,}", width="content")
                st.button(
                    "Next", shortcut="J", type="tertiary", disabled=not after, on_click=open_finding, args=(after,)
                )
        if is_correcting(place):
            with st.container(key="raf-correcting"):
                show_html(heading_html(finding))
                correction(store, place, verdicts.correct)
            return
        if picture := picture_html(finding, today):
            with st.container(key="raf-picture"):
                clickable(picture, "audit-picture")
        with st.container(gap="xsmall", key="raf-finding"):
            show_card(store, items[at], verdicts, today)


def _entry(finding: Finding, current: bool) -> Markup:
    single = len(finding.examples) == 1
    subject = finding.examples[0].text if finding.guess or (single and finding.fixes) else finding.reason
    if finding.scenario and finding.kind in ("underfit_scenario", "empty_scenario"):
        subject = scenario_name(finding.scenario)
    if finding.phrasings:
        subject = finding.phrasings[0].text
    size = plural(len(finding.examples), "row") if finding.examples[1:] else ""
    return Markup(
        '<button type="button" data-action="open" data-value="{0}" aria-current="{1}" title="{5}">'
        '<span class="raf-kind {2}">{3}</span><span class="raf-muted">{4}</span>'
        '<span class="subject">{5}</span></button>'
    ).format(
        finding.key,
        str(current).lower(),
        finding.kind,
        KINDS[finding.kind],
        size or (f"{chance_of(finding):.0%}" if finding.kind == "annotation_error" else ""),
        subject,
    )
