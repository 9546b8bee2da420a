"""The service's Prometheus metrics. None holds an utterance."""

from __future__ import annotations

import time
from collections.abc import Collection, Iterable

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from raf_core.pipeline.predictions import Parse

CLIENT_GONE = 499
"""The status, as nginx has it, of a request whose client left before the answer."""


class Metrics:
    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        tenths, doublings = [tenth / 10 for tenth in range(1, 11)], [2**power for power in range(7)]
        self.requests = Counter("raf_requests", "Requests.", ["route", "status"], registry=registry)
        self.seconds = Histogram("raf_request_seconds", "Time to answer, with the wait.", ["route"], registry=registry)
        self.parses = Counter("raf_parses", "Utterances parsed.", ["intent"], registry=registry)
        self.declined = Counter("raf_declined", "Utterances declined.", registry=registry)
        self.confidence = Histogram("raf_confidence", "Confidence of each parse.", buckets=tenths, registry=registry)
        self.batch_size = Histogram(
            "raf_batch_size", "Utterances parsed at once.", buckets=doublings, registry=registry
        )
        self.waiting = Gauge("raf_waiting_utterances", "Utterances that wait for a turn.", registry=registry)
        self.loaded = Gauge("raf_model_loaded_timestamp_seconds", "When the model was loaded.", registry=registry)

    def count_parses(self, parses: Iterable[Parse]) -> None:
        for parse in parses:
            if parse.frame is None:
                self.declined.inc()
            else:
                self.parses.labels(parse.frame.label).inc()
                self.confidence.observe(parse.confidence)


class CountRequests:
    """Counts and times every request. A path outside ``routes`` counts as "other", so clients cannot add series."""

    def __init__(self, app: ASGIApp, metrics: Metrics, routes: Collection[str]) -> None:
        self._app, self._metrics, self._routes = app, metrics, routes

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        began, status = time.perf_counter(), CLIENT_GONE

        async def noting_status(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            return await self._app(scope, receive, noting_status)
        except Exception:
            status = 500
            raise
        finally:
            route = scope["path"] if scope["path"] in self._routes else "other"
            self._metrics.requests.labels(route, status).inc()
            self._metrics.seconds.labels(route).observe(time.perf_counter() - began)
