"""Running a web application on a socket, without letting a slow client hold a connection."""

from __future__ import annotations

import asyncio
import socket
from contextlib import suppress
from typing import Any

import uvicorn
from starlette.types import ASGIApp
from uvicorn.protocols.http.h11_impl import H11Protocol

HEADER_SECONDS = 10.0
# Longer than clients keep an idle connection (Rasa's, 15 s), so that none is closed just as a request sets out on it.
_IDLE_SECONDS = 75


def run_server(app: ASGIApp, listener: socket.socket, **options: Any) -> None:
    """Serve until interrupted. ``options`` are Uvicorn's."""
    # No access log: it would hold the tokens that clients put in the query.
    config = uvicorn.Config(
        app, http=_TimedHeaders, timeout_keep_alive=_IDLE_SECONDS, log_level="warning", access_log=False, **options
    )
    with suppress(KeyboardInterrupt):
        uvicorn.Server(config).run([listener])


class _TimedHeaders(H11Protocol):
    """Closes a connection whose headers are late. Uvicorn's own timer runs only while an answered one is silent."""

    _timer: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._time_headers()

    def data_received(self, data: bytes) -> None:
        super().data_received(data)
        self._time_headers()

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        self._time_headers()

    def _time_headers(self) -> None:
        # A connection leaves ``connections`` when it ends or becomes a WebSocket.
        awaits_headers = self in self.connections and (self.cycle is None or self.cycle.response_complete)
        if awaits_headers and self._timer is None:
            self._timer = self.loop.call_later(HEADER_SECONDS, self.transport.close)
        elif not awaits_headers and self._timer:
            self._timer.cancel()
            self._timer = None
