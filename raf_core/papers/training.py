"""The course of a run that fine-tunes its encoder, which is the same for both papers."""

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
from raf_core.data.bank import Bank
from raf_core.data.examples import Example, identity
from raf_core.data.frames import Frame, same_frame
from raf_core.data.words import WordCutter, learn_cuts
from raf_core.errors import ModelError
from raf_core.pipeline.confidence import CANDIDATE_PRIOR, calibrate
from raf_core.pipeline.scorer import Engine, predict
from raf_core.pipeline.familiarity import NONSENSE, fit_familiarity
from raf_core.pipeline.model_folder import Manifest, read_model_folder
from raf_core.pipeline.predictions import Prediction
from raf_core.training.batching import Batch, batches_by_length, shuffled_batches
from raf_core.training.checkpoints import Checkpoints
from raf_core.training.devices import best_device, has_fast_bf16
from raf_core.encoder.hub import encoder_folder, encoder_name
from raf_core.training.launch import devices_of, launch, needs_launch
from raf_core.training.loop import Schedule, explain_memory, fit
from raf_core.training.processes import is_first_here, my_share
from raf_core.training.transformer import Reader
from raf_core.papers.model import MakeNetwork, Names, Tuned, read_tuned
from raf_core.progress import OnProgress, Progress
from raf_core.training.hardware import release_memory
from raf_core.training.recipe import Recipe
from raf_core.training.request import Trained, TrainingRequest
from raf_core.training.settings import SHAPE
from raf_core.papers.settings import TuningSettings

CALIBRATION_ROWS, FAMILIAR_ROWS = 1000, 2000


class TunedEngine(Engine, Protocol):
    def predict_with_signals(
        self, texts: Sequence[str], gold: Sequence[Frame] | None = None, *, strict: bool = False
    ) -> list[tuple[Prediction, np.ndarray]]:
        """Predictions with the signals that their confidence comes from."""

    def write(self, folder: Path, on_progress: OnProgress) -> None: ...


@dataclass(frozen=True)
class Paper:
    """What differs between the papers. ``rounds`` yields each round's title and objective after the one before."""

    recipe: Recipe
    names: Callable[[Sequence[Example], Bank, WordCutter, Any], Names]
    network: MakeNetwork
    rounds: Callable[[Any, Sequence[Example], Bank, OnProgress], Iterator[tuple[str, nn.Module]]]
    engine: Callable[[Any, Bank], TunedEngine]


@dataclass(frozen=True)
class Plan:
    """A request with everything decided. Rows are in an order that depends only on what they are."""

    request: TrainingRequest
    preset: str
    encoder: str
    settings: TuningSettings
    parent: Manifest | None
    has_negatives: bool

    @property
    def schedule(self) -> Schedule:
        """Each round's."""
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


def make_plan(recipe: Recipe, request: TrainingRequest) -> Plan:
    parent = read_model_folder(request.parent)[0] if request.parent else None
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
    return Plan(request, preset, encoder, settings, parent, recipe.retrieves)


def train(paper: Paper, request: TrainingRequest, folder: Path, on_progress: OnProgress) -> Trained:
    plan = make_plan(paper.recipe, request)
    engine: Engine
    if needs_launch(request):
        if not request.parent:
            encoder_folder(plan.encoder)  # One download, not one in each process.
        launch(paper.recipe.trainer, replace(plan.request, preset=plan.preset), folder, on_progress)
        engine = paper.recipe.load(folder, *read_model_folder(folder))
    else:
        with explain_memory():
            engine = _train_here(paper, plan, folder, on_progress)
    return Trained(engine, plan.encoder, devices_of(request), {"preset": plan.preset, **asdict(plan.settings)})


def _train_here(paper: Paper, plan: Plan, folder: Path, on_progress: OnProgress) -> Engine:
    request, settings = plan.request, plan.settings
    checkpoints = Checkpoints(request, plan.encoder, settings)
    on_progress(Progress("Loading the encoder"))
    tuned = start(paper, plan)
    rounds = paper.rounds(tuned, request.train, request.bank, on_progress) if request.train else iter(())
    for number, (stage, objective) in enumerate(rounds):
        fit(
            objective,
            batches(plan, number),
            (lambda: check(paper, tuned, request.bank, my_share(plan.check_rows))) if request.eval else None,
            replace(plan.schedule, first_epoch=number * settings.epochs),
            on_progress,
            stage=stage,
            checkpoint=checkpoints.of_round(number + 1),
        )
    engine = paper.engine(tuned, request.bank)
    if is_first_here():
        on_progress(Progress("Calibrating confidence"))
        _calibrate(paper, tuned, plan, on_progress)
        engine.write(folder, on_progress)
    checkpoints.delete()
    return engine


def start(paper: Paper, plan: Plan) -> Tuned[Any, Any]:
    """The model before its first step: a pretrained encoder under new layers, or the parent's weights."""
    request, settings = plan.request, plan.settings
    release_memory()
    parent = (
        read_tuned(paper.recipe, request.parent, plan.parent, paper.network) if request.parent and plan.parent else None
    )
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
    return Tuned(paper.recipe.name, plan.preset, plan.encoder, settings, network, cutter, names)


def batches(plan: Plan, number: int) -> Callable[[int], list[Batch]]:
    """The batches of each epoch of a round."""
    lengths, seed = [len(example.text) for example in plan.request.train], plan.request.seed % 2**32
    if plan.has_negatives:
        # A batch's rows are each other's negatives, and rows of like length have like scenarios.
        return lambda epoch: shuffled_batches(len(lengths), plan.settings.batch_size, [seed, number, epoch])
    return lambda epoch: batches_by_length(lengths, plan.settings.batch_size, [seed, number, epoch])


def check(paper: Paper, tuned: Tuned[Any, Any], bank: Bank, rows: Sequence[Example]) -> Scores:
    with training_precision(tuned.settings):
        return score(rows, predict(paper.engine(tuned, bank), [example.text for example in rows]))


def training_precision(settings: TuningSettings) -> torch.autocast:
    device = best_device()
    return torch.autocast(device.type, torch.bfloat16, enabled=settings.bf16 and has_fast_bf16(device))


@torch.no_grad()
def _calibrate(paper: Paper, tuned: Tuned[Any, Any], plan: Plan, on_progress: OnProgress) -> None:
    def sentences(texts: Sequence[str]) -> np.ndarray:
        vectors = []
        for _, utterances, encoded in tuned.read(texts):
            on_progress(Progress("Calibrating confidence"))
            vectors.append(tuned.sentences(utterances, encoded))
        return np.concatenate(vectors)

    texts = [example.text for example in plan.request.train]
    with training_precision(tuned.settings):
        if texts:
            sample = Random(0).sample(texts, min(len(texts), FAMILIAR_ROWS))
            tuned.familiarity = fit_familiarity(sentences(sorted(sample, key=len)), sentences(NONSENSE))
        if rows := plan.check_rows[:CALIBRATION_ROWS]:
            judged = paper.engine(tuned, plan.request.bank).predict_with_signals([example.text for example in rows])
            right = [same_frame(row.text, row.gold, best.frame) for row, (best, _) in zip(rows, judged, strict=True)]
            tuned.calibration = calibrate(np.stack([pair[1] for pair in judged]), np.array(right), CANDIDATE_PRIOR)
