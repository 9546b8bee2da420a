"""Working out what a change did to the live parser in the background, so that no page waits for it."""

from __future__ import annotations

from concurrent.futures import Future, ThreadPoolExecutor

from raf_workspace.live.effects import Effect, effect_since
from raf_workspace.live.parser import live_engine
from raf_workspace.storage.store import Store

_thread = ThreadPoolExecutor(1, "effects")


def watch_change(store: Store, change_id: str) -> Future[Effect]:
    """Cancel the future once nobody wants it, or a run of quick saves queues up work."""
    return _thread.submit(lambda: effect_since(store, int(change_id) - 1, live_engine(store)))
