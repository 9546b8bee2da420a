"""The span editor, for every place where an example can be edited.

The draft lives in the browser, for one *opening* of the editor. The server is asked only to read the bracket form,
to suggest a frame and to save. It answers in a callback, so with the example as it was shown, and even if the page
has no place for the editor any more.
"""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any
from uuid import uuid4

import streamlit as st

from raf_app.ui.components.choices import known_labels
from raf_app.ui.components.shown import tab_memory
from raf_app.ui.theme import label_color
from raf_core.data.examples import check_text
from raf_core.data.frames import Frame
from raf_core.errors import NotationError, RafError
from raf_workspace.data.drafts import Edited, LabelRemoved, meant_frame
from raf_workspace.data.implied import offered_values
from raf_workspace.inbox.drafts import drafting_parser, suggest
from raf_workspace.storage.derived import digest
from raf_workspace.storage.store import Store

# Streamlit serves a component as one module, so these share a scope and are joined in this order.
_SCRIPTS = ("text.js", "tree.js", "picker.js", "values.js", "draft.js", "keeping.js", "view.js", "editor.js")


@dataclass(frozen=True)
class Action:
    """A button beside Save, which ends the opening. ``shortcut`` is ``Esc``, or a letter to press with Alt."""

    label: str
    on_click: Callable[[], object]
    shortcut: str | None = None
    keeps_draft: bool = False


@dataclass
class _Opening:
    seen: int
    id: str = field(default_factory=lambda: uuid4().hex)
    suggestion: Edited | None = None
    reply: Mapping[str, Any] | None = None


def edit_example(
    store: Store,
    key: str,
    start: Edited,
    save: Callable[[Edited], object],
    *,
    version: int | None = None,
    unlabelled: bool = False,
    first_labels: Sequence[str] = (),
    save_label: str = "Save",
    actions: Sequence[Action] = (),
    focus: bool = True,
    shares: bool = False,
) -> None:
    """Draw the editor. If ``save`` raises a ``RafError``, the editor shows it and keeps the draft.

    ``version`` is that of the stored example, if there is one. The text of one that is ``unlabelled`` can be saved
    without a frame. ``start`` with no text gives a new example its intent. ``shares`` is for ``unsaved_work``.
    """
    widget, memory = _widget_key(store, key), tab_memory()
    if widget not in memory or not is_open(store, key):
        # The last reply stays, so that the browser learns of a refusal that came after the user had left the page.
        memory[widget] = _Opening(store.revision(), reply=memory[widget].reply if widget in memory else None)
        drafting_parser(store)  # So that it is ready by the time that something has been typed.
    opening: _Opening = memory[widget]

    def share(draft: Mapping[str, Any]) -> None:
        if shares and draft["opening"] == opening.id:
            memory[f"{widget}-unsaved"] = (version, draft) if draft["isWorkedOn"] else None

    def carry_out(request: Mapping[str, Any]) -> Frame | None:
        if request["kind"] == "action":
            share(request)
            actions[request["index"]].on_click()
        elif request["kind"] == "suggest":
            intent = start.frame.label if start.frame and not start.text else None
            opening.suggestion = suggest(store, check_text(request["text"]), intent, asked="wanted" in request)
            return opening.suggestion.frame if opening.suggestion else None
        elif request["kind"] == "read":
            return _edited(store, start, request).frame
        elif request["version"] != version:
            raise RafError("This example was changed elsewhere just now, so nothing was saved. Look at it again.")
        else:
            save(_edited(store, opening.suggestion or start, request))
        memory.pop(widget, None)
        return None

    def answer() -> None:
        request = st.session_state[widget]["request"]
        if memory.get(widget) is not opening or request["opening"] != opening.id:
            return
        try:
            frame = carry_out(request)
            reply: dict[str, Any] = {"frame": frame and _to_browser(frame)}
        except NotationError as error:
            reply = {"problem": f"{error.problem}.", "position": error.position}
        except RafError as error:
            reply = {"problem": str(error)}
            if isinstance(error, LabelRemoved) and request["kind"] == "save":
                reply["seen"] = store.revision()  # The user has been told, and may want the label all the same.
        opening.reply = {"token": request["token"], **reply}

    used = [node.label for node in start.frame.walk()] if start.frame else []
    labels = list(dict.fromkeys([*first_labels, *known_labels(store), *used]))
    state = _component()(
        key=widget,
        on_request_change=answer,
        on_unsaved_change=lambda: None,
        data={
            "key": widget,
            "opening": opening.id,
            "seen": opening.seen,
            "source": {
                "text": start.text,
                "frame": start.frame and _to_browser(start.frame),
                "version": version,
                "unlabelled": unlabelled,
            },
            "labels": labels,
            "colors": {label: label_color(label) for label in labels},
            "values": {
                slot: {"type": offer.type, "values": [_json(value) for value in offer.values]}
                for slot, offer in offered_values(store).items()
            },
            "canSuggest": bool(labels) and not shares,
            "saveLabel": save_label,
            "actions": [{"label": a.label, "shortcut": a.shortcut, "keepsDraft": a.keeps_draft} for a in actions],
            "focus": focus,
            "shares": shares,
            "reply": opening.reply,
        },
    )
    if state.unsaved:
        share(state.unsaved)


def is_open(store: Store, key: str) -> bool:
    """Whether the last run drew this editor, which may therefore hold unsaved work."""
    return _widget_key(store, key) in st.session_state


def unsaved_work(store: Store, key: str, start: Edited, version: int) -> Edited | None:
    """What the user has made of this version of an example, in an editor that ``shares``, and has not saved."""
    shared = tab_memory().get(f"{_widget_key(store, key)}-unsaved")
    if shared is None or shared[0] != version:
        return None
    _, draft = shared
    return _edited(store, start, {**draft, "textOnly": not (draft["frame"]["label"] or draft["brackets"])})


def _edited(store: Store, start: Edited, draft: Mapping[str, Any]) -> Edited:
    text = check_text(draft["text"])
    if draft.get("textOnly"):
        return Edited(text, None)
    frame = meant_frame(store, text, _from_browser(draft["frame"]), draft["brackets"], draft["seen"])
    return start.revised(text, frame)


def _widget_key(store: Store, key: str) -> str:
    # A component's key may not hold a double underscore, and callers build theirs from users' text.
    return f"span-editor-{digest(str(store.folder), key)}"


@cache
def _component() -> Callable[..., Any]:
    def read(*names: str) -> str:
        return "\n".join(Path(__file__).with_name(name).read_text(encoding="utf-8") for name in names)

    return st.components.v2.component(
        "span_editor", html=read("editor.html"), css=read("editor.css"), js=read(*_SCRIPTS)
    )


def _to_browser(node: Frame) -> dict[str, Any]:
    data: dict[str, Any] = {"label": node.label, "children": [_to_browser(child) for child in node.children]}
    if node.start is not None and not node.is_implied:
        data.update(start=node.start, end=node.end)
    if node.value is not None:
        data["value"] = _json(node.value)
    if node.meta:
        data["meta"] = json.dumps(node.meta)
    return data


def _json(value: Any) -> str:
    """Values travel as strings, since JavaScript would round large integers and turn 1.0 into 1."""
    return json.dumps(value, ensure_ascii=False, sort_keys=True)


def _from_browser(data: Mapping[str, Any]) -> Frame:
    value, meta = (json.loads(data.get(name) or "null") for name in ("value", "meta"))
    if data.get("start") is not None and data["start"] == data.get("end"):
        value = None  # Its words are being retyped. An implied value comes with no span.
    children = tuple(_from_browser(child) for child in data["children"])
    return Frame(data["label"] or "", children, data.get("start"), data.get("end"), value, meta)
