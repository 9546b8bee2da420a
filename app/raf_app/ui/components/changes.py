"""Changes from the history, each with its before and after. Everything returned is escaped."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from markupsafe import Markup

from raf_app.ui.components.clickable import button_html
from raf_app.ui.components.differences import differs
from raf_app.ui.components.frames import frame_html, label_html, scenario_html, summary_html
from raf_app.ui.components.text import ago, tag_html
from raf_app.ui.markup import div_html, named_html, typed_html
from raf_app.ui.navigation import link_html
from raf_core.data.examples import Example
from raf_core.data.slot_settings import reading_texts
from raf_core.wording import plural
from raf_workspace.storage.history import Change, Edit, change_edits
from raf_workspace.storage.store import Store

SOURCES = {"page": "A page", "command": "A command", "python": "Python"}


def changes_html(store: Store, changes: Sequence[Change], *, undo: bool = False, details: bool = True) -> Markup:
    """A list of changes. With ``undo`` each has a button for ``clickable``, whose value is the change's id.

    An entry that kept no rows, such as a restore, has nothing to show or to undo.
    """
    rows = []
    for change in changes:
        size, detail = change.added + change.changed + change.removed, ""
        if details and size == 1:
            detail = edit_html(change_edits(store, change.id).items[0])
        elif details and size:
            detail = f"{sizes_text(change.added, change.changed, change.removed)} · " + link_html(
                "See before and after", "history", change=change.id
            )
        tags = tag_html(plural(change.test_rows, "test row"), "warn") if change.test_rows else ""
        tags += tag_html(f"undone by {change.undone_by}") if change.undone_by else ""
        when = " · ".join(filter(None, [change.author, SOURCES.get(change.source, change.source), ago(change.at)]))
        action = "Redo" if change.summary.startswith("Undo: ") else "Undo"
        button = button_html(action, "undo", change.id) if undo and size and not change.undone_by else ""
        number = Markup('<span class="number">{}</span>').format(change.id)
        main = div_html("main", div_html("summary", summary_html(change.summary)), div_html("detail", detail))
        time = Markup('<span class="raf-muted" title="{:%Y-%m-%d %H:%M:%S}">{}</span>').format(change.at, when)
        row = Markup('<div class="raf-row raf-change{}" data-id="{}">{}{}{}</div>')
        side = div_html("side", tags, time, button)
        rows.append(row.format(" undone" if change.undone_by else "", change.id, number, main, side))
    return div_html("raf-rows", *rows)


def edit_html(edit: Edit) -> Markup:
    """What happened to one thing."""
    if edit.before is None or edit.after is None:
        sides = {"Added" if edit.before is None else "Removed": _state(edit, edit.after or edit.before, None)}
    else:
        sides = {"Before": _state(edit, edit.before, edit.after), "After": _state(edit, edit.after, edit.before)}
    return named_html({name: div_html("raf-line", html) for name, html in sides.items()})


def sizes_text(added: int, changed: int, removed: int) -> str:
    sizes = {"added": added, "changed": changed, "removed": removed}
    return ", ".join(f"{count:,} {verb}" for verb, count in sizes.items() if count)


def _state(edit: Edit, state: Any, other: Any) -> Markup:
    if isinstance(state, Example):
        return _example(state, other)
    if edit.kind == "scenario":
        return scenario_html(state["scenario"]) + tag_html(state["domain"])
    if edit.kind == "label":
        words = typed_html(state["description"]) if state["description"] else Markup("<i>no handmade description</i>")
        return label_html(edit.name) + words + Markup().join(map(tag_html, state["values"]))
    if edit.kind == "value":
        means = "" if state["canonical"] == state["phrase"] else "→ " + typed_html(state["canonical"])
        return label_html(edit.name) + typed_html(state["phrase"]) + means
    if edit.kind == "slot":
        settings = state["type"], "closed" if state["closed"] else "open", *reading_texts(state)
        facts = Markup().join(map(tag_html, settings))
        return label_html(edit.name) + facts + (typed_html(f"pattern {state['pattern']}") if state["pattern"] else "")
    if edit.kind == "phrasing":
        return label_html(edit.name) + typed_html(state["template"])
    if edit.kind in ("rule", "setting"):
        name = f"<{edit.name}>" if edit.kind == "rule" else edit.name
        return tag_html(name, "primary") + typed_html(state.get("template") or state["value"])
    if edit.kind == "signature":
        slots = (
            label_html(it["label"]) + ("required" * it.get("required", False)) for it in state["signature"]["takes"]
        )
        return label_html(edit.name) + "takes" + (Markup().join(slots) or " no slot")
    if edit.kind == "off_topic":
        return label_html(edit.name) + tag_html("off-topic", "warn")
    if edit.kind == "pin":
        return tag_html("must-pass pin", "primary") + typed_html(edit.name)
    return tag_html(f"{state['format']} data kept for export") + typed_html(str(state["item"])[:200])


def _example(example: Example, other: Example | None) -> Markup:
    comparable = other and other.text == example.text and example.frame and other.frame
    marked = differs(example.text, example.gold, other.gold) if other and comparable else None
    facts = [
        tag_html(mine, "primary" if other else "")
        for mine, theirs in zip(_facts(example), _facts(other) if other else ("", "", "×1", "annotated"), strict=True)
        if mine != theirs and mine != "annotated"
    ]
    facts += [tag_html(value, "primary") for value in _values(example) if other and value not in _values(other)]
    return frame_html(example.text, example.frame, marked=marked) + Markup().join(facts)


def _values(example: Example) -> list[str]:
    nodes = example.frame.walk() if example.frame else ()
    return [f"→ {node.value}" for node in nodes if node.value is not None and not node.is_implied]


def _facts(example: Example) -> tuple[str, ...]:
    return example.split, example.domain, f"×{example.count:,}", "annotated" if example.frame else "in the inbox"
