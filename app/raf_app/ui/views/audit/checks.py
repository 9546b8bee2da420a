"""How each check fared. One that was skipped or failed never looks like one that found nothing."""

from __future__ import annotations

from collections import Counter, defaultdict

import streamlit as st
from markupsafe import Markup

from raf_app.ui.components.address import set_in_address
from raf_app.ui.components.clickable import clickable
from raf_app.ui.components.layout import icon_html, show_error
from raf_app.ui.components.text import ago, md
from raf_app.ui.markup import bold_html, div_html
from raf_core.audit.findings import KINDS, CheckResult
from raf_core.wording import plural
from raf_workspace.audit.records import Audit
from raf_workspace.audit.review import Review

_GAPS = {"skipped": ("pending", "not run"), "partial": ("pending", "partly run"), "failed": ("error", "failed")}


def show_checks(review: Review, audit: Audit) -> None:
    waiting, chosen = Counter(item.finding.kind for item in review.having("open")), st.query_params.get("kind")
    clean = [it for it in audit.checks if it.status == "ran" and not waiting[it.kind] and it.kind != chosen]
    chips = Markup().join(_chip(it, waiting[it.kind], it.kind == chosen) for it in audit.checks if it not in clean)
    said, titles = [], ""
    if clean:
        said.append(f"{plural(len(clean), 'check')} clear")
        titles = f"Nothing is open for: {', '.join(KINDS[check.kind] for check in clean)}. "
    if audit.method:
        said.append(f"audited {ago(audit.created)}")
    if said:
        remark = Markup('<span class="clean" title="{}">{}{}</span>')
        chips += remark.format(titles + audit.method, icon_html("check") if clean else "", " · ".join(said))
    if click := clickable(div_html("raf-checks", chips), "audit-checks"):
        set_in_address("kind", None if click.value == chosen else click.value)
        set_in_address("finding", None)
        st.rerun()
    if not audit.method:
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
