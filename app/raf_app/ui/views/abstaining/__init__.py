"""Abstaining: which answers a program may act on, and which requests get no frame."""

from __future__ import annotations

from raf_app.ui.components.address import view_tabs
from raf_app.ui.components.layout import header
from raf_app.ui.components.live import lacks_parser
from raf_app.ui.views.abstaining.declining import show_declining
from raf_app.ui.views.abstaining.sure import show_sure
from raf_workspace.storage.store import Store


def show(store: Store) -> None:
    header("Abstaining", "Which answers your program may act on, and which requests get no frame at all.")
    if lacks_parser(store, "No parser yet", "do_not_disturb_on"):
        return
    view = view_tabs("abstaining", {"sure": "Sure answers", "declining": "Requests that are not yours"})
    (show_sure if view == "sure" else show_declining)(store)
