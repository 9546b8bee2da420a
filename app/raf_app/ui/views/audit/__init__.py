"""Audit: a queue of what looks wrong in the data, worst first."""

from __future__ import annotations

import streamlit as st

from raf_app.ui.components.address import address_search, address_segments, address_select
from raf_app.ui.components.jobs import job_panel
from raf_app.ui.components.layout import download_button, empty_state, header
from raf_app.ui.components.notices import doing
from raf_app.ui.components.text import md
from raf_app.ui.views.audit.checks import show_checks
from raf_app.ui.views.audit.decided import show_decisions
from raf_app.ui.views.audit.queue import show_queue
from raf_app.ui.views.audit.verdicts import OWN_REVISION, take_back
from raf_core.data.examples import SPLITS
from raf_workspace.audit.review import Review, filter_items, open_review
from raf_workspace.audit.running import keep_current, queue_audit
from raf_workspace.audit.table import findings_csv
from raf_workspace.data.phrasings import list_phrasings
from raf_workspace.jobs.queue import latest_job
from raf_workspace.status import status
from raf_workspace.storage.history import edits_since
from raf_workspace.storage.store import Store


def show(store: Store) -> None:
    actions = header("Audit", "What looks wrong in your data, worst first. Every fix can be undone.")
    now = status(store)
    if not now.examples and not now.scenarios and not list_phrasings(store):
        advice = (
            "The audit looks for wrong annotations, ambiguous slots and underfit scenarios. Add some examples first."
        )
        empty_state("Nothing to audit yet", advice, ("Add examples", "data"), icon="fact_check")
        return
    if st.session_state.get(OWN_REVISION) != (store.folder, store.revision()):  # not after each of one's own fixes
        with st.spinner("Checking the examples…"):
            keep_current(store, now.examples)
    job = latest_job(store, "audit")
    review = open_review(store)
    behind = review.audit is None or not review.audit.method or bool(edits_since(store, review.audit.revision))
    with actions:
        if review.items:
            download_button("Export CSV", lambda: findings_csv(open_review(store)).encode("utf-8-sig"), "findings.csv")
        st.button(
            "Audit again" if review.audit and review.audit.method else "Run audit",
            type="primary" if behind else "secondary",
            icon=":material/fact_check:",
            disabled=bool(job and job.active and job.params.get("models", True)),
            on_click=doing(queue_audit, store),
        )
    with st.container():
        job_panel(store, job, "Auditing")
        if review.audit:
            show_checks(store, review, review.audit)
    if review.audit:
        _show_findings(store, review)


def _show_findings(store: Store, review: Review) -> None:
    sizes = {"open": len(review.having("open")), "stale": len(review.having("stale")), "decided": len(review.decisions)}
    titles = {"open": "To review", "stale": "Out of date", "decided": "Decided"}
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        view = address_segments("Show", "view", {name: f"{titles[name]} ({sizes[name]:,})" for name in titles})
        if view != "decided":
            search = address_search("Search findings and their examples")
            split = address_select("Split", "split", {name: name for name in SPLITS}, "All splits", 130)
            if review.decisions and (last := review.decisions[0]).can_undo:
                st.button("Undo last", shortcut="U", key=f"undo-{last.id}", on_click=take_back, args=(store, last))
    if view == "decided":
        show_decisions(store, review.decisions)
        return
    items = filter_items(review.having(view), kind=st.query_params.get("kind"), split=split, search=search)
    if (key := st.query_params.get("finding")) and (fate := _fate(review, key, view)):
        st.info(md(fate + (" Another is open instead." if items else "")), icon=":material/info:")
    if items:
        show_queue(store, items)
    else:
        _show_nothing(review, view, filtered=bool(sizes[view]))


def _fate(review: Review, key: str, view: str) -> str:
    """What became of the finding in the address, if this view no longer has it."""
    state = next((item.state for item in review.items if item.finding.key == key), None)
    decision = next((decision for decision in review.decisions if decision.key == key), None)
    if state == view or (state == "open" and view == "stale"):
        return ""
    if state == "stale":
        return "The finding that you opened has had its examples edited, and is now under Out of date."
    if decision:
        return f"The finding that you opened was {decision.action}, and is now under Decided."
    return "The finding that you opened is no longer in the audit."


def _show_nothing(review: Review, view: str, *, filtered: bool) -> None:
    if filtered:
        empty_state("No finding matches", "Clear the search, the split or the kind to see the rest.", icon="search_off")
    elif view == "stale":
        empty_state(
            "Nothing is out of date", "A finding moves here when its examples are edited elsewhere.", icon="update"
        )
    elif review.audit and all(check.status == "ran" for check in review.audit.checks):
        advice = "Every check ran, and you have dealt with all that it found. The live parser has your fixes."
        advice = advice if review.decisions else "Every check ran, and none found anything."
        empty_state("Nothing left to review", advice, ("What to do next", "overview"), icon="task_alt")
    else:
        advice = "The checks that ran have nothing to show, but the others may. See above for what they need."
        empty_state("Not every check has run", advice, icon="pending")
