"""What a parser says about an utterance."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from raf_core.data.bank import Bank
from raf_core.data.frames import Frame, tree_html

if TYPE_CHECKING:
    import numpy as np

RANKING_DEPTH = 20
"""How many retrieved scenarios a prediction lists."""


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


@dataclass(frozen=True)
class Parse:
    """A parser's answer. ``frame`` is None if it abstains; ``confidence`` estimates the chance of an exact match.

    ``candidates`` holds the best candidates, best first, even when it abstains. ``frames`` has a frame for each
    request in the utterance, in text order. Of several, ``frame`` and ``candidates`` are the first one's, and
    ``confidence`` is that of them all.
    """

    text: str
    frame: Frame | None
    confidence: float
    candidates: tuple[Candidate, ...] = ()
    frames: tuple[Frame, ...] = ()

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
            "is_new": self.is_new,
        }

    def _repr_html_(self) -> str:
        return "".join(tree_html(frame, self.text) for frame in self.frames) or tree_html(None, self.text)


@dataclass(frozen=True, eq=False)
class Evidence:
    """A tagger's raw beliefs about an utterance, for the audit.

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
    """Everything that scoring, maps and the audit need to know of one utterance. It never abstains.

    ``candidates`` is best first, and empty only if the model found no well-formed frame. ``ranking`` is the
    retriever's order of the bank, and None for a model without one. ``oracle`` is the given scenario as the
    model fills it. ``familiarity`` is the share of train utterances that are less like the train set than
    this one is, and None where the model cannot tell. ``vector`` is the utterance in the model's space.
    ``malformed`` counts the outputs that scored above the best candidate but were not frames. ``sentence`` is a
    frozen encoder's own vector of the utterance, which training has not shaped.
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
    sentence: np.ndarray | None = field(default=None, repr=False)

    @property
    def frame(self) -> Frame | None:
        return self.candidates[0].frame if self.candidates else None


def is_declined(prediction: Prediction, bank: Bank, threshold: float) -> bool:
    """Whether a parser abstains: the utterance is unlike any that it knows, or its intent is off-topic."""
    if prediction.familiarity is not None and prediction.familiarity < threshold:
        return True
    return prediction.frame is not None and prediction.frame.label in bank.off_topic
