"""Settling a finding one way for all its examples, after a look at what that would change."""

from __future__ import annotations

import streamlit as st

from raf_app.ui.components.examples import paged, show_preview, warn_of_test_rows
from raf_app.ui.components.text import md, note
from raf_app.ui.components.what_if import show_what_if
from raf_app.ui.views.audit.verdicts import SETTLING, Verdicts
from raf_core.audit.findings import Finding
from raf_core.audit.fixes import narrowed
from raf_core.wording import plural
from raf_workspace.audit.decisions import preview
from raf_workspace.data.examples import get_examples
from raf_workspace.storage.store import Store


def show_settling(store: Store, finding: Finding, verdicts: Verdicts) -> bool:
    """Draw the preview if it was asked for, and say whether it was."""
    key, ids = st.session_state.get(SETTLING, (None, None))
    if key != finding.key or not finding.fixes:
        return False
    fixes = finding.fixes if ids is None else [narrowed(fix, ids) for fix in finding.fixes]
    ways, choice = range(len(finding.fixes)), f"way-{finding.key}"
    way = st.radio(
        "How to settle it",
        ways,
        format_func=lambda at: md(fixes[at].title),
        key=choice,
        label_visibility="collapsed",
    )
    plan = preview(store, fixes[way])
    size = len(plan.changed) + len(plan.deleted)
    with st.container(horizontal=True, gap="xxsmall", key="raf-verdicts"):
        st.button(
            f"{'Delete' if plan.deleted else 'Change'} {plural(size, 'example')}" if size else "Apply",
            type="primary",
            shortcut="Y",
            key=f"apply-{finding.key}-{way}",
            disabled=not size and not fixes[way].rename,
            on_click=verdicts.accept,
            args=(fixes[way],),
        )
        if len(ways) > 1:
            st.button(
                "Other way", shortcut="O", on_click=st.session_state.__setitem__, args=(choice, (way + 1) % len(ways))
            )
        st.button("Cancel", shortcut="Esc", on_click=st.session_state.pop, args=(SETTLING, None))
    if size or fixes[way].rename:
        show_what_if(store, fixes[way], "audit")
    warn_of_test_rows(plan.test_rows)
    if plan.stale:
        note(f"It leaves alone {plural(len(plan.stale), 'example')} that changed after the audit.")
    with paged((*plan.changed, *plan.deleted), f"preview-{finding.key}-{way}") as page:
        now = {row.id: row.frame for row in get_examples(store, (str(row.id) for row in page))} if plan.changed else {}
        if page:
            show_preview([(row, None if row in plan.deleted else now.get(str(row.id))) for row in page])
    return True
