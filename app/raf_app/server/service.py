"""The routes of ``raf serve``."""

from __future__ import annotations

import asyncio
import gc
import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from prometheus_client.exposition import choose_encoder

from raf_app.server.bodies import Answer, ParseRequest, RasaRequest
from raf_app.server.fair_queue import FairQueue
from raf_app.server.gate import RASA_PATH, Gate, refusal
from raf_app.server.metrics import CLIENT_GONE, CountRequests, Metrics
from raf_app.server.model import Model
from raf_app.server.rasa import payload_response, rasa_response
from raf_app.server.traffic import log_parses
from raf_core.data.examples import check_text
from raf_core.data.expectations import NOTHING, Expectation
from raf_core.errors import FrameError, KnowledgeError, RafError
from raf_core.knowledge.resolving import read_now
from raf_core.parser import Parser
from raf_core.pipeline.predictions import Parse


@dataclass(frozen=True)
class _Parsing:
    """How a request is parsed. It keeps the parser that it began with, whatever is loaded meanwhile."""

    parser: Parser
    now: str  # Not a datetime, since one moment is equal in two time zones but its "today" is not.
    abstain: bool = True
    expected: Expectation = NOTHING

    def __call__(self, texts: list[str]) -> list[Parse]:
        slots, intents = self.expected
        return self.parser.parse_many(texts, abstain=self.abstain, now=self.now, expect=slots, intents=intents)


class _Service:
    def __init__(self, load: Callable[[], Model], log: Path | None, stamp: Callable[[], object] | None) -> None:
        if log:
            log_parses(log, [])  # A path that cannot be written is better refused now.
        self._load, self._log, self._log_fails = load, log, False
        self.metrics = Metrics()
        self._queue = FairQueue(self.metrics.batch_size.observe)
        self.metrics.waiting.set_function(lambda: self._queue.waiting)
        # In one thread, loads take turns, and each reuses the memory that the allocator kept from those before.
        self._loader = ThreadPoolExecutor(1)
        self._stamp, self._loaded_at = stamp, stamp and stamp()
        self._model = self._loader.submit(self._ready_model).result()

    async def parse(self, body: ParseRequest, request: Request) -> Response:
        """Parse `text` into one answer, or `texts` into a list of them."""
        if (body.text is None) == (body.texts is None):
            raise FrameError('Send either {"text": "an utterance"} or {"texts": [...]}.')
        parser = (await self._current()).parser
        expected = parser.bank.expecting(body.expect or (), body.intents or ())
        parsing = _Parsing(parser, read_now(body.now).isoformat(), body.abstain, expected)
        answers = [one.to_dict() for one in await self._parse(request, parsing, body.texts or [body.text or ""])]
        return JSONResponse(answers if body.texts else answers[0])

    async def parse_as_rasa(self, body: RasaRequest, request: Request) -> Response:
        """Parse `text`, or read it as a button's payload, and answer in Rasa's shape."""
        model = await self._current()
        if not body.text.strip():  # A bot gets one when its user sends only a picture, say.
            return JSONResponse(rasa_response(model.parser.parse(body.text), model.intents))
        if answer := payload_response(check_text(body.text), model.intents):
            return JSONResponse(answer)
        (parse,) = await self._parse(request, _Parsing(model.parser, read_now(None).isoformat()), [body.text])
        return JSONResponse(rasa_response(parse, model.intents, model.groups))

    async def health(self) -> dict[str, Any]:
        """Needs no token."""
        return {"status": "ok", "scenarios": len((await self._current()).parser.scenarios)}

    async def export_metrics(self, request: Request) -> Response:
        encode, content_type = choose_encoder(request.headers.get("accept", ""))
        return Response(encode(self.metrics.registry), media_type=content_type)

    async def reload(self, request: Request) -> dict[str, Any]:
        """Load the model again, while the old one goes on answering."""
        if "origin" in request.headers:  # Any page that the user visits could post here.
            raise HTTPException(403, "A web page cannot reload the model. Use curl, or another client.")
        try:
            self._model = await asyncio.wrap_future(self._loader.submit(self._ready_model))
        except (RafError, OSError) as error:
            raise HTTPException(409, f"The old model is still in use. {error}") from None
        return await self.health()

    async def _current(self) -> Model:
        """The model. If its workspace has changed, a request waits for the new one, so that a save counts at once."""
        if self._stamp and self._stamp() != self._loaded_at:
            await asyncio.wrap_future(self._loader.submit(self._follow, self._stamp))
        return self._model

    def _follow(self, read_stamp: Callable[[], object]) -> None:
        if (stamp := read_stamp()) != self._loaded_at:  # An earlier request may have had it loaded.
            try:
                self._model = self._ready_model()
            except (RafError, OSError) as error:
                logging.getLogger("uvicorn.error").warning("The old model is still in use. %s", error)
            self._loaded_at = stamp

    def _ready_model(self) -> Model:
        gc.collect()  # A replaced parser has cycles, and would stay until one of our rare full collections.
        model = self._load()
        # This loads whatever is loaded on first use, before any client waits for it.
        rasa_response(model.parser.parse("two of them tomorrow at six for ten minutes"), model.intents)
        self.metrics.loaded.set_to_current_time()
        return model

    async def _parse(self, request: Request, parsing: _Parsing, texts: list[str]) -> list[Parse]:
        for number, text in enumerate(texts, 1):
            try:
                check_text(text)
            except FrameError as error:
                raise FrameError(f"Text {number}: {error}" if len(texts) > 1 else str(error)) from None
        # The body has been read, so all that can still be received is that the client has gone.
        answer, gone = self._queue.submit(parsing, texts), asyncio.ensure_future(request.receive())
        try:
            await asyncio.wait((answer, gone), return_when=asyncio.FIRST_COMPLETED)
        finally:
            answer.cancel()
            gone.cancel()
        if answer.cancelled():
            raise HTTPException(CLIENT_GONE, "The client has gone.")
        self._record(answer.result(), parsing.expected)
        return answer.result()

    def _record(self, parses: list[Parse], expected: Expectation) -> None:
        self.metrics.count_parses(parses)
        if self._log is None:
            return
        try:
            log_parses(self._log, parses, expected)
        except OSError as error:
            if not self._log_fails:
                logging.getLogger("uvicorn.error").warning("Parsing goes on, but the log cannot be written: %s", error)
            self._log_fails = True
        else:
            self._log_fails = False


def make_app(
    load: Callable[[], Model],
    token: str | None = None,
    log: Path | None = None,
    stamp: Callable[[], object] | None = None,
) -> FastAPI:
    """``load`` gives the model: now, at each ``POST /reload``, and whenever ``stamp`` has changed.

    ``log`` is a file for the traffic.
    """
    service = _Service(load, log, stamp)
    # The stock documentation pages load their scripts from the internet.
    app = FastAPI(title="RAF parser", version=version("raf-workbench"), docs_url=None, redoc_url=None)
    app.post("/parse", response_model=Answer | list[Answer])(service.parse)
    app.post(RASA_PATH)(service.parse_as_rasa)
    app.get("/health")(service.health)
    # The schema is for clients, and these are for whoever runs the service.
    app.get("/metrics", include_in_schema=False)(service.export_metrics)
    app.post("/reload", include_in_schema=False)(service.reload)

    @app.exception_handler(FrameError)
    @app.exception_handler(KnowledgeError)
    async def refuse_text(request: Request, error: RafError) -> Response:
        return refusal(422, str(error))

    @app.exception_handler(RequestValidationError)
    async def refuse_shape(request: Request, error: RequestValidationError) -> Response:
        first = error.errors()[0]
        place = "" if first["type"] == "json_invalid" else ".".join(map(str, first["loc"][1:]))
        advice = 'Send JSON such as {"text": "rain in Oslo"}, with the header Content-Type: application/json.'
        return refusal(422, f"{place or 'The body'}: {first['msg']}. {advice}")

    app.add_middleware(Gate, token=token)
    app.add_middleware(CountRequests, service.metrics, {getattr(route, "path", "") for route in app.routes})
    return app
