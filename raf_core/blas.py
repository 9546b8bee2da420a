"""Keeping BLAS to one thread while a parser is fitted or run.

Its rounding depends on its number of threads, which differs between a page, a job and a service. Its idle threads
also spin, and so take the cores from the encoder.
"""

from __future__ import annotations

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

_LOCK = threading.Lock()
_USERS: set[object] = set()
_BEFORE: dict[str, tuple[Any, int]] = {}


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """The limit is the whole process's, so it is lifted only when the last of several threads leaves."""
    with _LOCK:
        _USERS.add(user := object())
        for library in _libraries("scipy.linalg" in sys.modules):
            if library.filepath not in _BEFORE:
                _BEFORE[library.filepath] = library, library.num_threads
                library.set_num_threads(1)
    try:
        yield
    finally:
        with _LOCK:
            _USERS.remove(user)
            while _BEFORE and not _USERS:
                library, threads = _BEFORE.popitem()[1]
                library.set_num_threads(threads)


@cache
def _libraries(has_scipy: bool) -> list[Any]:
    """scipy brings a BLAS of its own, so the search is repeated once it has been imported."""
    from threadpoolctl import ThreadpoolController

    return list(ThreadpoolController().select(user_api="blas").lib_controllers)
