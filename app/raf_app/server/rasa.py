"""A parse in the shape of Rasa's ``/model/parse`` response."""

from __future__ import annotations

from collections import defaultdict
from typing import Any

from raf_core.data.frames import Frame
from raf_core.inference.predictions import Parse

FALLBACK = "nlu_fallback"


def rasa_response(parse: Parse) -> dict[str, Any]:
    """Rasa's shape is flat, so the entities are the leaf slots. On abstaining the intent is ``nlu_fallback``.

    An intent's confidence is the probability of the candidates that have it, and an entity's that of the whole frame.
    """
    probabilities: defaultdict[str, float] = defaultdict(float)
    for candidate in parse.candidates:
        probabilities[candidate.frame.label[3:]] += candidate.probability
    name = parse.frame.label[3:] if parse.frame else FALLBACK
    intent = {"name": name, "confidence": min(probabilities.pop(name, 1.0), 1.0)}
    others = sorted(probabilities.items(), key=lambda pair: -pair[1])
    leaves = [leaf for leaf in parse.frame.leaves() if leaf.start != leaf.end] if parse.frame else []
    return {
        "text": parse.text,
        "intent": intent,
        "entities": [_entity(leaf, parse) for leaf in leaves],
        "intent_ranking": [intent, *({"name": other, "confidence": mass} for other, mass in others)],
    }


def _entity(leaf: Frame, parse: Parse) -> dict[str, Any]:
    entity, _, role = leaf.label[3:].partition(":")
    return {
        "entity": entity,
        "start": leaf.start,
        "end": leaf.end,
        "value": leaf.text_in(parse.text),
        "confidence_entity": parse.confidence,
        "extractor": "RAF",
        **({"role": role} if role else {}),
    }
