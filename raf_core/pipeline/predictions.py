"""What a parser says about an utterance."""

from __future__ import annotations

import html
import json
import zlib
from base64 import b64decode, b64encode
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from raf_core.data.expectations import NOTHING, Expectation
from raf_core.data.frames import Frame, tree_html
from raf_core.data.slots import Problem
from raf_core.knowledge.calls import Call
from raf_core.pipeline.remarks import problem_text, source_text


@dataclass(frozen=True)
class Candidate:
    """One possible frame of an utterance.

    ``score`` is the unnormalised log score that candidates are ranked by, ``probability`` its share among
    the candidates that were tried, and ``is_new`` says that its scenario is not in the bank.
    """

    frame: Frame
    score: float
    probability: float
    is_new: bool = False

    @property
    def scenario(self) -> str:
        return self.frame.scenario


Source = Literal["example", "phrasing", "model"]


@dataclass(frozen=True)
class Parse:
    """A parser's answer. ``frame`` is None if it abstains; ``confidence`` estimates the chance of an exact match.

    ``candidates`` holds the best candidates, best first, even when it abstains. ``frames`` has a frame for each
    request in the utterance, in text order. Of several, ``frame`` and ``candidates`` are the first one's, and
    ``confidence`` is that of them all.

    ``source`` says where the frame came from, and ``phrasing`` is the template that gave or suggested it.
    ``problems`` lists the slots whose values a program cannot act on. ``sure`` says that a program may act on the
    parse: it has no problem, and answers like it reach the parser's precision.

    ``calls`` has a call for each frame. In a conversation, ``confirmed`` says whether it opens with a yes or a no.
    """

    text: str
    frame: Frame | None
    confidence: float
    candidates: tuple[Candidate, ...] = ()
    frames: tuple[Frame, ...] = ()
    source: Source = "model"
    phrasing: str | None = None
    problems: tuple[Problem, ...] = ()
    sure: bool = False
    calls: tuple[Call, ...] = field(default=(), hash=False)
    confirmed: bool | None = None

    def __post_init__(self) -> None:
        if self.frame and not self.frames:
            object.__setattr__(self, "frames", (self.frame,))

    @property
    def scenario(self) -> str | None:
        return self.frame.scenario if self.frame else None

    @property
    def is_new(self) -> bool:
        """Whether the frame was composed, so that its scenario is not in the bank."""
        return self.frame is not None and bool(self.candidates) and self.candidates[0].is_new

    def to_dict(self) -> dict[str, Any]:
        """The JSON form that ``raf parse`` prints."""
        return {
            "text": self.text,
            "frame": self.frame.to_dict() if self.frame else None,
            "frames": [frame.to_dict() for frame in self.frames],
            "scenario": self.scenario,
            "confidence": self.confidence,
            "sure": self.sure,
            "is_new": self.is_new,
            "source": self.source,
            "phrasing": self.phrasing,
            "problems": [problem._asdict() for problem in self.problems],
            "calls": [call._asdict() for call in self.calls],
            "confirmed": self.confirmed,
        }

    def _repr_html_(self) -> str:
        trees = "".join(tree_html(frame, self.text) for frame in self.frames) or tree_html(None, self.text)
        said = [source_text(self.source, self.phrasing, len(self.frames))] if self.frame else []
        said += map(problem_text, self.problems)
        return trees + "".join(f"<p>{html.escape(sentence)}</p>" for sentence in said)


@dataclass(frozen=True, eq=False)
class Evidence:
    """The ridge's probabilities for a held-out utterance, which the audit compares with its annotation.

    ``tags`` starts with ``O`` and goes on ``B-SL:X``, ``I-SL:X`` for each leaf slot. ``tag_probabilities``
    is ``[words, tags]`` and ``intent_probabilities`` is ``[intents]``, for the root.
    """

    words: tuple[tuple[int, int], ...]
    tags: tuple[str, ...]
    tag_probabilities: np.ndarray
    intents: tuple[str, ...]
    intent_probabilities: np.ndarray


@dataclass(frozen=True, eq=False)
class Prediction:
    """All that a parser works out about an utterance before it decides whether to decline it.

    - ``candidates`` is best first, and empty only if the model found no well-formed frame.
    - ``vector`` is the encoder's unit vector of the utterance.
    - ``ranking`` is the retriever's order of the bank, and None for a model without one.
    - ``oracle`` is the gold scenario as the model fills it, where one was given.
    - ``familiarity`` is the share of train utterances that are less like the train set than this one is, and None
      where the model cannot tell.
    - ``malformed`` counts the outputs that scored above the best candidate but were not frames.
    - ``source`` says whether the frame is a train example's, a phrasing's or the model's.
    - ``phrasing`` is the template that gave the frame, or that suggested it to the model. ``problems`` are
      those that the template shows, such as a number outside its range.
    - ``reading`` has each word that the model read, with its span, if it skipped or respelled any.
    - ``requests`` has a prediction for each request, if the utterance has several. ``candidates`` are then the first
      one's, ``confidence`` is that of them all, and ``familiarity`` is the highest. Each request has its ``end``.
    - ``division`` is the probability that the utterance was rightly split, or rightly left whole.
    - ``expected`` is the context that it was parsed in, with every intent that is open.
    """

    text: str
    candidates: tuple[Candidate, ...]
    confidence: float
    vector: np.ndarray = field(repr=False)
    ranking: tuple[str, ...] | None = None
    oracle: Frame | None = None
    familiarity: float | None = None
    evidence: Evidence | None = field(default=None, repr=False)
    malformed: int = 0
    source: Source = "model"
    requests: tuple[Prediction, ...] = ()
    division: float = 1.0
    phrasing: str | None = None
    problems: tuple[Problem, ...] = ()
    reading: tuple[tuple[int, int, str], ...] = ()
    end: int = 0
    expected: Expectation = NOTHING

    @property
    def frame(self) -> Frame | None:
        return self.candidates[0].frame if self.candidates else None

    def to_bytes(self) -> bytes:
        """Compressed JSON. Arrays are kept in half precision, which is all that a parser gives them."""
        return zlib.compress(json.dumps(self, default=_to_json, separators=(",", ":")).encode(), 1)

    @classmethod
    def from_bytes(cls, stored: bytes) -> Prediction:
        return _from_json(json.loads(zlib.decompress(stored)))


def half_precision(array: np.ndarray) -> np.ndarray:
    """The array in float32, with values that ``Prediction.to_bytes`` keeps exactly."""
    return array.astype(np.float16).astype(np.float32)


def _to_json(item: Any) -> Any:
    if isinstance(item, np.ndarray):
        return [item.shape, b64encode(item.astype("<f2").tobytes()).decode()]
    return item.to_dict() if isinstance(item, Frame) else vars(item)


def _array(stored: list[Any]) -> np.ndarray:
    return np.frombuffer(b64decode(stored[1]), "<f2").reshape(stored[0]).astype(np.float32)


def _from_json(data: dict[str, Any]) -> Prediction:
    if evidence := data["evidence"]:
        data["evidence"] = Evidence(
            tuple(map(tuple, evidence["words"])),
            tuple(evidence["tags"]),
            _array(evidence["tag_probabilities"]),
            tuple(evidence["intents"]),
            _array(evidence["intent_probabilities"]),
        )
    data["candidates"] = tuple(
        Candidate(**each | {"frame": Frame.from_dict(each["frame"])}) for each in data["candidates"]
    )
    data["vector"] = _array(data["vector"])
    data["ranking"] = None if data["ranking"] is None else tuple(data["ranking"])
    data["problems"] = tuple(Problem(*each) for each in data["problems"])
    data["expected"] = Expectation.of(*data.get("expected", ()))
    data["reading"] = tuple(map(tuple, data["reading"]))
    data["oracle"] = data["oracle"] and Frame.from_dict(data["oracle"])
    data["requests"] = tuple(map(_from_json, data["requests"]))
    return Prediction(**data)
