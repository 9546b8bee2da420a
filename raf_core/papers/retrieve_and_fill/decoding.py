"""From a network's outputs to predictions: rank the bank, verify the best scenarios if asked, and point at spans."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from raf_core.data.bank import Bank
from raf_core.data.frames import Frame
from raf_core.data.notation import read_scenario
from raf_core.pipeline.confidence import candidate_signals, log_softmax, sigmoid, softmax, tempered
from raf_core.pipeline.familiarity import Familiarity
from raf_core.pipeline.listed import ListedEvidence
from raf_core.pipeline.predictions import RANKING_DEPTH, Candidate, Prediction
from raf_core.encoder.tokens import Utterance, stacked, within
from raf_core.papers.retrieve_and_fill.pointing import FilledScenario, Filler

_CANDIDATES = 5
_UNTRAINED = -1e4


@dataclass(frozen=True, eq=False)
class Outputs:
    """What a network makes of some utterances.

    ``vectors`` is ``[texts, width]``, ``sentences`` their unit vectors for familiarity, and ``tags`` the tagger's
    ``[texts, words, tags]`` logits, or None without verification. ``point`` takes a scenario for each utterance
    and gives ``[texts, nodes, 2, 1 + words]`` logits.
    """

    utterances: Sequence[Utterance]
    vectors: np.ndarray
    sentences: np.ndarray
    tags: np.ndarray | None
    point: Callable[[Sequence[str]], np.ndarray]


@dataclass(frozen=True, eq=False)
class Decoder:
    """``vectors`` is ``[scenarios, width]``, with zeros for a scenario that the network cannot retrieve."""

    bank: Bank
    vectors: np.ndarray
    names: Mapping[str, Sequence[str]]
    familiarity: Familiarity | None
    calibration: np.ndarray

    def decode(self, outputs: Outputs, given: Sequence[str] = ()) -> list[tuple[Prediction, np.ndarray]]:
        """Each prediction, with the signals of its confidence. ``given`` holds the scenarios for ``oracle``."""
        utterances, rankings = outputs.utterances, self._rank(outputs.vectors)
        slots = {slot: row for row, slot in enumerate(self.names["slots"])}
        tags = self._tags(outputs)
        fillers = [
            Filler(u.words, row, slots, self.names["empty_slots"]) for u, row in zip(utterances, tags, strict=True)
        ]
        shortlists = [filler.shortlist(ranking, _CANDIDATES) for filler, ranking in zip(fillers, rankings, strict=True)]

        def fill(scenarios: Sequence[str]) -> list[FilledScenario]:
            rows = zip(scenarios, fillers, log_softmax(outputs.point(scenarios)), strict=True)
            return [filler.fill(read_scenario(name), pointers[_leaf_nodes(name)]) for name, filler, pointers in rows]

        # Each pass fills one scenario of every utterance, which keeps memory to the size of the batch.
        passes = [fill(scenarios) for scenarios in zip(*shortlists, strict=True)]
        oracles = fill(given) if given else None
        familiarities = (
            self.familiarity.of(outputs.sentences).tolist() if self.familiarity else [None] * len(utterances)
        )
        predicted = []
        for row, (utterance, shortlist) in enumerate(zip(utterances, shortlists, strict=True)):
            filled, scores = [batch[row] for batch in passes], list(shortlist.values())
            candidates = tuple(map(Candidate, (each.frame for each in filled), scores, softmax(scores)))
            signals = candidate_signals(*((candidates[0].probability, filled[0].log_probability) if filled else (0, 0)))
            prediction = Prediction(
                utterance.text,
                candidates,
                tempered(float(sigmoid(signals @ self.calibration)), familiarities[row]) if filled else 0.0,
                outputs.vectors[row],
                tuple(rankings[row]),
                oracles[row].frame if oracles else None,
                familiarities[row],
            )
            predicted.append((prediction, signals))
        return predicted

    def _tags(self, outputs: Outputs) -> Sequence[np.ndarray | None]:
        """The tagger's log-probabilities, with what slots' lists add. Lists verify and fill even without a tagger."""
        tags = None if outputs.tags is None else log_softmax(outputs.tags)
        if listed := ListedEvidence(self.bank, self.names["slots"], {}):
            scores = stacked([listed.scores(utterance.text, utterance.words) for utterance in outputs.utterances])
            tags = scores if tags is None else tags + scores
        return [None] * len(outputs.utterances) if tags is None else list(tags)

    def _rank(self, vectors: np.ndarray) -> list[dict[str, float]]:
        if not self.bank.scenarios:
            return [{} for _ in vectors]
        scores = log_softmax(np.where(self.vectors.any(1), vectors @ self.vectors.T, _UNTRAINED))
        best = np.argsort(-scores, axis=1, kind="stable")[:, :RANKING_DEPTH].tolist()
        return [
            {self.bank.scenarios[at]: float(row[at]) for at in places} for places, row in zip(best, scores, strict=True)
        ]


def tree_arrays(scenarios: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """``[scenarios, nodes]``: each node's depth, parents first, and a mask of nodes."""
    depths = [_node_depths(scenario) for scenario in scenarios]
    return stacked(depths), within([len(row) for row in depths])


@lru_cache(maxsize=65_536)
def _node_depths(scenario: str) -> np.ndarray:
    def depths(node: Frame, depth: int) -> list[int]:
        return [depth, *(below for child in node.children for below in depths(child, depth + 1))]

    return np.array(depths(read_scenario(scenario), 0))


@lru_cache(maxsize=65_536)
def _leaf_nodes(scenario: str) -> np.ndarray:
    return np.flatnonzero([node.is_leaf for node in read_scenario(scenario).walk()])
