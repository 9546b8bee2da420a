"""Settling a finding one way for all its examples, after a look at what that would change."""

from __future__ import annotations

import streamlit as st

from raf_app.ui.components.differences import pair_html
from raf_app.ui.components.examples import page_start, pager, split_html
from raf_app.ui.components.frames import frame_html
from raf_app.ui.components.text import md, note
from raf_app.ui.markup import div_html, row_html, show_html
from raf_app.ui.views.audit.verdicts import SETTLING, Verdicts
from raf_core.audit import Finding, Plan
from raf_core.wording import plural
from raf_workspace.audit.decisions import preview
from raf_workspace.data.examples import get_examples
from raf_workspace.storage.store import Store

_ROWS = 20


def show_settling(store: Store, finding: Finding, verdicts: Verdicts) -> bool:
    """Draw the preview if it was asked for, and say whether it was."""
    if st.session_state.get(SETTLING) != finding.key or not finding.fixes:
        return False
    ways, choice = range(len(finding.fixes)), f"way-{finding.key}"
    way = st.radio(
        "How to settle it",
        ways,
        format_func=lambda at: md(finding.fixes[at].title),
        key=choice,
        label_visibility="collapsed",
    )
    plan = preview(store, finding.fixes[way])
    size = len(plan.changed) + len(plan.deleted)
    with st.container(horizontal=True, gap="xsmall"):
        st.button(
            f"{'Delete' if plan.deleted else 'Change'} {plural(size, 'example')}" if size else "Apply",
            type="primary",
            shortcut="Y",
            key=f"apply-{finding.key}-{way}",
            disabled=not size and not finding.fixes[way].rename,
            on_click=verdicts.accept,
            args=(finding.fixes[way],),
        )
        if len(ways) > 1:
            st.button(
                "Other way", shortcut="O", on_click=st.session_state.__setitem__, args=(choice, (way + 1) % len(ways))
            )
        st.button("Cancel", shortcut="Esc", on_click=st.session_state.pop, args=(SETTLING, None))
    if plan.test_rows:
        warning = (
            f"This changes {plural(plan.test_rows, 'test row')}, so test scores before and after will not compare."
        )
        st.warning(warning, icon=":material/warning:")
    if plan.stale:
        note(f"It leaves alone {plural(len(plan.stale), 'example')} that changed after the audit.")
    if size:
        _show_rows(store, plan, f"preview-{finding.key}-{way}")
    return True


def _show_rows(store: Store, plan: Plan, key: str) -> None:
    examples = (*plan.changed, *plan.deleted)
    first = page_start(len(examples), key, _ROWS)
    page = examples[first : first + _ROWS]
    now = {row.id: row.frame for row in get_examples(store, (str(example.id) for example in page))}
    rows = []
    for at, example in enumerate(page, first):
        before = now.get(str(example.id))
        changed = before and at < len(plan.changed)
        body = (
            pair_html(example.text, before, example.frame, ("Now", "After"))
            if before and changed
            else frame_html(example.text, example.frame)
        )
        rows.append(row_html(body, split_html(example.split)))
    show_html(div_html("raf-rows raf-preview", *rows))
    pager(len(examples), key, _ROWS)
