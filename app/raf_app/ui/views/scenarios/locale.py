"""The workspace's locale, beside the encoder that follows from it."""

from __future__ import annotations

import streamlit as st

from raf_app.ui.components.layout import section, table_html
from raf_app.ui.components.notices import confirm, doing
from raf_app.ui.components.text import note
from raf_app.ui.markup import show_html, typed_html
from raf_app.ui.views.scenarios.encoder import show_encoder
from raf_core.data.bank import DEFAULT_LOCALE
from raf_workspace.data.locales import locale_name, locale_samples, offered_locales, set_locale, stated_locale
from raf_workspace.storage.store import Store


def show_locale(store: Store) -> None:
    stated = stated_locale(store)
    locale, names = stated or DEFAULT_LOCALE, offered_locales()
    names = names if locale in names else {locale: locale_name(locale), **names}
    # The box is keyed by the stored value, so that it follows an undo, and by a turn, so that it follows a refusal.
    key = f"locale-{locale}-{st.session_state.setdefault('locale-turn', 0)}"

    def save() -> None:
        st.session_state["locale-turn"] += 1
        confirm(set_locale(store, st.session_state[key]))

    left, right = st.columns(2, gap="large")
    with right:
        show_encoder(store)
    with left:
        section("Locale", "Your users' language, and how their country writes numbers and dates.")
        st.selectbox(
            "Language and country",
            list(names),
            list(names).index(locale),
            lambda code: f"{names[code]} · {code}" if code in names else code,
            accept_new_options=True,
            key=key,
            on_change=doing(save),
        )
        number, day = map(typed_html, locale_samples(locale))
        show_html(
            table_html(
                ["This locale writes", "As"],
                [["Fifteen hundred and a quarter", number], ["The 4th of March, 2026", day]],
            )
        )
        if not stated:
            note("This is the default. Until you choose one, an import that is in another language sets it.")
