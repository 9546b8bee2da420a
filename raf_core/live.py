"""What a live parser is fitted from: today's rows and bank, and the weights of a run if there is one."""

from __future__ import annotations

import threading
from collections.abc import Sequence
from pathlib import Path
from typing import cast

from raf_core.config import Config
from raf_core.data.bank import Bank
from raf_core.data.examples import Example
from raf_core.encoder.graphs import open_encoder
from raf_core.encoder.hub import DEFAULT_ENCODER
from raf_core.encoder.spec import encoder_spec
from raf_core.knowledge.teaching import worded_bank, worded_rows
from raf_core.model.files import read_head, read_prior, read_spec
from raf_core.model.fitting import fit_model
from raf_core.model.ridge.fitting import Fit
from raf_core.model.ridge.held_out import HeldOut, calibrated
from raf_core.pipeline.model_folder import read_config, read_manifest
from raf_core.pipeline.scorer import PaperScorer, Scorer
from raf_core.progress import OnProgress, ignore_progress
from raf_core.recipes import find_recipe, load_scorer
from raf_core.training.request import TrainingRequest


class Live:
    """The ``scorer`` that parses, and a ridge over the untuned encoder for held-out predictions.

    That ridge is the scorer's own, unless the run is a paper's model or has tuned its encoder. It is then fitted when
    it is first asked for.
    """

    scorer: Scorer

    def __init__(
        self,
        rows: Sequence[Example],
        bank: Bank,
        encoder: str | None,
        run: Path | None,
        cache: Path | None,
        previous: Live | None,
        on_progress: OnProgress,
    ) -> None:
        self.rows, self.cache, self._lock = rows, cache, threading.Lock()
        rows, bank = self._taught = worded_rows(rows), worded_bank(bank, rows)
        self._held_out: HeldOut | None = None
        self._own: Fit | None = None
        self._untuned: Fit | None = None
        self._paper: tuple[Path, PaperScorer] | None = None
        manifest = read_manifest(run) if run else None
        self.recipe = manifest.recipe if manifest else "live"
        is_paper = find_recipe(self.recipe).is_paper
        self.encoder = manifest.encoder if manifest and not is_paper else encoder or DEFAULT_ENCODER
        # A trained run was calibrated with its own numbers and prior. One of an older format has no prior to keep.
        is_own = manifest and self.recipe != "live" and (manifest.version >= 3)
        self.config = read_config(run, manifest) if run and manifest and is_own else Config()
        if run and is_paper:
            kept = previous._paper if previous else None
            self._paper = kept if kept and kept[0] == run else (run, cast(PaperScorer, load_scorer(run, cache)[0]))
            self.scorer = self._paper[1].with_bank(TrainingRequest([], [], bank).with_phrasings().bank)
            return
        head = read_head(run, manifest, self.config) if run and manifest else None
        spec = read_spec(run, manifest) if run and manifest and head else encoder_spec(self.encoder)
        frozen, earlier = open_encoder(spec, cache, on_progress), previous._own if previous else None
        prior = read_prior(run, manifest) if run and manifest and is_own else None
        self.scorer, self._own = fit_model(rows, bank, self.config, frozen, head, earlier, on_progress, prior)
        self._untuned = None if spec.tuned else self._own

    def untuned(self, on_progress: OnProgress = ignore_progress) -> Fit:
        with self._lock:
            if not self._untuned:
                encoder = open_encoder(encoder_spec(self.encoder), self.cache, on_progress)
                _, self._untuned = fit_model(*self._taught, self.config, encoder, on_progress=on_progress)
            return self._untuned

    def held_out(self, on_progress: OnProgress = ignore_progress) -> HeldOut:
        fit = self.untuned(on_progress)
        with self._lock:
            self._held_out = self._held_out or HeldOut(calibrated(fit))
            return self._held_out
