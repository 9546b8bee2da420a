"""Garbage collection for the processes that are ours: commands and workers. A library call leaves it alone."""

import atexit
import gc


def collect_rarely() -> None:
    """Once torch or many examples are loaded, a full collection takes about a second, and finds nothing."""
    gc.set_threshold(50_000, 20, 20)
    atexit.register(gc.freeze)
