"""The last stages: declining requests, and turning the rest into values and calls.

They need no model, so a stored prediction becomes a parse under any threshold.
"""

from __future__ import annotations

import math
from datetime import datetime

from raf_core.data.bank import Bank
from raf_core.knowledge.calls import Call, make_call
from raf_core.knowledge.resolving import read_now, resolve_frame
from raf_core.pipeline.answers import reply_in
from raf_core.pipeline.predictions import Candidate, Parse, Prediction

DEFAULT_THRESHOLD = 0.02
"""A parser declines a request whose familiarity is below this: about the share of good requests that it declines."""


def served(prediction: Prediction, bank: Bank, threshold: float) -> tuple[Prediction, ...]:
    """The utterance's requests that are answered: those that have a frame, are familiar and are not off-topic."""
    return tuple(
        request
        for request in prediction.requests or (prediction,)
        if request.frame
        and request.frame.label not in bank.off_topic
        and (request.familiarity is None or request.familiarity >= threshold)
    )


def is_declined(prediction: Prediction, bank: Bank, threshold: float) -> bool:
    """Whether the parse has no frame."""
    return not served(prediction, bank, threshold)


def answer(
    prediction: Prediction,
    bank: Bank,
    threshold: float,
    sure_from: float,
    *,
    abstain: bool = True,
    now: datetime | str | None = None,
) -> Parse:
    """The parse that a user gets. It can be sure from a confidence of ``sure_from``; exact matches have 1."""
    text, moment, requests = prediction.text, read_now(now), prediction.requests or (prediction,)
    accepted = served(prediction, bank, threshold)
    taken = accepted if abstain else requests
    resolved = [resolve_frame(request.frame, text, bank, moment) for request in taken if request.frame]
    frames, expected = tuple(frame for frame, _ in resolved), prediction.expected
    found, calls = [each for request in taken for each in request.problems], list[Call]()
    for frame, own in resolved:
        call, more = make_call(frame, text, bank, [*found, *own])
        if frame.label in expected.intents:  # The bot has the rest from earlier turns.
            more = [each for each in more if each.kind != "missing" or each.slot in expected.slots]
        found, calls = [*found, *own, *more], [*calls, call]
    problems, reply = tuple(dict.fromkeys(found)), reply_in(text, bank.locale) if expected else None
    confidence, first = prediction.confidence, (taken or requests)[0]
    # Parsing a stated text needs no model, so it has no runners-up.
    candidates = first.candidates if prediction.source == "model" else (Candidate(first.candidates[0].frame, 0.0, 1.0),)
    if 0 < len(taken) < len(requests):
        confidence = prediction.division * math.prod(request.confidence for request in taken)
    best, confirmed = frames[0] if frames else None, reply.value if reply else None
    source = max((request.source for request in taken or requests), key=("example", "phrasing", "model").index)
    sure = confidence >= sure_from and not problems and len(accepted) == len(requests)
    return Parse(
        text, best, confidence, candidates, frames, source, first.phrasing, problems, sure, (*calls,), confirmed
    )
