"""Audit: a queue of what looks wrong in the data, worst first."""

from __future__ import annotations

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from raf_app.ui.components.address import address_search, address_segments, address_select
from raf_app.ui.components.jobs import background_job, job_panel
from raf_app.ui.components.layout import download_button, empty_state, header
from raf_app.ui.components.text import md
from raf_app.ui.views.audit.checks import show_checks
from raf_app.ui.views.audit.decided import show_decisions
from raf_app.ui.views.audit.queue import review_stamp, show_queue
from raf_app.ui.views.audit.verdicts import take_back
from raf_core.data.examples import SPLITS
from raf_core.wording import plural
from raf_workspace.audit.following import follow_edits
from raf_workspace.audit.records import last_audit
from raf_workspace.audit.review import Review, filter_items, open_review
from raf_workspace.audit.table import findings_csv
from raf_workspace.data.phrasings import list_phrasings
from raf_workspace.status import status
from raf_workspace.storage.store import Store


def show(store: Store) -> None:
    now, stamp = status(store), review_stamp(store)
    if not now.examples and not now.scenarios and not list_phrasings(store):
        header("Audit", "What looks wrong in your data, worst first.")
        advice = (
            "The audit looks for wrong annotations, ambiguous slots and underfit scenarios. Add some examples first."
        )
        empty_state("Nothing to audit yet", advice, ("Add examples", "data"), icon="fact_check")
        return
    following, review = follow_edits(store), open_review(store)
    remaining = review.remaining
    actions = header("Audit", remaining.sentence if remaining else "What looks wrong in your data, worst first.")
    with st.container():
        if following.job and following.is_busy and remaining:
            background_job(store, following.job, "Updating the findings")
        else:
            job_panel(
                store, following.job, "Auditing", detail=None if review.audit else lambda _: _rerun_if_checked(store)
            )
        if review.audit:
            show_checks(review, review.audit)
    if review.audit:
        _show_findings(store, review, actions, stamp)


def _rerun_if_checked(store: Store) -> None:
    if last_audit(store):
        st.rerun()


def _show_findings(store: Store, review: Review, actions: DeltaGenerator, stamp: object) -> None:
    titles = {"open": "To review", "unlikely": "Less likely", "stale": "Out of date", "decided": "Decided"}
    sizes = {name: len(review.decisions if name == "decided" else review.having(name)) for name in titles}
    offered = [name for name in titles if sizes[name] or name in ("open", "decided", st.query_params.get("view"))]
    with actions:
        view = address_segments("Show", "view", {name: f"{titles[name]} ({sizes[name]:,})" for name in offered})
        if view != "decided" and review.decisions and (last := review.decisions[0]).can_undo:
            st.button("Undo last", shortcut="U", key=f"undo-{last.id}", on_click=take_back, args=(store, last))
        is_filtered = bool({"search", "split"} & {*st.query_params})
        with st.popover("Filtered" if is_filtered else "More", type="primary" if is_filtered else "secondary"):
            search = address_search("Search findings and their examples")
            split = address_select("Split", "split", {name: name for name in SPLITS}, "All splits", 280)
            download_button("Export CSV", lambda: findings_csv(open_review(store)).encode("utf-8-sig"), "findings.csv")
    if view == "decided":
        show_decisions(store, review.decisions)
        return
    items = filter_items(review.having(view), kind=st.query_params.get("kind"), split=split, search=search)
    with st.container():
        if (key := st.query_params.get("finding")) and (fate := _fate(review, key, view)):
            st.info(md(fate + (" Another is open instead." if items else "")), icon=":material/info:")
    if items:
        show_queue(store, items, stamp)
    else:
        _show_nothing(review, view, filtered=bool(sizes[view]))


def _fate(review: Review, key: str, view: str) -> str:
    """What became of the finding in the address, if this view no longer has it."""
    state = next((item.state for item in review.items if item.finding.key == key), None)
    decision = next((decision for decision in review.decisions if decision.key == key), None)
    if state == view or (state == "open" and view != "open") or (state == "stale" and view == "unlikely"):
        return ""
    if state == "stale":
        return "The finding that you opened has had its examples edited, and is now under Out of date."
    if state == "unlikely":
        return "The finding that you opened is now under Less likely."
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
    elif view == "unlikely":
        empty_state("No less likely finding", "These are doubts that are probably unfounded.", icon="task_alt")
    elif review.audit and all(check.status == "ran" for check in review.audit.checks):
        advice = "Every check ran, and you have dealt with all that it found. The live parser has your fixes."
        advice = advice if review.decisions else "Every check ran, and none found anything."
        if unlikely := len(review.having("unlikely")):
            advice = f"The next finding is probably a false alarm. Less likely has {plural(unlikely, 'such doubt')}."
        empty_state("Nothing left to review", advice, ("What to do next", "overview"), icon="task_alt")
    else:
        advice = "The checks that ran have nothing to show, but the others may. See above for what they need."
        empty_state("Not every check has run", advice, icon="pending")
