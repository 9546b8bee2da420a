"""The decisions that stand, from every audit so far."""

from __future__ import annotations

from collections.abc import Sequence

import streamlit as st
from markupsafe import Markup

from raf_app.ui.components.clickable import button_html, clickable
from raf_app.ui.components.examples import paged
from raf_app.ui.components.layout import empty_state
from raf_app.ui.components.text import ago, tag_html
from raf_app.ui.markup import div_html, muted_html, row_html
from raf_app.ui.views.audit.verdicts import take_back
from raf_core.audit.findings import KINDS
from raf_core.wording import plural
from raf_workspace.audit.decisions import Decision
from raf_workspace.storage.store import Store


def show_decisions(store: Store, decisions: Sequence[Decision]) -> None:
    if not decisions:
        empty_state(
            "No decisions yet", "What you accept, edit or dismiss is listed here, and can be undone.", icon="gavel"
        )
        return
    with paged(decisions, "decisions") as page:
        click = clickable(div_html("raf-rows", *map(_row, page)), "audit-decisions")
    for decision in decisions:
        if click and decision.id == click.value:
            take_back(store, decision)
            st.rerun()


def _row(decision: Decision) -> Markup:
    finding = decision.finding
    subject = decision.summary or (finding.examples[0].text if len(finding.examples) == 1 else "")
    tags = tag_html(plural(decision.test_rows, "test row"), "warn") if decision.test_rows else ""
    tags += tag_html(decision.action, "" if decision.action == "dismissed" else "good")
    kind = Markup('<span class="raf-kind {}">{}</span>').format(finding.kind, KINDS[finding.kind])
    undo = button_html("Undo", "undo", decision.id) if decision.can_undo else ""
    side = div_html("side", tags, muted_html(ago(decision.at)), undo)
    return row_html(kind + " " + subject + div_html("detail", finding.reason), side)
