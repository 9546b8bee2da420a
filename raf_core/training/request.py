"""What a recipe is asked to train, and what it gives back."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any

from raf_core.data.bank import Bank
from raf_core.data.examples import Example, identity
from raf_core.data.frames import Frame
from raf_core.knowledge.phrasings import generate_examples
from raf_core.knowledge.teaching import worded_bank, worded_rows

_PATHS = ("parent", "cache", "checkpoints")


@dataclass(frozen=True)
class TrainingRequest:
    """Everything that decides a run. Rows are labelled, and ``bank`` holds every train row's scenario.

    ``encoder`` is a hub name or a folder; None takes the parent's, else the recipe's own. ``settings``
    overrides single values of the preset. ``parent`` is a model folder to start from. ``cache`` is a folder
    for encoder features, and ``checkpoints`` one from which an interrupted run resumes. ``unlabelled`` has
    utterances for a recipe that can teach itself from them. They are in no JSON form, so they never leave this process.
    """

    train: Sequence[Example]
    eval: Sequence[Example]
    bank: Bank
    recipe: str = "quick"
    preset: str | None = None
    encoder: str | None = None
    seed: int = 0
    settings: Mapping[str, Any] = field(default_factory=dict)
    parent: Path | None = None
    cache: Path | None = None
    checkpoints: Path | None = None
    processes: int = 1
    unlabelled: Sequence[str] = ()

    def digest(self) -> str:
        """What two requests share if they learn from the same rows and choose among the same scenarios."""
        key = json.dumps([sorted(map(identity, self.train)), sorted(self.bank.scenarios)])
        return hashlib.blake2b(key.encode(), digest_size=16).hexdigest()

    def worded(self) -> TrainingRequest:
        """The request as a scorer learns from it: without implied values."""
        bank = worded_bank(self.bank, self.train)
        return replace(self, train=worded_rows(self.train), eval=worded_rows(self.eval), bank=bank)

    def with_phrasings(self) -> TrainingRequest:
        """The request with rows made from its phrasings. ``generate_examples`` bounds how many."""
        made = worded_rows(generate_examples(self.bank))
        scenarios = tuple(sorted({*self.bank.scenarios, *(row.gold.scenario for row in made)}))
        return replace(self, train=[*self.train, *made], bank=replace(self.bank, scenarios=scenarios)) if made else self

    def to_dict(self) -> dict[str, Any]:
        """A JSON form, for another process."""
        data = {item.name: getattr(self, item.name) for item in fields(self) if item.name != "unlabelled"}
        for split in ("train", "eval"):
            data[split] = [[row.text, row.gold.to_dict(), row.split, row.domain, row.count] for row in data[split]]
        data |= {name: data[name] and str(data[name]) for name in _PATHS}
        return data | {"bank": self.bank.to_dict(), "settings": dict(self.settings)}

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> TrainingRequest:
        read: dict[str, Any] = {name: data[name] and Path(data[name]) for name in _PATHS}
        for split in ("train", "eval"):
            read[split] = [Example(text, Frame.from_dict(frame), *rest) for text, frame, *rest in data[split]]
        return cls(**{**data, **read, "bank": Bank.from_dict(data["bank"])})


@dataclass(frozen=True)
class Trained:
    """The encoder, device and full settings that made a run."""

    encoder: str
    device: str
    settings: Mapping[str, Any]


@dataclass(frozen=True)
class Estimate:
    """A run's time, from a few of its own steps."""

    device: str
    seconds: float
    steps: int
    preset: str
    encoder: str
