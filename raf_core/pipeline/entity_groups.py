"""Rasa's entity groups, which say that a size and a topping belong to the same pizza.

An import keeps a slot's group in its metadata, where no parser looks. So a maximum-entropy Markov model learns them
from the train rows, and labels a parse's leaves from left to right.
"""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

from raf_core.data.examples import Example
from raf_core.data.frames import Frame
from raf_core.errors import reading_model

GROUPS = "groups.json"


@dataclass(frozen=True)
class GroupTagger:
    """``slots`` are those that ever had a group. ``weights`` has, by feature, a number for each of ``groups``."""

    slots: Sequence[str] = ()
    groups: Sequence[str] = ()
    weights: Mapping[str, Sequence[float]] = field(default_factory=dict)

    @classmethod
    def fit(cls, examples: Iterable[Example]) -> GroupTagger:
        """Learn from the labelled train rows among these."""
        rows = [(row.text, row.frame.leaves()) for row in examples if row.frame and row.split == "train"]
        slots = {leaf.label for _, leaves in rows for leaf in leaves if _group_of(leaf)}
        samples, targets = [], []
        for text, leaves in rows:
            earlier: list[tuple[Frame, str]] = []
            for leaf in (leaf for leaf in leaves if leaf.label in slots):
                samples.append(dict.fromkeys(_features(text, leaf, earlier), 1))
                targets.append(_group_of(leaf))
                earlier.append((leaf, targets[-1]))
        groups = sorted(set(targets))
        if len(groups) < 2:
            return cls(sorted(slots), groups)
        from sklearn.feature_extraction import DictVectorizer
        from sklearn.linear_model import LogisticRegression

        vectorizer = DictVectorizer()
        fitted = LogisticRegression(C=30, fit_intercept=False, max_iter=500)
        fitted.fit(vectorizer.fit_transform(samples), targets)
        # Of two classes, only the second has weights.
        columns = [[0.0] * (len(groups) == 2) + column for column in fitted.coef_.T.round(3).tolist()]
        return cls(sorted(slots), groups, dict(zip(vectorizer.feature_names_, columns, strict=True)))

    @property
    def words(self) -> set[str]:
        """The words of train rows that its features name."""
        return {name.partition("word=")[2] for name in self.weights} - {""}

    def tag(self, text: str, leaves: Sequence[Frame]) -> list[str]:
        """Each leaf's group, which is empty where it has none."""
        earlier: list[tuple[Frame, str]] = []
        for leaf in (leaf for leaf in leaves if leaf.label in self.slots):
            weights = [self.weights[name] for name in _features(text, leaf, earlier) if name in self.weights]
            scores = [sum(column) for column in zip(*weights, strict=True)] or [0.0]
            earlier.append((leaf, self.groups[scores.index(max(scores))]))
        groups = dict(earlier)
        return [groups.get(leaf, "") for leaf in leaves]

    def write(self, folder: Path) -> None:
        """Add it to a model folder, unless no row had a group."""
        if self.slots:
            (folder / GROUPS).write_text(json.dumps(asdict(self)), encoding="utf-8")

    @classmethod
    def read(cls, folder: Path) -> GroupTagger:
        with reading_model(folder):
            return cls(**json.loads((folder / GROUPS).read_bytes())) if (folder / GROUPS).exists() else cls()


def _group_of(leaf: Frame) -> str:
    group = (leaf.meta or {}).get("group")
    return "" if group is None else str(group)


def _features(text: str, leaf: Frame, earlier: Sequence[tuple[Frame, str]]) -> set[str]:
    """The slot and the words before it, alone and joined with the group that came before."""
    last, group = earlier[-1] if earlier else (Frame("start", (), 0, 0), "start")
    is_repeat = any(other.label == leaf.label and its_group == group for other, its_group in earlier)
    words = text[last.end : leaf.start].lower().split()[-3:]
    cues = ["any", leaf.label, f"{last.label} {leaf.label}", f"{leaf.label} repeats={is_repeat}"]
    cues += [f"word={word}" for word in words]
    return {*cues, *(f"after {group}: {cue}" for cue in cues)}
