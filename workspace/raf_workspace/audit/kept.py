"""Predictions with their evidence in a file, from which they come back the same."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from math import prod
from pathlib import Path
from typing import Any

import numpy as np

from raf_core.data.frames import Frame
from raf_core.inference.predictions import Candidate, Evidence, Prediction
from raf_workspace.storage.derived import read_derived, write_derived


def write_predictions(path: Path, content: str, predictions: Sequence[Prediction]) -> None:
    """``content`` is a digest of whatever decided them."""
    names: dict[Hashable, int] = {}
    rows = [_row(prediction, names) for prediction in predictions]
    numbers = np.concatenate([array.ravel() for each in predictions for array in _arrays(each).values()])
    write_derived(path, {"content": content, "names": list(names), "rows": rows}, {"numbers": numbers})


def read_predictions(path: Path, content: str) -> list[Prediction] | None:
    """None unless the file holds the predictions for this ``content``."""
    stored = read_derived(path)
    return list(_predictions(stored[0], stored[1]["numbers"])) if stored and stored[0]["content"] == content else None


def _arrays(prediction: Prediction) -> dict[str, np.ndarray]:
    arrays = {"vector": prediction.vector, "sentence": prediction.sentence}
    if evidence := prediction.evidence:
        arrays |= {"tags": evidence.tag_probabilities, "intents": evidence.intent_probabilities}
    return {name: array for name, array in arrays.items() if array is not None}


def _row(prediction: Prediction, names: dict[Hashable, int]) -> dict[str, Any]:
    """All but the arrays. Scenarios and lists of labels recur, so they are written as their numbers in ``names``."""

    def numbered(*things: Hashable) -> list[int]:
        return [names.setdefault(thing, len(names)) for thing in things]

    row = {
        "text": prediction.text,
        "candidates": [
            [each.frame.to_dict(), float(each.score), float(each.probability), bool(each.is_new)]
            for each in prediction.candidates
        ],
        "confidence": float(prediction.confidence),
        "ranking": None if prediction.ranking is None else numbered(*prediction.ranking),
        "oracle": prediction.oracle and prediction.oracle.to_dict(),
        "familiarity": None if prediction.familiarity is None else float(prediction.familiarity),
        "shapes": {name: array.shape for name, array in _arrays(prediction).items()},
        "malformed": prediction.malformed,
    }
    if evidence := prediction.evidence:
        row["evidence"] = [evidence.words, *numbered(evidence.tags, evidence.intents)]
    return row


def _predictions(record: dict[str, Any], numbers: np.ndarray) -> Iterator[Prediction]:
    names: list[Any] = [name if isinstance(name, str) else tuple(name) for name in record["names"]]
    at = 0
    for row in record["rows"]:
        arrays = {}
        for name, shape in row["shapes"].items():
            arrays[name] = numbers[at : (at := at + prod(shape))].reshape(shape)
        evidence = None
        if "evidence" in row:
            words, tags, intents = row["evidence"]
            spans = tuple((start, end) for start, end in words)
            evidence = Evidence(spans, names[tags], arrays["tags"], names[intents], arrays["intents"])
        yield Prediction(
            row["text"],
            tuple(Candidate(Frame.from_dict(frame), *rest) for frame, *rest in row["candidates"]),
            row["confidence"],
            arrays["vector"],
            ranking=None if row["ranking"] is None else tuple(names[number] for number in row["ranking"]),
            oracle=row["oracle"] and Frame.from_dict(row["oracle"]),
            familiarity=row["familiarity"],
            evidence=evidence,
            malformed=row["malformed"],
            sentence=arrays.get("sentence"),
        )
