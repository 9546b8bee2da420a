"""The HTTP service behind ``raf serve``."""

from __future__ import annotations

import secrets
import threading
from collections.abc import Awaitable, Callable
from importlib.metadata import version
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from raf_app.access import LOOPBACK
from raf_app.server.rasa import rasa_response
from raf_core.data.examples import check_text
from raf_core.errors import FrameError
from raf_core.inference.predictions import Parse
from raf_core.parser import Parser

MAX_BODY_BYTES = 1_000_000
MAX_BATCH = 256


class ParseRequest(BaseModel):
    text: str | None = Field(None, description="One utterance.", examples=["rain in Oslo"])
    texts: list[str] | None = Field(None, min_length=1, max_length=MAX_BATCH, description="Several, in place of text.")
    abstain: bool = Field(True, description="False always gives the best frame.")


class RasaRequest(BaseModel):
    text: str


class Node(BaseModel):
    label: str
    start: int | None = None
    end: int | None = None
    children: list[Node]


class Answer(BaseModel):
    text: str
    frame: Node | None = Field(description="Null if the parser abstains.")
    scenario: str | None
    confidence: float = Field(description="The estimated probability of an exact match.")
    is_new: bool = Field(description="Whether the scenario was composed rather than taken from the bank.")


def make_app(parser: Parser, token: str | None = None) -> FastAPI:
    """Without a token the service answers only to loopback host names, so a web page cannot reach it by DNS."""
    # The stock documentation pages load their scripts from the internet.
    app = FastAPI(title="RAF parser", version=version("raf-workbench"), docs_url=None, redoc_url=None)
    # Parsing is bound by the processor, so parsing at once would only multiply the memory.
    turn = threading.Lock()

    def parse_all(texts: list[str], abstain: bool = True) -> list[Parse]:
        for number, text in enumerate(texts, 1):
            try:
                check_text(text)
            except FrameError as error:
                raise FrameError(f"Text {number}: {error}" if len(texts) > 1 else str(error)) from None
        with turn:
            return parser.parse_many(texts, abstain=abstain)

    @app.post("/parse", response_model=Answer | list[Answer])
    def parse(request: ParseRequest) -> Response:
        """Parse `text` into one answer, or `texts` into a list of them."""
        if (request.text is None) == (request.texts is None):
            raise FrameError('Send either {"text": "an utterance"} or {"texts": [...]}.')
        answers = [one.to_dict() for one in parse_all(request.texts or [request.text or ""], request.abstain)]
        return JSONResponse(answers if request.texts else answers[0])

    @app.post("/model/parse")
    def parse_as_rasa(request: RasaRequest) -> dict[str, Any]:
        """Parse `text`, and answer in Rasa's shape."""
        return rasa_response(parse_all([request.text])[0])

    @app.get("/health")
    async def health() -> dict[str, Any]:
        """Needs no token."""
        return {"status": "ok", "scenarios": len(parser.scenarios)}

    @app.exception_handler(FrameError)
    async def refuse_text(request: Request, error: FrameError) -> Response:
        return _refusal(422, str(error))

    @app.exception_handler(RequestValidationError)
    async def refuse_shape(request: Request, error: RequestValidationError) -> Response:
        first = error.errors()[0]
        place = "" if first["type"] == "json_invalid" else ".".join(map(str, first["loc"][1:]))
        advice = 'Send JSON such as {"text": "rain in Oslo"}, with the header Content-Type: application/json.'
        return _refusal(422, f"{place or 'The body'}: {first['msg']}. {advice}")

    app.add_middleware(_Gate, token=token)
    return app


class _Gate:
    """Refuses a request from a stranger, or one that is too large, before its body is parsed."""

    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self.app, self.token = app, token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        if refusal := self._check(Request(scope)):
            return await refusal(scope, receive, send)
        body, more = bytearray(), True
        while more:
            message = await receive()
            body += message.get("body", b"")
            more = message.get("more_body", False)
            if len(body) > MAX_BODY_BYTES:
                too_large = _refusal(413, f"The body is over {MAX_BODY_BYTES:,} bytes. Send fewer texts at a time.")
                return await too_large(scope, receive, send)
        return await self.app(scope, _replay(bytes(body), receive), send)

    def _check(self, request: Request) -> Response | None:
        if self.token is None:
            host = request.headers.get("host", "").lower()
            if (host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]) in LOOPBACK:
                return None
            return _refusal(403, "Without a token this service answers only as 127.0.0.1 or localhost.")
        # Rasa's clients put the token in the query.
        scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
        given = bearer if scheme.lower() == "bearer" else request.query_params.get("token", "")
        if request.scope["path"] == "/health" or secrets.compare_digest(given.encode(), self.token.encode()):
            return None
        refusal = _refusal(401, "The token is missing or wrong. Send the header Authorization: Bearer TOKEN.")
        refusal.headers["WWW-Authenticate"] = "Bearer"
        return refusal


def _replay(body: bytes, receive: Receive) -> Callable[[], Awaitable[Message]]:
    unread: list[Message] = [{"type": "http.request", "body": body}]

    async def again() -> Message:
        return unread.pop() if unread else await receive()

    return again


def _refusal(status: int, reason: str) -> Response:
    return JSONResponse({"detail": reason}, status)
