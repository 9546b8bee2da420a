"""One finding: its reason, its evidence, and what can be done about it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

import streamlit as st
from markupsafe import Markup

from raf_app.ui.components.correction import correction, start_correcting
from raf_app.ui.components.differences import pair_html
from raf_app.ui.components.examples import split_html
from raf_app.ui.components.frames import frame_html, scenario_html
from raf_app.ui.components.notices import doing
from raf_app.ui.components.text import note, tag_html
from raf_app.ui.components.why import show_why
from raf_app.ui.markup import div_html, muted_html, show_html
from raf_app.ui.navigation import go_later, link_html
from raf_app.ui.views.audit.phrasings import phrasings_html
from raf_app.ui.views.audit.settling import show_settling
from raf_app.ui.views.audit.verdicts import SETTLING, Verdicts
from raf_core.audit.findings import KINDS, Finding, Side
from raf_core.data.examples import SPLITS, Example
from raf_core.wording import plural
from raf_workspace.audit.precedents import precedents
from raf_workspace.audit.review import Item
from raf_workspace.storage.store import Store

_SAMPLES, _SIDES, _LINKED = 3, 4, 500


def show_card(store: Store, item: Item, verdicts: Verdicts) -> None:
    finding = item.finding
    show_html(_heading(finding))
    if item.state == "stale":
        note("Its examples have been edited since the audit, so this may no longer hold. Audit again to find out.")
    elif item.changed:
        note(f"{item.changed:,} of its examples changed after the audit. A fix keeps those edits.")
    if correction(store, f"audit-{finding.key}", verdicts.correct) or show_settling(store, finding, verdicts):
        return
    _actions(store, item, verdicts)
    show_html(_evidence(finding) + phrasings_html(finding))
    other = finding.suggested_frame or finding.guess
    if other and (others := precedents(store, finding.examples[0], other)):
        rows = (frame_html(each.text, each.frame) for each in others)
        show_html(div_html("raf-evidence plain", Markup("<h3>How similar examples are annotated</h3>"), *rows))


def _heading(finding: Finding) -> Markup:
    line = Markup('<span class="raf-kind {}">{}</span>').format(finding.kind, KINDS[finding.kind])
    line += muted_html(f"score {finding.score:.2f}")
    if len(finding.examples) == 1:
        example = finding.examples[0]
        line += split_html(example.split) + tag_html(example.domain)
        line += tag_html(f"×{example.count:,}") if example.count > 1 else ""
    advice = finding.suggestion
    if finding.kind == "annotation_error" and finding.fixes:
        flatters = finding.examples[0].split == "test"
        advice = "This is a test row: changing it to suit the model flatters that model's score." if flatters else ""
    words = Markup("<h2>{}</h2><p>{}</p>").format(finding.reason, advice)
    return Markup('<div class="raf-finding"><div class="raf-line">{}</div>{}</div>').format(line, words)


def _actions(store: Store, item: Item, verdicts: Verdicts) -> None:
    finding, key = item.finding, item.finding.key
    # Each key names the finding, so that a key pressed twice cannot decide the next one unseen.
    with st.container(horizontal=True, gap="xsmall"):
        if item.state == "open" and finding.suggested_frame:
            accept = doing(verdicts.accept, finding.fixes[0])
            st.button("Accept", type="primary", shortcut="A", key=f"accept-{key}", on_click=accept)
        elif item.state == "open" and finding.fixes:
            settle = doing(st.session_state.__setitem__, SETTLING, key)
            st.button("Settle…", type="primary", shortcut="A", key=f"settle-{key}", on_click=settle)
        if len(finding.examples) == 1 or finding.guess:
            edit = doing(start_correcting, f"audit-{key}", str(finding.examples[0].id))
            st.button("Edit", shortcut="E", key=f"edit-{key}", on_click=edit)
        elif not finding.fixes and finding.scenario:
            add = doing(go_later, "scenario", scenario=finding.scenario)
            st.button("Add examples", type="primary", key=f"add-{key}", on_click=add)
        st.button("Dismiss", shortcut="D", key=f"dismiss-{key}", on_click=verdicts.dismiss)
        if finding.examples and st.button("Why?", shortcut="W", key=f"why-{key}"):
            # An underfit scenario's first side is what the parser misses; any other finding lists its suspect first.
            suspect = (finding.sides[0] if finding.kind == "underfit_scenario" else finding).examples[0]
            show_why(store, suspect.text, held_out=True)  # The audit judges every row held out, whatever its split.
        if finding.examples:
            st.button(
                "Show on map",
                shortcut="M",
                key=f"map-{key}",
                on_click=doing(go_later, "map", view="scenario", finding=key),
            )


def _evidence(finding: Finding) -> Markup:
    if other := finding.suggested_frame or finding.guess:
        (example, *alike), names = finding.examples, ("Given", "Suggested" if finding.fixes else "Parsed as")
        pair = pair_html(example.text, example.gold, other, names, large=True)
        rest = _side(Side("Rows with the same fault", tuple(alike)), _SAMPLES) if alike else ""
        return Markup('<div class="raf-evidence">{}</div>{}').format(pair, rest)
    if not finding.examples:
        return div_html("raf-evidence raf-large", scenario_html(finding.scenario)) if finding.scenario else Markup()
    sides = finding.sides or (Side("Examples", finding.examples),)
    rest = Markup('<p class="raf-note">And {}.</p>').format(plural(len(sides) - _SIDES, "smaller group"))
    shown = Markup().join(_side(side, _SAMPLES if len(sides) <= 2 else 2) for side in sides[:_SIDES])
    return shown + rest if len(sides) > _SIDES else shown


def _side(side: Side, samples: int) -> Markup:
    counts = Counter(example.split for example in side.examples)
    tags = Markup().join(
        tag_html(f"{counts[split]:,} {split}", "warn" if split == "test" else "") for split in SPLITS if counts[split]
    )
    rows = Markup().join(frame_html(example.text, example.frame) for example in _spread(side.examples, samples))
    ids = ",".join(str(example.id) for example in side.examples[:_LINKED])
    which = f"all {len(side.examples):,}" if len(side.examples) <= _LINKED else f"the first {_LINKED}"
    more = link_html(f"Open {which} in Data", "data", ids=ids) if len(side.examples) > samples else ""
    return Markup('<div class="raf-evidence"><h3>{}{}</h3>{}{}</div>').format(side.title, tags, rows, more)


def _spread(examples: Sequence[Example], count: int) -> Sequence[Example]:
    return examples[:: max(1, len(examples) // count)][:count]
