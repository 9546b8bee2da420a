"""Each label's place in a palette. A place is given once, so no edit changes another label's colour."""

from __future__ import annotations

import threading
from contextlib import suppress

from raf_workspace.data.labels import list_labels
from raf_workspace.storage.derived import digest, read_derived, write_derived
from raf_workspace.storage.store import Store


class Colours:
    """Intents and scenarios share one run of places, slots have another, and any other names a third.

    A scenario without slots has its intent's place. The file holds only digests, so it keeps no erased text.
    """

    def __init__(self, store: Store) -> None:
        self._store, self._lock, self._known = store, threading.Lock(), dict[str, int]()
        self._runs: dict[str, list[str]] = {}

    def place(self, name: str) -> int:
        if name not in self._known:
            with self._lock:
                is_bare = name.startswith("[IN:") and name.count(" ") == 1
                self._known[name] = self._find(name[1:-2] if is_bare else name)
        return self._known[name]

    def _find(self, name: str) -> int:
        if digest(name) not in self._runs.get(_run_of(name), ()):
            path = self._store.derived / "colours.npz"
            self._runs = (read_derived(path) or (self._runs,))[0]
            if digest(name) not in self._runs.get(_run_of(name), ()):
                # The commonest labels come first, since the first colours differ most.
                for each in (*(it.label for it in sorted(list_labels(self._store), key=lambda it: -it.examples)), name):
                    if digest(each) not in (run := self._runs.setdefault(_run_of(each), [])):
                        run.append(digest(each))
                with suppress(OSError):  # On a full disk, they last as long as this process.
                    write_derived(path, self._runs)
        return self._runs[_run_of(name)].index(digest(name))


def colours_of(store: Store) -> Colours:
    colours: Colours = store.memo.setdefault("colours", Colours(store))
    return colours


def _run_of(name: str) -> str:
    return "slots" if name.startswith("SL:") else "intents" if name.startswith(("IN:", "[IN:")) else "others"
