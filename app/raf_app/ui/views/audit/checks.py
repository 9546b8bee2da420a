"""How each check fared. One that was skipped or failed never looks like one that found nothing."""

from __future__ import annotations

from collections import Counter, defaultdict

import streamlit as st
from markupsafe import Markup

from raf_app.ui.components.address import set_in_address
from raf_app.ui.components.clickable import clickable
from raf_app.ui.components.layout import icon_html, show_error
from raf_app.ui.components.text import ago, md, note
from raf_app.ui.markup import bold_html, div_html
from raf_core.audit.findings import KINDS, CheckResult
from raf_core.wording import plural
from raf_workspace.audit.records import Audit
from raf_workspace.audit.review import Review
from raf_workspace.storage.history import edits_since
from raf_workspace.storage.store import Store

_GAPS = {"skipped": ("pending", "not run"), "partial": ("pending", "partly run"), "failed": ("error", "failed")}


def show_checks(store: Store, review: Review, audit: Audit) -> None:
    waiting, chosen = Counter(item.finding.kind for item in review.having("open")), st.query_params.get("kind")
    chips = Markup().join(_chip(check, waiting[check.kind], check.kind == chosen) for check in audit.checks)
    if click := clickable(div_html("raf-checks", chips), "audit-checks"):
        set_in_address("kind", None if click.value == chosen else click.value)
        set_in_address("finding", None)
        st.rerun()
    if not audit.method:
        note(
            "The checks that need no parser have run. Run audit has the live parser judge each row for the other three."
        )
        return
    gaps = defaultdict(list)
    for check in audit.checks:
        if check.status != "ran":
            gaps[check.status, check.note].append(KINDS[check.kind])
    for (status, why), names in gaps.items():
        message = f"{', '.join(names)}: {_GAPS[status][1]}. {why}"
        if status == "failed":
            show_error(message)
        else:
            st.warning(md(message), icon=":material/warning:")
    edits = edits_since(store, audit.revision)
    since = f"; {plural(edits, 'edit')} since" if edits else ""
    note(f"Audited {ago(audit.created)}{since}. {audit.method}")


def _chip(check: CheckResult, waiting: int, chosen: bool) -> Markup:
    style, icon, state = "", "", Markup("<b>{:,}</b>").format(waiting)
    if check.status != "ran":
        style, icon = check.status, icon_html(_GAPS[check.status][0])
        state = (state + ", " if waiting else "") + bold_html(_GAPS[check.status][1])
    elif not waiting:
        style, icon, state = "clean", icon_html("check"), Markup()
    return Markup(
        '<button type="button" class="{}" data-action="kind" data-value="{}" '
        'title="{}" aria-pressed="{}">{}{} {}</button>'
    ).format(style, check.kind, check.note, str(chosen).lower(), icon, KINDS[check.kind], state)
