"""Answers as Rasa 3.6's own ``/model/parse`` gives them. A bot does nothing more to an external NLU's answer."""

from __future__ import annotations

import json
import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import Any

from raf_core.data.frames import INTENT, Frame
from raf_core.pipeline.entity_groups import GroupTagger
from raf_core.pipeline.predictions import Parse

FALLBACK = "nlu_fallback"
_DETAILS = ("period", "rrule", "unit", "alternatives")
_PAYLOAD = re.compile(r"/(?P<intent>[^{@]+)(?:@(?P<confidence>[0-9.]+))?(?P<entities>\{.+\})?")
_INTENT_NAME = re.compile(r"\w[\w.+:-]*")
_RETRIEVAL = re.compile(r"([^/]+)/[^/]+")


def payload_response(text: str, intents: Collection[str]) -> dict[str, Any] | None:
    """The answer to a button's payload, such as ``/choose@0.9{"size": "large"}``; None if the text is prose.

    Rasa takes any intent of the bot's domain. One that only buttons send has no examples, and so is not among the
    labels in ``intents``: any single word will do too.
    """
    payload = _PAYLOAD.match(text := text.strip())
    name = payload["intent"].strip() if payload else ""
    if not payload or not (INTENT + name in intents or _INTENT_NAME.fullmatch(name)):
        return None
    try:
        confidence = min(float(payload["confidence"] or 1), 1.0)
    except ValueError:
        confidence = 0.0
    try:
        # What JSON cannot carry back, NaN and lone surrogates, counts as malformed.
        given = json.loads(payload["entities"] or "{}")
        json.dumps(given, allow_nan=False, ensure_ascii=False).encode()
    except (ValueError, RecursionError):
        given = {}
    start, end = payload.span("entities")
    entities = [
        {"entity": entity, "value": value, "start": start, "end": end, "extractor": "RegexMessageHandler"}
        for entity, values in given.items()
        for value in (values if isinstance(values, list) else [values])
    ]
    return _response(text, name, {name: confidence}, entities, intents)


def rasa_response(parse: Parse, intents: Collection[str] = (), groups: GroupTagger | None = None) -> dict[str, Any]:
    """Rasa's shape is flat, so the intent is the first frame's, and the entities are every frame's leaf slots.

    An intent's confidence is the probability of the candidates that have it, and an entity's that of the whole frame.
    Implied values come last, each with an empty span.
    """
    probabilities = _summed((candidate.frame.label[3:], candidate.probability) for candidate in parse.candidates)
    name = parse.frame.label[3:] if parse.frame else FALLBACK
    leaves = [leaf for frame in parse.frames for leaf in frame.leaves() if leaf.start != leaf.end]
    tagged = list(zip(leaves, (groups or GroupTagger()).tag(parse.text, leaves), strict=True))
    tagged += [(leaf, "") for frame in parse.frames for leaf in frame.leaves() if leaf.is_implied]
    return _response(parse.text, name, probabilities, [_entity(parse, *pair) for pair in tagged], intents)


def _response(
    text: str, name: str, probabilities: dict[str, float], entities: list[dict[str, Any]], intents: Collection[str]
) -> dict[str, Any]:
    """``name`` and the keys of ``probabilities`` are whole names, such as ``faq/opening_hours``."""
    # The chosen one leads, even where another has more probability spread over its candidates.
    ranked = {name: 1.0} | probabilities
    merged = _summed((_retrieval_intent(whole) or whole, probability) for whole, probability in ranked.items())
    merged = {_retrieval_intent(name) or name: 1.0} | merged
    ranking = [{"name": intent, "confidence": min(probability, 1.0)} for intent, probability in merged.items()]
    response = {"text": text, "intent": ranking[0], "entities": entities, "intent_ranking": ranking}
    if retrieval_intents := sorted({intent for label in intents if (intent := _retrieval_intent(label[3:]))}):
        keys = {whole: probability for whole, probability in ranked.items() if _retrieval_intent(whole)}
        selectors = {"default": keys} | {
            intent: {key: keys[key] for key in keys if _retrieval_intent(key) == intent} for intent in retrieval_intents
        }
        selections = {selector: _selection(choices) for selector, choices in selectors.items() if choices}
        response["response_selector"] = {"all_retrieval_intents": retrieval_intents, **selections}
    return response


def _summed(probabilities: Iterable[tuple[str, float]]) -> dict[str, float]:
    """Each name's total, the largest first."""
    totals: defaultdict[str, float] = defaultdict(float)
    for name, probability in probabilities:
        totals[name] += probability
    return dict(sorted(totals.items(), key=lambda pair: -pair[1]))


def _retrieval_intent(name: str) -> str | None:
    """``faq`` for ``faq/opening_hours``."""
    return match[1] if (match := _RETRIEVAL.fullmatch(name)) else None


def _selection(probabilities: dict[str, float]) -> dict[str, Any]:
    """A response selector's choice, which is the first key. The bot takes the response's text from its own domain."""
    total = sum(probabilities.values()) or 1
    ranking = [{"intent_response_key": key, "confidence": mass / total} for key, mass in probabilities.items()]
    key = next(iter(probabilities))
    return {
        "response": {**ranking[0], "responses": [{"text": key}], "utter_action": f"utter_{key}"},
        "ranking": ranking,
    }


def _entity(parse: Parse, leaf: Frame, group: str) -> dict[str, Any]:
    entity, _, role = leaf.label[3:].partition(":")
    details = {name: said for name, said in leaf.to_dict().items() if name in _DETAILS}
    return {
        "entity": entity,
        "start": leaf.start,
        "end": leaf.end,
        "value": leaf.text_in(parse.text) if leaf.value is None else leaf.value,
        "confidence_entity": parse.confidence,
        "extractor": "RAF",
        **({"role": role} if role else {}),
        **({"group": group} if group else {}),
        **({"additional_info": details} if details else {}),
    }
