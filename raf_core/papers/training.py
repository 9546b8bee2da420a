"""Training a paper's model: plan the run, train each round, calibrate, and save."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from random import Random
from typing import Any, Protocol

import numpy as np
import torch
from torch import nn

from raf_core.analysis.scoring import Scores, score
from raf_core.config import Config
from raf_core.data.bank import Bank
from raf_core.data.examples import Example, identity
from raf_core.data.frames import same_frame
from raf_core.data.words import WordCutter, learn_cuts
from raf_core.encoder.hub import encoder_folder, encoder_name
from raf_core.errors import ModelError
from raf_core.papers.calibration import Calibration
from raf_core.papers.model import MakeNetwork, Names, PaperModel, read_model
from raf_core.papers.settings import PaperSettings
from raf_core.pipeline.confidence import calibrate, sigmoid
from raf_core.pipeline.familiarity import fit_familiarity
from raf_core.pipeline.model_folder import Manifest, read_config, read_manifest, write_model_folder
from raf_core.pipeline.predictions import Prediction
from raf_core.pipeline.scorer import PaperScorer
from raf_core.pipeline.track_record import TrackRecord
from raf_core.progress import OnProgress, Progress
from raf_core.training.batching import Batch, batches_by_length
from raf_core.training.checkpoints import Checkpoints
from raf_core.training.devices import best_device, has_fast_bf16
from raf_core.training.hardware import release_memory
from raf_core.training.launch import devices_of, launch, needs_launch
from raf_core.training.loop import Schedule, explain_memory, fit
from raf_core.training.processes import is_first_here, my_share
from raf_core.training.recipe import Recipe
from raf_core.training.request import Trained, TrainingRequest
from raf_core.training.settings import SHAPE
from raf_core.training.transformer import Reader

BATCH_TOKENS = 4096
"""How many tokens are encoded at once in checks, mining and calibration, where the last digits do not matter."""

_CALIBRATING = "Calibrating confidence"


class TrainingScorer(PaperScorer, Protocol):
    """What training needs of a paper's scorer."""

    def predict_with_signals(self, texts: Sequence[str]) -> Iterator[tuple[Prediction, np.ndarray]]:
        """Each prediction, with the signals that its confidence comes from."""

    def save(self, folder: Path, on_progress: OnProgress) -> Manifest:
        """Write the model's own files of a run into an existing folder."""


@dataclass(frozen=True)
class Paper:
    """What differs between the papers.

    - ``names(train, bank, cutter, settings)`` makes the network's vocabularies.
    - ``rounds(model, train, bank, on_progress)`` yields each round's title and objective. It is asked for a round
      only once the one before is trained, so it can mine negatives in between.
    - ``scorer(model, bank, batch_tokens)`` parses.
    """

    recipe: Recipe
    names: Callable[[Sequence[Example], Bank, WordCutter, Any], Names]
    network: MakeNetwork
    rounds: Callable[[Any, Sequence[Example], Bank, OnProgress], Iterator[tuple[str, nn.Module]]]
    scorer: Callable[[Any, Bank, int], TrainingScorer]


@dataclass(frozen=True)
class PaperPlan:
    """A request with everything decided. Rows are in an order that depends only on what they are."""

    request: TrainingRequest
    preset: str
    encoder: str
    settings: PaperSettings
    parent: Manifest | None
    has_negatives: bool

    @property
    def schedule(self) -> Schedule:
        """The schedule of each round."""
        settings = self.settings
        per_epoch = -(-len(self.request.train) // settings.batch_size) / settings.accumulation
        steps = max(round(settings.epochs * per_epoch), 1)
        return Schedule(
            steps,
            per_epoch,
            settings.head_learning_rate or settings.learning_rate,
            min(settings.warmup_steps, steps // 10),
            settings.weight_decay,
            checks=settings.checks,
            accumulation=settings.accumulation,
            other_rates={"reader.": settings.learning_rate, "projection.": settings.learning_rate},
            bf16=settings.bf16,
        )

    @property
    def check_rows(self) -> list[Example]:
        return [replace(example, count=1) for example in self.request.eval[: self.settings.check_rows]]


def make_plan(recipe: Recipe, request: TrainingRequest) -> PaperPlan:
    parent = read_manifest(request.parent) if request.parent else None
    usual = recipe.default_preset(best_device().type != "cpu")
    preset = request.preset or (parent and parent.details.get("preset")) or usual
    encoder, inherited = encoder_name(request.encoder or recipe.preset(preset).encoder), {}
    if parent:
        if parent.engine != request.recipe:
            raise ModelError(
                f"A {request.recipe} run cannot start from a {parent.recipe} model. "
                f"Choose a {request.recipe} run to start from, or none."
            )
        if request.encoder and encoder != parent.encoder:
            raise ModelError(f"The run to start from uses the encoder {parent.encoder!r}. Leave out the encoder.")
        encoder = parent.encoder
        inherited = {name: value for name, value in parent.details["settings"].items() if name in SHAPE}
    settings = recipe.settings(preset, {**inherited, **request.settings})
    if not request.train and any(getattr(settings, name) != value for name, value in inherited.items()):
        raise ModelError("With no train examples the model stays as it is. Leave out the settings that change it.")
    settings = replace(settings, epochs=settings.epochs_for(len(request.train)))
    request = replace(request, train=sorted(request.train, key=identity), eval=sorted(request.eval, key=identity))
    return PaperPlan(request, preset, encoder, settings, parent, recipe.retrieves)


def train_paper(paper: Paper, request: TrainingRequest, folder: Path, on_progress: OnProgress) -> Trained:
    """Train in this process or in several new ones, and write the model folder."""
    plan = make_plan(paper.recipe, request)
    if needs_launch(request):
        if not request.parent:
            encoder_folder(plan.encoder)  # One download, not one in each process.
        launch(paper.recipe.trainer, replace(plan.request, preset=plan.preset), folder, on_progress)
    else:
        with explain_memory():
            _train_here(paper, plan, folder, on_progress)
    return Trained(plan.encoder, devices_of(request), {"preset": plan.preset, **asdict(plan.settings)})


def _train_here(paper: Paper, plan: PaperPlan, folder: Path, on_progress: OnProgress) -> None:
    request, settings = plan.request, plan.settings
    checkpoints = Checkpoints(request, plan.encoder, settings)
    on_progress(Progress("Loading the encoder"))
    model = initial_model(paper, plan)
    rounds = paper.rounds(model, request.train, request.bank, on_progress) if request.train else iter(())
    for number, (stage, objective) in enumerate(rounds):
        fit(
            objective,
            batches(plan, number),
            (lambda: check(paper, model, request.bank, my_share(plan.check_rows))) if request.eval else None,
            replace(plan.schedule, first_epoch=number * settings.epochs),
            on_progress,
            stage=stage,
            checkpoint=checkpoints.of_round(number + 1),
        )
    if is_first_here():
        on_progress(Progress(_CALIBRATING))
        model.calibration = _calibrate(paper, model, plan, on_progress)
        folder.mkdir(parents=True, exist_ok=True)
        manifest = paper.scorer(model, request.bank, 0).save(folder, on_progress)
        write_model_folder(folder, manifest, request.bank, model.config)
    checkpoints.delete()


def initial_model(paper: Paper, plan: PaperPlan) -> PaperModel[Any, Any]:
    """The model before its first step: a pretrained encoder under new layers, or the parent's weights."""
    request, settings, parent = plan.request, plan.settings, None
    release_memory()
    if request.parent and plan.parent:
        saved_config = read_config(request.parent, plan.parent)
        parent = read_model(paper.recipe, request.parent, plan.parent, saved_config, paper.network)
    if parent and not request.train:
        return replace(parent, settings=settings)
    cutter = learn_cuts(request.train, parent.cutter if parent else None)
    names = paper.names(request.train, request.bank, cutter, settings)
    if parent:
        # The parent's names keep their rows, so each of its tables is the top of the new one.
        names = {kind: list(dict.fromkeys([*parent.names[kind], *own])) for kind, own in names.items()}
    reader = parent.reader if parent else Reader.pretrained(plan.encoder)
    reader.prepare(dropout=settings.encoder_dropout, train_embeddings=settings.train_embeddings)
    torch.manual_seed(request.seed % 2**32)
    network = paper.network(reader, settings, names).to(best_device()).eval()
    if parent:
        weights = network.state_dict()
        for name, value in parent.network.state_dict().items():
            if name in weights and value.dim():
                weights[name][: len(value)] = value
    config = Config()
    unfitted = Calibration(np.array(config.papers.confidence_prior), None, config)
    return PaperModel(paper.recipe.name, plan.preset, plan.encoder, settings, network, cutter, names, config, unfitted)


def batches(plan: PaperPlan, number: int) -> Callable[[int], list[Batch]]:
    """The batches of each epoch of a round."""
    lengths, seed = [len(example.text) for example in plan.request.train], plan.request.seed % 2**32
    if plan.has_negatives:
        # A batch's rows are each other's negatives, and rows of like length have like scenarios, so ignore lengths.
        lengths = [1] * len(lengths)
    return lambda epoch: batches_by_length(lengths, plan.settings.batch_size, [seed, number, epoch])


def check(paper: Paper, model: PaperModel[Any, Any], bank: Bank, rows: Sequence[Example]) -> Scores:
    """The scores of the model as it stands."""
    rows = sorted(rows, key=lambda row: len(row.text))
    with training_precision(model.settings):
        return score(rows, paper.scorer(model, bank, BATCH_TOKENS).predict([row.text for row in rows]))


def training_precision(settings: PaperSettings) -> torch.autocast:
    device = best_device()
    return torch.autocast(device.type, torch.bfloat16, enabled=settings.bf16 and has_fast_bf16(device))


def _calibrate(paper: Paper, model: PaperModel[Any, Any], plan: PaperPlan, on_progress: OnProgress) -> Calibration:
    """Fit familiarity to the train rows, and confidence to the eval rows. Without such rows, each stays as it is."""
    config, weights, familiarity = model.config, model.calibration.weights, model.calibration.familiarity
    record = model.calibration.record

    def sentences(texts: Sequence[str]) -> np.ndarray:
        vectors = []
        for done, (utterance, encoded) in enumerate(model.encode(texts, BATCH_TOKENS)):
            if done % 256 == 0:  # The callback is also how a run is cancelled.
                on_progress(Progress(_CALIBRATING))
            vectors.append(model.sentence(utterance, encoded))
        return np.stack(vectors)

    with training_precision(model.settings):
        if texts := [example.text for example in plan.request.train]:
            sample = sorted(Random(0).sample(texts, min(len(texts), config.papers.familiarity_rows)), key=len)
            familiarity = fit_familiarity(sentences(sample), sentences(config.familiarity.nonsense), config.familiarity)
        if rows := plan.check_rows[: config.papers.calibration_rows]:
            scorer = paper.scorer(model, plan.request.bank, BATCH_TOKENS)
            predictions, signals = zip(*scorer.predict_with_signals([row.text for row in rows]), strict=True)
            right = [same_frame(row.text, row.gold, best.frame) for row, best in zip(rows, predictions, strict=True)]
            prior = np.array(config.papers.confidence_prior)
            weights = calibrate(np.stack(signals), np.array(right), prior, config.confidence.pull)
            record = TrackRecord.of(zip(sigmoid(np.stack(signals) @ weights), right, strict=True))
    return Calibration(weights, familiarity, config, record)
