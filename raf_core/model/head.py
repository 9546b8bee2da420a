"""A trained head: a small network over the encoder's features. It is trained in torch, and run here in numpy."""

from __future__ import annotations

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache

import numpy as np

from raf_core.config import Config
from raf_core.data.bank import Bank
from raf_core.data.examples import Example, identity
from raf_core.data.words import WordCutter
from raf_core.encoder.features import Encoded, Encoder
from raf_core.model.decoding.decoder import Logits
from raf_core.model.decoding.filling import WordScores
from raf_core.model.decoding.inventory import Inventory, scenario_parts
from raf_core.model.listed import ListedEvidence, Trust
from raf_core.pipeline.confidence import log_softmax
from raf_core.pipeline.familiarity import Familiarity
from raf_core.pipeline.track_record import TrackRecord

Atom = tuple[str, ...]
TABLES = ("tags", "contexts", "parts")


@lru_cache(maxsize=65_536)  # The live parser asks again after every edit.
def row_digest(example: Example) -> int:
    """What a head remembers of a row that it was trained on."""
    return int.from_bytes(hashlib.blake2b(identity(example).encode(), digest_size=8).digest(), "little", signed=True)


def table_layout(name: str, inventory: Inventory) -> tuple[list[Atom], np.ndarray, np.ndarray]:
    """The table of tags, contexts or parts has a row for each. A row is the sum of a few vectors, which rows share.

    Those vectors are the returned atoms, which are learned, and then the labels' descriptions. The two arrays give
    every row's vectors end to end, and where each row starts.
    """
    rows: list[tuple[list[Atom], Sequence[str]]]
    if name == "tags":
        rows = [([("O",)], [])]
        rows += [([(kind, leaf), ("leaf", leaf), (kind,)], [leaf]) for leaf in inventory.leaves for kind in "BI"]
    elif name == "contexts":
        rows = [
            ([("all", *c), ("outer", *c[:1]), ("inner", *c[-1:]), ("depth", str(len(c)))], c[-1:])
            for c in inventory.contexts
        ]
    else:
        rows = [
            ([part], [part[1]] if part[0] == "root" or (part[0], part[-1]) == ("use", "1") else [])
            for part in inventory.parts
        ]
    atoms = sorted({atom for own, _ in rows for atom in own})
    index = {key: place for place, key in enumerate([*atoms, *inventory.labels])}
    members = [[index[key] for key in (*own, *described)] for own, described in rows]
    return atoms, np.concatenate(members), np.cumsum([0, *map(len, members[:-1])])


@dataclass(frozen=True, eq=False)
class Head:
    """What training produced. ``weights`` has the names of ``training.network.Network``'s.

    - ``trained_as`` gives each label's description at the time, and ``rows`` the ``row_digest`` of each train row.
    - ``outside_cost`` is taken from each word left outside the slots: with few rows, a tagger is too shy of new words.
    - ``shifts`` are those of ``mix.intent_shifts``, and ``trust`` that of ``listed.measure_trust``.
    - ``ridge_share`` is the weight of the ridge's logits beside its own.
    """

    weights: Mapping[str, np.ndarray]
    cut: WordCutter
    inventory: Inventory
    trained_as: Mapping[str, str]
    rows: np.ndarray
    familiarity: Familiarity
    calibration: Sequence[float]
    outside_cost: float
    shifts: Mapping[str, float]
    trust: Trust
    ridge_share: float = 0.0
    record: TrackRecord = field(default_factory=TrackRecord)

    def descriptions(self, bank: Bank, encoder: Encoder) -> np.ndarray:
        """``[labels, width]``. A label that the bank has dropped keeps the description that it was trained with."""
        labels = set(bank.labels)
        texts = [bank.describe(each) if each in labels else self.trained_as[each] for each in self.inventory.labels]
        return encoder.sentences(texts)

    def read(self, batch: Sequence[Encoded]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """What ``training.network.WordReader`` gives, for utterances with the same number of words."""
        words, shapes = np.array([each.vectors for each in batch]), [each.shapes for each in batch]
        words -= words.sum(1, keepdims=True) / (words.shape[1] + 1)
        states = self._linear("project", words) / 2 + self.weights["reader.shapes.weight"][np.array(shapes)]
        states += self._lstms(states)
        before = np.concatenate([np.zeros_like(states[:, :1]), states[:, :-1]], axis=1)
        pairs = self._linear("pair", np.concatenate([before, states], axis=2))
        sentences = np.array([each.sentence for each in batch])
        pooled = np.concatenate([states.max(1), states.mean(1), sentences * 5], axis=1)
        return states, self._linear("change", np.maximum(pairs, 0))[..., 0], self._linear("pool", pooled[:, None])

    def _linear(self, name: str, values: np.ndarray) -> np.ndarray:
        outputs: np.ndarray = values @ self.weights[f"reader.{name}.weight"].T + self.weights[f"reader.{name}.bias"]
        return outputs

    def _lstms(self, states: np.ndarray) -> np.ndarray:
        """Both directions at once. The sigmoid gates are halved beforehand, so that one tanh serves all four."""
        inputs, recurrent, bias = self._gates
        size = recurrent.shape[1]
        given = np.stack([states, states[:, ::-1]], axis=1) @ inputs + bias
        outputs = np.empty((*given.shape[:3], size), np.float32)
        hidden = cell = np.zeros((len(states), 2, 1, size), np.float32)
        for word in range(states.shape[1]):
            gates = np.tanh(given[:, :, word : word + 1] + hidden @ recurrent)
            opened = gates * 0.5 + 0.5
            cell = opened[..., size : 2 * size] * cell + opened[..., :size] * gates[..., 2 * size : 3 * size]
            hidden = outputs[:, :, word : word + 1] = opened[..., 3 * size :] * np.tanh(cell)
        return np.concatenate([outputs[:, 0], outputs[:, 1, ::-1]], axis=2)

    @cached_property
    def _gates(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        def both(name: str) -> np.ndarray:
            pair = np.stack([self.weights[f"reader.{way}.{name}_l0"].T for way in ("rightwards", "leftwards")])
            return np.ascontiguousarray(pair * np.array([0.5, 0.5, 1, 0.5], np.float32).repeat(pair.shape[-1] // 4))

        return both("weight_ih"), both("weight_hh"), (both("bias_ih") + both("bias_hh"))[:, None]


class HeadTagger:
    """A head under a bank's descriptions and slot lists."""

    def __init__(self, head: Head, bank: Bank, encoder: Encoder, config: Config) -> None:
        self.head, self.inventory, self._config, self._in_bank = head, head.inventory, config.head, set(bank.scenarios)
        descriptions = head.descriptions(bank, encoder).astype(np.float64) * config.head.description_scale
        self.tables = {}
        for name in TABLES:
            _, members, starts = table_layout(name, head.inventory)
            pool = np.concatenate([head.weights[f"{name}.vectors"], descriptions @ head.weights[f"{name}.describe"]])
            self.tables[name] = np.add.reduceat(pool[members], starts).astype(np.float32)
        self._listed = ListedEvidence(bank, self.inventory.leaves, head.trust, config.listed)
        shifts = [head.shifts.get(part[1], 0) if part[0] == "root" else 0 for part in self.inventory.parts]
        self._shifts = config.head.shift * np.array(shifts, np.float32)

    def prior(self, scenario: str) -> float:
        config, known = self._config, self.inventory.part_index
        unseen = sum(part not in known for part in scenario_parts(scenario))
        return config.retrieval * config.unseen_part * unseen + config.outside_bank * (scenario not in self._in_bank)

    def logits(self, batch: Sequence[Encoded]) -> Logits:
        sentences = np.array([utterance.sentence for utterance in batch])
        familiarity, signals = self.head.familiarity.of(sentences), np.zeros((len(batch), 0))
        return Logits(*self.scores(batch), 0.0, familiarity, signals, np.ones(len(batch)), [{}] * len(batch))

    def scores(self, batch: Sequence[Encoded]) -> tuple[WordScores, np.ndarray]:
        """The words' log probabilities, and the logits of the parts."""
        states, changes, vectors = self.head.read(batch)
        tags = self._score("tags", states)
        if self._listed:
            tags += np.stack([self._listed.scores(utterance.text, utterance.words) for utterance in batch])
        tags, contexts = log_softmax(tags), self._config.context * log_softmax(self._score("contexts", states))
        tags[..., 0] -= self.head.outside_cost
        # Every path pays for "no change" at each word, and gets the log odds back where it does change.
        changes[:, 0] = 0
        contexts[:, 1:] -= np.logaddexp(0, changes[:, 1:, None])
        contexts -= tags.max(2, keepdims=True)
        parts = self._score("parts", vectors)[:, 0] + self._shifts
        return WordScores(tags, contexts, changes), self._config.retrieval * parts

    def _score(self, table: str, states: np.ndarray) -> np.ndarray:
        """A table's last column is its rows' bias."""
        logits: np.ndarray = states @ self.tables[table][:, :-1].T + self.tables[table][:, -1]
        return logits
