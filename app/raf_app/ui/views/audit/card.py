"""One finding: its reason, what can be done about it, and its rows."""

from __future__ import annotations

from collections.abc import Mapping

import streamlit as st
from markupsafe import Markup

from raf_app.ui.components.correction import start_correcting
from raf_app.ui.components.examples import split_html
from raf_app.ui.components.frames import frame_html
from raf_app.ui.components.notices import doing
from raf_app.ui.components.text import note, tag_html
from raf_app.ui.components.what_if import show_what_if
from raf_app.ui.components.why import show_why
from raf_app.ui.markup import div_html, muted_html, show_html
from raf_app.ui.navigation import go_later, link_html
from raf_app.ui.views.audit.concordance import show_concordance
from raf_app.ui.views.audit.evidence import frames_html, rows_html
from raf_app.ui.views.audit.settling import show_settling
from raf_app.ui.views.audit.verdicts import Verdicts, start_settling
from raf_core.audit.findings import KINDS, Finding, chance_of
from raf_core.data.examples import Example
from raf_core.data.frames import same_frame
from raf_workspace.audit.review import Item
from raf_workspace.storage.store import Store
from raf_workspace.teacher.opinions import read_opinions
from raf_workspace.teacher.settings import get_teacher


def show_card(store: Store, item: Item, verdicts: Verdicts, today: Mapping[str, Example]) -> None:
    """``today`` has the examples of the finding's picture, by id."""
    finding = item.finding
    show_html(heading_html(finding) + frames_html(finding) + _opinion_html(store, finding))
    if item.state == "stale":
        note("Its examples have been edited since the audit, so this may no longer hold.")
    elif item.changed:
        note(f"{item.changed:,} of its examples changed after the audit. A fix keeps those edits.")
    if show_settling(store, finding, verdicts):
        return
    _actions(store, item, verdicts)
    if finding.suggested_frame and item.state != "stale":
        show_what_if(store, finding.fixes[0], "audit", at_once=False)
    if any(side.spans for side in finding.sides):
        show_concordance(finding)
    else:
        show_html(div_html("raf-scrolling", rows_html(finding, today)))


def heading_html(finding: Finding) -> Markup:
    line = Markup('<span class="raf-kind {}">{}</span>').format(finding.kind, KINDS[finding.kind])
    advice = finding.suggestion
    if finding.kind == "annotation_error":
        line += muted_html(f"{chance_of(finding):.0%} likely")
        is_test = finding.examples[0].split == "test"
        advice = "This is a test row: changing it to suit the model flatters that model's score." if is_test else ""
    if len(finding.examples) == 1:
        example = finding.examples[0]
        line += split_html(example.split) + (tag_html(f"×{example.count:,}") if example.count > 1 else "")
    words = Markup("<h2>{}</h2><p>{}</p>").format(finding.reason, advice)
    return Markup('<div class="raf-finding"><div class="raf-line">{}</div>{}</div>').format(line, words)


def _opinion_html(store: Store, finding: Finding) -> Markup:
    if finding.kind != "annotation_error" or (row := finding.examples[0]).split == "test":
        return Markup()
    if not (opinion := read_opinions(store).get(row.asked)):
        ask = link_html("Ask the teacher for second opinions", "inbox", view="teacher", ask="audit")
        return div_html("raf-line", ask) if get_teacher(store) else Markup()
    if same_frame(row.text, opinion.frame, row.frame):
        return div_html("raf-line", tag_html("second opinion"), f"{opinion.model} agrees with the annotation.")
    if same_frame(row.text, opinion.frame, finding.guess or finding.suggested_frame):
        return div_html("raf-line", tag_html("second opinion", "warn"), f"{opinion.model} agrees with the parser.")
    own = f"{opinion.model} has " + frame_html(row.text, opinion.frame) if opinion.frame else "No intent fits."
    return div_html("raf-line", tag_html("second opinion", "warn"), own)


def _actions(store: Store, item: Item, verdicts: Verdicts) -> None:
    finding, key, is_open = item.finding, item.finding.key, item.state != "stale"
    # Each key names the finding, so that a key pressed twice cannot decide the next one unseen.
    with st.container(horizontal=True, gap="xxsmall", key="raf-verdicts"):
        if is_open and finding.suggested_frame:
            accept = doing(verdicts.accept, finding.fixes[0])
            st.button("Accept", type="primary", shortcut="A", key=f"accept-{key}", on_click=accept)
        elif is_open and finding.fixes:
            st.button("Settle…", type="primary", shortcut="A", key=f"settle-{key}", on_click=doing(start_settling, key))
        elif is_open and finding.guess:
            take = doing(start_correcting, f"audit-{key}", str(finding.examples[0].id), finding.guess)
            st.button("Use parse…", shortcut="A", key=f"take-{key}", on_click=take)
        if len(finding.examples) == 1 or finding.guess:
            edit = doing(start_correcting, f"audit-{key}", str(finding.examples[0].id))
            st.button("Edit", shortcut="E", key=f"edit-{key}", on_click=edit)
        elif not finding.fixes and finding.scenario and st.button("Add examples", type="primary", key=f"add-{key}"):
            _leave("scenario", scenario=finding.scenario)
        st.button("Dismiss", shortcut="D", key=f"dismiss-{key}", on_click=verdicts.dismiss)
        if finding.examples and st.button("Why?", shortcut="W", key=f"why-{key}"):
            # An underfit scenario's first side is what the parser misses; any other finding lists its suspect first.
            suspect = (finding.sides[0] if finding.kind == "underfit_scenario" else finding).examples[0]
            # The audit judges every row held out, whatever its split.
            show_why(store, suspect.text, suspect.frame, held_out=True)
        if finding.examples and st.button("Map", shortcut="M", key=f"map-{key}"):
            _leave("map", view="scenario", finding=key)


def _leave(page: str, **params: object) -> None:
    go_later(page, **params)
    st.rerun()
