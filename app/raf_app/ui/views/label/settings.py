"""A slot's type, and the settings that go with it."""

from __future__ import annotations

from typing import Any

import streamlit as st
from markupsafe import Markup

from raf_app.ui.components.notices import confirm, doing
from raf_app.ui.components.text import placed_error
from raf_app.ui.markup import show_html
from raf_app.ui.navigation import link_html
from raf_core.data.slot_settings import applies
from raf_core.data.slots import check_pattern
from raf_core.errors import KnowledgeError, PatternError
from raf_workspace.data.labels import LabelInfo, label_info
from raf_workspace.data.locales import current_locale
from raf_workspace.data.values import set_slot
from raf_workspace.errors import StaleEdit
from raf_workspace.storage.store import Store

_TYPES = {
    "text": ("Text", ""),
    "number": ("Number", "“twenty two” gives 22."),
    "datetime": ("Date and time", "“tomorrow at six” gives a time, “next week” a period, and “every day” a repeat."),
    "duration": ("Duration", "“ninety minutes” gives 5400. The value and its range are in seconds."),
    "money": ("Money", "“$2.5k” gives 2500, with its currency."),
    "boolean": ("Yes or no", "Its value is true or false, which a phrasing or an example may imply without words."),
    "free-text": ("Free text", "A message or a note. It is kept whole, and never cut into requests."),
}
_PREFERENCES = {"auto": "The request's tense", "past": "The past", "future": "The future"}
_NAMES = {"min": "minimum", "max": "maximum", "prefer": "preference", "closed": "list"}


def show_settings(store: Store, info: LabelInfo) -> None:
    """Each box is keyed by its stored value, so that it follows an undo, and saves only its own setting."""
    refused = st.session_state.setdefault("slot-refusals", 0)
    keys = {name: f"slot-{name}-{info.label}-{value}-{refused}" for name, value in info.settings.items()}

    def save(name: str) -> None:
        chosen = st.session_state[keys[name]]
        if getattr(label_info(store, info.label), name) not in (getattr(info, name), chosen):
            what = _NAMES.get(name, name)
            raise StaleEdit(f"The {what} was changed elsewhere to what you now see, so yours was not saved: {chosen}")
        if name != "pattern" or not _problem(chosen):
            try:
                confirm(set_slot(store, info.label, **{name: chosen}))
            except KnowledgeError:
                st.session_state["slot-refusals"] += 1  # The box shows what is stored again.
                raise

    def tied(name: str) -> dict[str, Any]:
        return {"key": keys[name], "on_change": doing(save, name)}

    with st.container(horizontal=True, vertical_alignment="bottom"):
        at = list(_TYPES).index(info.type)
        st.selectbox(
            "Type",
            list(_TYPES),
            at,
            lambda type: _TYPES[type][0],
            help="Helps to find the words, and gives them a value.",
            width=170,
            **tied("type"),
        )
        for name in ("min", "max") if applies("min", info.type) else ():
            bound = "" if info.settings[name] is None else str(info.settings[name])
            st.text_input(
                _NAMES[name].capitalize(), bound, placeholder="None", autocomplete="off", width=110, **tied(name)
            )
        if applies("prefer", info.type):
            at, hint = list(_PREFERENCES).index(info.prefer), "Whether “Monday” is the last one or the next."
            st.selectbox(
                "Prefers", list(_PREFERENCES), at, _PREFERENCES.__getitem__, help=hint, width=200, **tied("prefer")
            )
        hint = r"A regular expression, such as [A-Z]{2}\d{4}. Enter saves."
        pattern = st.text_input("Pattern", info.pattern, placeholder=hint, autocomplete="off", **tied("pattern"))
        if applies("closed", info.type):
            st.toggle(
                "Closed", info.closed, help="Only its phrases, type and pattern may fill this slot.", **tied("closed")
            )
    with st.container():
        if problem := _problem(pattern):
            placed_error(problem)
        elif info.closed and not (info.phrases or info.pattern or info.type != "text"):
            st.warning("This slot is closed, but it has no phrase, type or pattern yet.", icon=":material/warning:")
        elif info.type != "text":
            locale = link_html(current_locale(store), "scenarios", view="locale")
            reading = "" if info.type == "free-text" else Markup(" Words are read by the locale {}.").format(locale)
            show_html(Markup('<p class="raf-note">{}{}</p>').format(_TYPES[info.type][1], reading))


def _problem(pattern: str) -> PatternError | None:
    try:
        check_pattern(pattern)
    except PatternError as error:
        return error
    return None
