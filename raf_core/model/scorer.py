"""The model: a ridge, a head or both, over one encoder and one bank."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np

from raf_core.config import Config
from raf_core.data.bank import Bank
from raf_core.data.expectations import Expectation
from raf_core.data.frames import Frame
from raf_core.data.notation import read_scenario
from raf_core.encoder.features import Encoded, Encoder
from raf_core.encoder.graphs import copy_encoder
from raf_core.errors import ModelError
from raf_core.model.combination import Assisted, Blend
from raf_core.model.decoding.decoder import Decoder, Judged, batches
from raf_core.model.decoding.inventory import labels_of, scenario_parts
from raf_core.model.files import open_parts, write_parts
from raf_core.model.head import Head, HeadTagger
from raf_core.model.ridge.tagger import Ridge
from raf_core.pipeline.model_folder import Manifest, write_model_folder
from raf_core.pipeline.normalise import as_written, expecting
from raf_core.pipeline.predictions import Prediction
from raf_core.pipeline.track_record import TrackRecord


class Model:
    """A head knows only the rows and labels that it was trained on. The ridge, which knows today's, makes up for that:

    - near a train row that the head gets wrong, the ridge's logits get most of the weight;
    - if the bank has labels that the head never saw, the ridge decodes too, and wins when it wants one of them.

    A head is without a ridge while it is being trained, and in a ``quick`` model of an older format.
    """

    def __init__(self, config: Config, bank: Bank, encoder: Encoder, ridge: Ridge | None, head: Head | None) -> None:
        self.config, self.bank, self.encoder, self.ridge, self.head = config, bank, encoder, ridge, head
        self._tagger = HeadTagger(head, bank, encoder, config) if head else None
        self._trained = replace(bank, scenarios=tuple(filter(self._is_trained, bank.scenarios)))

    def predict(
        self, texts: Sequence[str], gold: Sequence[Frame | None] = (), *, strict: bool = False
    ) -> list[Prediction]:
        return [prediction for prediction, _ in self.judge(texts, gold, strict=strict)]

    def judge(
        self,
        texts: Sequence[str],
        gold: Sequence[Frame | None] = (),
        expected: Sequence[Expectation] = (),
        *,
        strict: bool = False,
    ) -> list[Judged]:
        """``predict``, each text in its context, with the signals that each confidence was computed from."""
        utterances = expecting(self.ridge.normaliser.read(texts) if self.ridge else self._as_written(texts), expected)
        if self.ridge and not self._trained.scenarios:
            return self._ridge_decoder.predict(utterances, gold, strict=strict)
        judged: dict[int, Judged] = {}
        is_near = self._near_corrections(utterances)
        for near in set(is_near):
            rows = [row for row, each in enumerate(is_near) if each == near]
            decoder = self._corrected_decoder if near else self._head_decoder
            given = [utterances[row] for row in rows], [gold[row] for row in rows] if gold else []
            judged.update(zip(rows, decoder.predict(*given, strict=strict), strict=True))
        if self.ridge and self._trained.scenarios != self.bank.scenarios:
            for row, rival in enumerate(self._ridge_decoder.predict(utterances, gold, strict=strict)):
                if self._prefers(rival[0], judged[row][0]):
                    judged[row] = rival
        return [judged[row] for row in range(len(texts))]

    def vectors(self, texts: Sequence[str]) -> np.ndarray:
        if not self.head:
            return self.encoder.sentences(texts)
        utterances = self._as_written(texts)
        vectors: dict[int, np.ndarray] = {}
        for rows in batches(utterances):
            vectors.update(zip(rows, self.head.read([utterances[row] for row in rows])[2][:, 0], strict=True))
        return np.array([vectors[row] for row in range(len(texts))])

    def scenario_vectors(self) -> np.ndarray:
        """The sum of each scenario's parts' vectors; without a head, the vector of its labels' descriptions."""
        bank = self.bank
        if not self._tagger:
            return self.encoder.sentences([" ".join(map(bank.describe, labels_of(each))) for each in bank.scenarios])
        index, vectors = self._tagger.inventory.part_index, self._tagger.tables["parts"][:, :-1]
        columns = ([index[part] for part in scenario_parts(each) if part in index] for each in bank.scenarios)
        return np.stack([vectors[own].sum(0) for own in columns])

    def export(self, folder: Path, int8: bool) -> Manifest:
        if not self.encoder.spec.fingerprint:
            raise ModelError("This model is a package already. Copy its folder, or package the run again.")
        copy_encoder(self.encoder.spec, folder, int8)
        head, ridge = self.head and replace(self.head, rows=self.head.rows[:0]), self.ridge
        if head and ridge and not (head.ridge_share or ridge.corrections) and self._trained == self.bank:
            ridge = replace(ridge, words=None)  # It tags nothing here, and its vectors would give away train rows.
        details = write_parts(folder, self.encoder.spec, ridge, head) | {"int8": int8}
        return Manifest("quick-onnx" if head else "live-onnx", self.recipe, self.encoder.spec.name, details)

    def write(self, folder: Path, **facts: object) -> None:
        """Write a run's folder, with ``facts`` in its manifest. A tuned encoder's files are there already."""
        spec = self.encoder.spec
        details = write_parts(folder, spec, self.ridge, self.head) | {"encoder_fingerprint": spec.fingerprint, **facts}
        manifest = Manifest(self.recipe.replace("blend", "quick"), self.recipe, spec.name, details)
        write_model_folder(folder, manifest, self.bank, self.config)

    @property
    def record(self) -> TrackRecord:
        part = self.head or self.ridge
        assert part
        return part.record

    @property
    def recipe(self) -> str:
        if not self.head:
            return "live"
        return "tuned" if self.encoder.spec.tuned else "blend" if self.head.ridge_share else "quick"

    @cached_property
    def _head_decoder(self) -> Decoder:
        assert self._tagger and self.head
        tagger = Blend(self._tagger, self.ridge, self.head.ridge_share) if self.ridge else self._tagger
        return Decoder(tagger, self._trained, self.head.calibration, self.config)

    @cached_property
    def _corrected_decoder(self) -> Decoder:
        assert self._tagger and self.ridge
        tagger = Blend(self._tagger, self.ridge, self.config.head.correction_share)
        return Decoder(tagger, self._trained, self.config.fitted.confidence, self.config)

    @cached_property
    def _ridge_decoder(self) -> Decoder:
        assert self.ridge
        tagger = Assisted(self._tagger, self.ridge) if self._tagger else self.ridge
        return Decoder(tagger, self.bank, self.ridge.calibration, self.config)

    def _as_written(self, texts: Sequence[str]) -> list[Encoded]:
        assert self.head
        return as_written(texts, self.head.cut, self.encoder)

    def _is_trained(self, scenario: str) -> bool:
        """Whether the head has seen the scenario's root and leaves."""
        return self.head is not None and self.head.inventory.can_fill(read_scenario(scenario))

    def _near_corrections(self, utterances: Sequence[Encoded]) -> list[bool]:
        if not (utterances and self.ridge and self.ridge.corrections):
            return [False] * len(utterances)
        similarities, config = self.ridge.similarities(utterances), self.config.head
        needed = np.maximum(similarities.max(1) - config.correction_margin, config.correction_similarity)
        return list((similarities[:, self.ridge.corrections].max(1) >= needed).tolist())

    def _prefers(self, rival: Prediction, own: Prediction) -> bool:
        """Whether the ridge's prediction beats the head's.

        A ridge with no rows knows the trained intents only by their descriptions. So where the head has seen similar
        rows, the head's intent then wins.
        """
        config, familiarity = self.config.head, own.familiarity or 0
        if familiarity < config.stranger <= (rival.familiarity or 0):
            return True
        if self._is_trained(rival.candidates[0].scenario):
            return False
        changes_intent = rival.candidates[0].frame.label != own.candidates[0].frame.label
        if self.ridge and not self.ridge.has_rows and changes_intent and familiarity > config.at_home:
            return False
        wanted = sum(each.probability for each in rival.candidates if not self._is_trained(each.scenario))
        return wanted > config.new_label_share


def load(folder: Path, manifest: Manifest, bank: Bank, config: Config, cache: Path | None) -> Model:
    return Model(config, bank, *open_parts(folder, manifest, bank, config, cache))
