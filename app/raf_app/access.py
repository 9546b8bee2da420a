"""Who may reach a server: this machine alone, unless there is a secret."""

from __future__ import annotations

import asyncio
import base64
import secrets
import socket
from collections.abc import Collection
from typing import TYPE_CHECKING

from raf_core.errors import RafError

if TYPE_CHECKING:
    from starlette.types import ASGIApp, Message, Receive, Scope, Send

LOOPBACK = ("127.0.0.1", "localhost", "::1")
_COOKIE = "raf-access"
_WRONG_PASSWORD_SECONDS = 1


def check_address(host: str, secret: str | None, variable: str) -> None:
    """Refuse an address that other machines can reach, unless the secret that ``variable`` should hold is set."""
    if host not in LOOPBACK and not secret:
        kind = variable.removeprefix("RAF_").lower()
        raise RafError(f"Listening on {host} lets other machines in, so it needs a {kind}. Set {variable} to a secret.")


def listen(host: str, port: int) -> socket.socket:
    """Raises ``OSError`` if the address cannot be had."""
    listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    # Accepted connections inherit this. Without it each answer waits 40 ms for the client's acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def cannot_listen(host: str, port: int, error: OSError) -> RafError:
    problem = (error.strerror or str(error)).partition(" (while")[0]
    return RafError(f"Cannot listen on {host}, port {port}: {problem}. Choose another --port or --host.")


def url(host: str, port: int) -> str:
    return f"http://{f'[{host}]' if ':' in host else host}:{port}"


class OriginGate:
    """Refuses what a page from another origin sends, unless that origin is ``allowed``.

    Streamlit's own check trusts every port of localhost, and asks the internet for this machine's public address to
    judge a stranger. Behind this gate it gets no further than its tests for the same or a configured origin.
    """

    def __init__(self, app: ASGIApp, allowed: Collection[str]) -> None:
        self._app, self._allowed = app, {origin.strip().rstrip("/") for origin in allowed}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        from starlette.datastructures import Headers

        if scope["type"] != "lifespan":
            headers = Headers(scope=scope)
            origin, host = headers.get("origin"), headers.get("host")
            if origin not in (None, f"http://{host}", f"https://{host}", *self._allowed):
                return await _refuse(403, "This workbench answers only to its own pages.")(scope, receive, send)
        return await self._app(scope, receive, send)


class PasswordGate:
    """Asks for a password, with the browser's own prompt, before any page, upload, download or socket.

    The right password earns a cookie, since some browsers send no password with a WebSocket.
    """

    def __init__(self, app: ASGIApp, password: str) -> None:
        self._app, self._password, self._ticket = app, password.encode(), secrets.token_urlsafe(32)
        self._guessing = asyncio.Lock()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        from starlette.datastructures import MutableHeaders
        from starlette.requests import HTTPConnection

        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        request = HTTPConnection(scope)
        # Cookies ignore ports, so two workbenches on one machine each need a name.
        cookie = f"{_COOKIE}-{(scope.get('server') or ('', 0))[1]}"
        if secrets.compare_digest(request.cookies.get(cookie, "").encode(), self._ticket.encode()):
            return await self._app(scope, receive, send)
        if await self._is_right(request.headers.get("authorization", "")):

            async def with_cookie(message: Message) -> None:
                if message["type"] == "http.response.start":
                    value = f"{cookie}={self._ticket}; Path=/; HttpOnly; SameSite=Strict"
                    MutableHeaders(scope=message).append("Set-Cookie", value)
                await send(message)

            return await self._app(scope, receive, with_cookie)
        challenge = {"WWW-Authenticate": 'Basic realm="RAF Workbench", charset="UTF-8"'}
        refusal = _refuse(401, "This workbench needs its password. Any user name will do.", challenge)
        return await refusal(scope, receive, send)

    async def _is_right(self, header: str) -> bool:
        scheme, _, encoded = header.partition(" ")
        if scheme.lower() != "basic":
            return False
        try:
            given = base64.b64decode(encoded).partition(b":")[2]
        except ValueError:
            return False
        # Guesses take turns, and a wrong one holds the turn, so that they cannot be tried quickly.
        async with self._guessing:
            if not (is_right := secrets.compare_digest(given, self._password)):
                await asyncio.sleep(_WRONG_PASSWORD_SECONDS)
        return is_right


def _refuse(status: int, reason: str, headers: dict[str, str] | None = None) -> ASGIApp:
    """An application that refuses a request or a WebSocket."""
    from starlette.responses import PlainTextResponse

    async def refusal(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "websocket":
            return await send({"type": "websocket.close", "code": 1008})
        return await PlainTextResponse(reason, status, headers)(scope, receive, send)

    return refusal
