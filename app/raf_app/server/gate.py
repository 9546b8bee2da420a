"""What the service refuses before a request reaches its route."""

from __future__ import annotations

import asyncio
import json
import secrets

from fastapi import HTTPException, Request, Response
from fastapi.responses import JSONResponse
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from raf_app.access import LOOPBACK

MAX_BODY_BYTES = 1_000_000
BODY_SECONDS = 30.0
RASA_PATH = "/model/parse"


def refusal(status: int, reason: str) -> Response:
    return JSONResponse({"detail": reason}, status, {"WWW-Authenticate": "Bearer"} if status == 401 else None)


class Gate:
    """Refuses a request from a stranger, or one whose body is too large or too slow.

    Without a token it admits only loopback host names, so that a web page cannot reach the service by DNS.
    """

    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self._app, self._token = app, token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        try:
            unread: list[Message] = [{"type": "http.request", "body": await self._admit(Request(scope, receive))}]
        except HTTPException as error:
            return await refusal(error.status_code, error.detail)(scope, receive, send)
        except ClientDisconnect:
            return None

        async def replay() -> Message:
            return unread.pop() if unread else await receive()

        return await self._app(scope, replay, send)

    async def _admit(self, request: Request) -> bytes:
        if self._token is None:
            host = request.headers.get("host", "").lower()
            if (host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]) not in LOOPBACK:
                raise HTTPException(403, "Without a token this service answers only as 127.0.0.1 or localhost.")
            return await _read_body(request)
        scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
        given = bearer if scheme.lower() == "bearer" else request.query_params.get("token", "")
        if request.scope["path"] == "/health" or _same(given, self._token):
            return await _read_body(request)
        if request.scope["path"] == RASA_PATH and _same(_token_in(body := await _read_body(request)), self._token):
            return body
        raise HTTPException(401, "The token is missing or wrong. Send the header Authorization: Bearer TOKEN.")


async def _read_body(request: Request) -> bytes:
    body = bytearray()
    try:
        async with asyncio.timeout(BODY_SECONDS):
            async for chunk in request.stream():
                body += chunk
                if len(body) > MAX_BODY_BYTES:
                    raise HTTPException(413, f"The body is over {MAX_BODY_BYTES:,} bytes. Send fewer texts at a time.")
    except TimeoutError:
        raise HTTPException(408, f"The body did not arrive within {BODY_SECONDS:g} s. Send it again.") from None
    return bytes(body)


def _token_in(body: bytes) -> str:
    """A Rasa bot sends its token beside the text, as a number if its YAML makes it one."""
    try:
        token = json.loads(body)["token"]
    except (ValueError, RecursionError, KeyError, TypeError):
        return ""
    return str(token) if type(token) in (str, int) else ""


def _same(given: str, token: str) -> bool:
    return secrets.compare_digest(*(text.encode(errors="surrogatepass") for text in (given, token)))
