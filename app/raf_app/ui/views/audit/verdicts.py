"""What the Audit page's buttons do. Each leaves a notice, and moves the queue on if it succeeds."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import streamlit as st

from raf_app.ui.components.address import set_in_address
from raf_app.ui.components.correction import stop_correcting
from raf_app.ui.components.notices import confirm, refusals, tell
from raf_core.audit.findings import Finding, Fix
from raf_workspace.audit import decisions
from raf_workspace.audit.decisions import Decision
from raf_workspace.data.examples import StoredExample
from raf_workspace.storage.history import Change
from raf_workspace.storage.store import Store

SETTLING = "audit-settling"
"""Where the session keeps the key of the finding whose fixes are previewed, and any ids that they are narrowed to."""


@dataclass(frozen=True)
class Verdicts:
    """``following`` is the key of the finding to open next."""

    store: Store
    finding: Finding
    following: str | None

    def accept(self, fix: Fix) -> None:
        with _acting(self.following):
            change = decisions.accept(self.store, self.finding, fix)
            confirm(change, f"{change.summary} · changed test rows" if change and change.test_rows else None)

    def dismiss(self) -> None:
        with _acting(self.following):
            decisions.dismiss(self.store, self.finding)
            tell("Dismissed. Later audits will leave it out; press U to bring it back.")

    def correct(self, example: StoredExample) -> Change | None:
        """Errors are left to the editor, which keeps the draft."""
        change = decisions.correct(self.store, self.finding, example)
        open_finding(self.following)
        return change


def take_back(store: Store, decision: Decision) -> None:
    with _acting(decision.key):
        decisions.take_back(store, decision)
        tell("Undone. The finding is back in the queue.")


def start_settling(key: str, ids: Iterable[str] | None = None) -> None:
    st.session_state[SETTLING] = key, None if ids is None else frozenset(ids)


def open_finding(key: str | None) -> None:
    stop_correcting()
    st.session_state.pop(SETTLING, None)
    set_in_address("finding", key)


@contextmanager
def _acting(then: str | None) -> Iterator[None]:
    with refusals():
        yield
        open_finding(then)
