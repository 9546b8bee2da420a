"""From a network's outputs to a prediction: rank the bank, verify the best scenarios if asked, and point at spans.

A run and a package share this, so it imports no torch.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from raf_core.config import Config
from raf_core.data.bank import Bank
from raf_core.data.frames import Frame
from raf_core.data.notation import read_scenario
from raf_core.encoder.tokens import Utterance, stacked, within
from raf_core.model.listed import ListedEvidence
from raf_core.papers.calibration import Calibration
from raf_core.papers.retrieve_and_fill.pointing import FilledScenario, SlotFiller
from raf_core.pipeline.confidence import log_softmax, softmax
from raf_core.pipeline.predictions import Candidate, Prediction


@dataclass(frozen=True, eq=False)
class NetworkOutputs:
    """What the network makes of one utterance.

    ``vector`` is ``[width]``, for retrieval, and ``sentence`` the unit vector for familiarity. ``tags`` is the
    tagger's ``[words, tags]`` logits, or None without verification. ``point`` takes scenarios, and gives the
    ``[scenarios, nodes, 2, 1 + words]`` logits of each node's first and last word.
    """

    utterance: Utterance
    vector: np.ndarray
    sentence: np.ndarray
    tags: np.ndarray | None
    point: Callable[[Sequence[str]], np.ndarray]


class BankSearch:
    """Finds an utterance's best frames among a bank's scenarios.

    ``vectors`` is ``[scenarios, width]``, with zeros for a scenario that the network cannot retrieve. ``names`` lists
    the tagger's ``slots``, and the ``empty_slots`` that some train row leaves empty.
    """

    def __init__(
        self,
        bank: Bank,
        vectors: np.ndarray,
        names: Mapping[str, Sequence[str]],
        calibration: Calibration,
        config: Config,
    ) -> None:
        # Sorted, so that neither ties nor rounding depend on the bank's order.
        order = sorted(range(len(vectors)), key=bank.scenarios.__getitem__)
        self._scenarios, self._vectors = [bank.scenarios[index] for index in order], vectors[order]
        self._retrievable = self._vectors.any(1)
        self._slots, self._empty_slots = {slot: row for row, slot in enumerate(names["slots"])}, names["empty_slots"]
        self._listed = ListedEvidence(bank, names["slots"], {}, config.listed)
        self._calibration, self._config = calibration, config.papers

    def predict(self, outputs: NetworkOutputs, gold: Frame | None) -> tuple[Prediction, np.ndarray]:
        """The prediction, and the signals of its confidence. ``gold`` is used only for ``oracle``."""
        utterance, ranking = outputs.utterance, self._rank(outputs.vector)
        filler = SlotFiller(utterance.words, self._tags(outputs), self._slots, self._empty_slots, self._config)

        def fill(scenarios: Sequence[str]) -> list[FilledScenario]:
            rows = zip(scenarios, log_softmax(outputs.point(scenarios)) if scenarios else (), strict=True)
            return [filler.fill(read_scenario(name), pointers[_leaf_nodes(name)]) for name, pointers in rows]

        shortlist = filler.shortlist(ranking)
        filled, scores = fill(list(shortlist)), list(shortlist.values())
        candidates = tuple(map(Candidate, (each.frame for each in filled), scores, softmax(scores)))
        log_probability = filled[0].log_probability if filled else 0.0
        prediction, signals = self._calibration.predict(utterance.text, candidates, log_probability, outputs.sentence)
        # The gold scenario gets a pass of its own. In the candidates' batch it would change their last digits.
        oracle = fill([gold.scenario])[0].frame if gold else None
        return replace(prediction, ranking=tuple(ranking), oracle=oracle), signals

    def _tags(self, outputs: NetworkOutputs) -> np.ndarray | None:
        """The tagger's log-probabilities, with what slots' lists add. Lists verify and fill even without a tagger."""
        tags = None if outputs.tags is None else log_softmax(outputs.tags)
        if not self._listed:
            return tags
        listed = self._listed.scores(outputs.utterance.text, outputs.utterance.words)
        return listed if tags is None else tags + listed

    def _rank(self, vector: np.ndarray) -> dict[str, float]:
        """The best scenarios, in order, with the retriever's log-probabilities."""
        if not self._scenarios:
            return {}
        scores = log_softmax(np.where(self._retrievable, self._vectors @ vector, self._config.untrained_scenario))
        best = np.argsort(-scores, kind="stable")[: self._config.depth]
        return {self._scenarios[index]: float(scores[index]) for index in best}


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
