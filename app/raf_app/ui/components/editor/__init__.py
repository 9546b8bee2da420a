"""The span editor, for every place where an example can be edited.

The draft lives in the browser. The server is asked only to read the bracket form, to suggest a frame and to save.
"""

from __future__ import annotations

import hashlib
import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import streamlit as st

from raf_app.ui.theme import label_color
from raf_core.data.editing import carry_over
from raf_core.data.examples import check_text
from raf_core.data.frames import Frame, fit_frame
from raf_core.data.notation import read_frame
from raf_core.errors import NotationError, RafError

# Streamlit serves a component as one module, so these share a scope and are joined in this order.
_SCRIPTS = ("text.js", "tree.js", "picker.js", "draft.js", "view.js", "editor.js")
_REPLY = "span-editor-reply"


@dataclass(frozen=True)
class Edited:
    """A checked utterance and frame, with the version of the example that the user began on."""

    text: str
    frame: Frame
    version: int | None = None


@dataclass(frozen=True)
class Action:
    """A button beside Save. ``on_click`` runs before the page does; ``shortcut`` is a letter, pressed with Alt."""

    label: str
    on_click: Callable[[], object]
    shortcut: str | None = None


def edit_example(
    key: str,
    text: str = "",
    frame: Frame | None = None,
    *,
    labels: Iterable[str],
    version: int | None = None,
    suggest: Callable[[str], Frame | None] | None = None,
    save_label: str = "Save",
    actions: Sequence[Action] = (),
    focus: bool = False,
) -> Edited | None:
    """Draw the editor, and return what was entered in the one rerun that follows Save.

    Unsaved work stays for as long as ``key`` does, so a refused save loses nothing. ``labels`` are offered in
    their order. ``suggest`` fills in an utterance that has no frame; it is called only when one is wanted.
    """
    widget = _widget_key(key)
    edited = None
    if (request := _request(widget)) and request["kind"] != "action":
        reply, edited = _answer(request, suggest)
        # The reply outlives this rerun, which the caller may cut short before it reaches the browser.
        st.session_state[_REPLY] = {"token": request["token"], **reply}

    def run_action() -> None:
        if (request := _request(widget)) and request["kind"] == "action":
            actions[request["index"]].on_click()

    known = list(dict.fromkeys([*labels, *(node.label for node in (frame.walk() if frame else ()))]))
    _component()(
        key=widget,
        on_request_change=run_action,
        data={
            "key": widget,
            "source": {"text": text, "frame": _to_browser(frame) if frame else None, "version": version},
            "labels": known,
            "colors": {label: label_color(label) for label in known},
            "canSuggest": suggest is not None,
            "saveLabel": save_label,
            "actions": [{"label": action.label, "shortcut": action.shortcut} for action in actions],
            "focus": focus,
            "reply": st.session_state.get(_REPLY),
        },
    )
    return edited


def is_open(key: str) -> bool:
    """Whether the last run drew this editor, which may therefore hold unsaved work."""
    return _widget_key(key) in st.session_state


def _widget_key(key: str) -> str:
    # A component's key may not hold a double underscore, and callers build theirs from users' text.
    return "span-editor-" + hashlib.blake2b(key.encode(), digest_size=8).hexdigest()


@cache
def _component() -> Callable[..., object]:
    def read(*names: str) -> str:
        return "\n".join(Path(__file__).with_name(name).read_text(encoding="utf-8") for name in names)

    return st.components.v2.component(
        "span_editor", html=read("editor.html"), css=read("editor.css"), js=read(*_SCRIPTS)
    )


def _request(widget: str) -> Mapping[str, Any] | None:
    return (st.session_state.get(widget) or {}).get("request")


def _answer(
    request: Mapping[str, Any], suggest: Callable[[str], Frame | None] | None
) -> tuple[dict[str, Any], Edited | None]:
    try:
        text = check_text(request["text"])
        if request["kind"] == "suggest":
            suggestion = suggest(text) if suggest else None
            return {"frame": _to_browser(suggestion) if suggestion else None}, None
        frame = _from_browser(request["frame"])
        if request["brackets"] is not None:
            frame = carry_over(frame, read_frame(request["brackets"], text))
        frame = fit_frame(text, frame)
    except NotationError as error:
        return {"problem": f"{error.problem}.", "position": error.position}, None
    except RafError as error:
        return {"problem": str(error)}, None
    return {"frame": _to_browser(frame)}, Edited(text, frame, request["version"]) if request["kind"] == "save" else None


def _to_browser(node: Frame) -> dict[str, Any]:
    data: dict[str, Any] = {"label": node.label, "children": [_to_browser(child) for child in node.children]}
    if node.start is not None:
        data.update(start=node.start, end=node.end)
    if node.value is not None or node.meta:
        # As a string, since JavaScript would round large integers and turn 1.0 into 1.
        data["kept"] = json.dumps([node.value, node.meta])
    return data


def _from_browser(data: Mapping[str, Any]) -> Frame:
    value, meta = json.loads(data.get("kept") or "[null, null]")
    children = tuple(_from_browser(child) for child in data["children"])
    return Frame(data["label"] or "", children, data.get("start"), data.get("end"), value, meta)
