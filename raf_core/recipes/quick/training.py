"""Training by the ``quick`` recipe."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import torch

from raf_core.analysis.scoring import Scores, score
from raf_core.data.examples import Example, identity
from raf_core.data.frames import same_frame
from raf_core.data.words import learn_cuts
from raf_core.errors import ModelError
from raf_core.inference.confidence import calibrate
from raf_core.inference.decoding.engine import Decoder
from raf_core.inference.decoding.inventory import take_inventory
from raf_core.inference.familiarity import NONSENSE, fit_familiarity
from raf_core.inference.listed import measure_trust
from raf_core.inference.model_folder import read_model_folder
from raf_core.neural.devices import device_name
from raf_core.neural.encoder import encoder_name
from raf_core.neural.frozen import FrozenEncoder
from raf_core.neural.loop import explain_memory, fit
from raf_core.progress import OnProgress, Progress
from raf_core.recipes.live.budget import choose_rows
from raf_core.recipes.live.files import read_rows
from raf_core.recipes.quick.blending import BLEND_PRIOR, live_share
from raf_core.recipes.quick.engine import QuickEngine, trained_part
from raf_core.recipes.quick.head import Head
from raf_core.recipes.quick.mix import intent_shifts
from raf_core.recipes.quick.model import CONFIDENCE_PRIOR, HeadModel, Learned
from raf_core.recipes.quick.objective import Objective
from raf_core.recipes.quick.plan import plan, scarcity, sized
from raf_core.recipes.quick.recipe import QUICK
from raf_core.recipes.quick.rows import Rows
from raf_core.recipes.quick.settings import QuickSettings
from raf_core.recipes.quick.torch_network import Stored, TorchNetwork, read, write
from raf_core.training.request import DEFAULT_ENCODER, Trained, TrainingRequest

_CHECK_ROWS, _CALIBRATION_ROWS, _TRUST_ROWS = 300, 1000, 3000


def train(request: TrainingRequest, folder: Path, on_progress: OnProgress, live_share: float = 0.0) -> Trained:
    """``live_share`` above 0 blends the head with a live model."""
    with explain_memory():
        stored, settings = learn(request, on_progress)
    rows = choose_rows(request.train) if request.train or not request.parent else read_rows(request.parent)
    learned = replace(
        stored.learned, live_share=live_share, calibration=BLEND_PRIOR if live_share else CONFIDENCE_PRIOR
    )
    on_progress(Progress("Calibrating confidence"))
    engine = QuickEngine(stored.network, learned, request.bank, rows)
    if engine.decoder and (held_out := _in_digest_order(request.eval)[0][:_CALIBRATION_ROWS]):
        learned = replace(learned, calibration=_calibration(engine.decoder, held_out))
    elif not request.train and learned.live_share == stored.learned.live_share:
        learned = stored.learned
    engine = QuickEngine(stored.network, learned, request.bank, rows, engine.live)
    write(folder, replace(stored, learned=learned), engine)
    encoder = stored.network.encoder
    return Trained(engine, encoder.name, device_name(encoder.device), asdict(settings))


def blend(request: TrainingRequest, folder: Path, on_progress: OnProgress) -> Trained:
    return train(request, folder, on_progress, live_share(len(request.train)))


def learn(request: TrainingRequest, on_progress: OnProgress) -> tuple[Stored, QuickSettings]:
    """Train a model in memory."""
    settings: QuickSettings = QUICK.settings(request.preset, request.settings)
    on_progress(Progress("Loading the encoder"))
    parent = _parent(request) if request.parent else None
    if parent:
        settings = replace(settings, size=len(parent.network.head.reader.unknown))
        if not request.train:
            return parent, settings
    name = encoder_name(request.encoder or DEFAULT_ENCODER)
    encoder = parent.network.encoder if parent else FrozenEncoder(name, request.cache)

    examples, digests = _in_digest_order(request.train)
    inventory, cut = take_inventory(examples), learn_cuts(examples)
    rows = Rows(examples, inventory, cut, encoder, on_progress)
    nonsense = np.stack([features.sentence for features in encoder.encode(NONSENSE)])
    familiarity, shifts = fit_familiarity(rows.sentences, nonsense), intent_shifts(examples, request.eval)
    trust = measure_trust(request.bank, examples[:_TRUST_ROWS], cut)
    learned = Learned(cut, inventory, familiarity, CONFIDENCE_PRIOR, scarcity(len(examples)), shifts, trust)

    settings = sized(settings, len(examples), inherits=parent is not None)
    torch.manual_seed(request.seed % 2**63)
    head = Head(inventory, rows.sentences.shape[1], settings.size).to(encoder.device)
    head.reader.dropout, head.reader.word_dropout = settings.dropout or 0, settings.word_dropout or 0
    if parent:
        head.inherit(parent.network.head)
    network = TorchNetwork(encoder, head, {label: request.bank.describe(label) for label in inventory.labels})
    held_out = [replace(example, count=1) for example in _in_digest_order(request.eval)[0][:_CHECK_ROWS]]
    bank = trained_part(request.bank, inventory)

    def check() -> Scores:
        decoder = Decoder(HeadModel(network, learned, bank), bank, CONFIDENCE_PRIOR)
        return score(held_out, decoder.predict([example.text for example in held_out]))

    edited = np.flatnonzero(~np.isin(digests, parent.rows)) if parent else None
    settings, schedule, batches = plan(rows, edited, settings, request.seed)
    objective = Objective(head, rows, inventory, network.descriptions(request.bank))
    fit(objective, batches, check if held_out else None, schedule, on_progress)
    return Stored(network, learned, digests), settings


def _parent(request: TrainingRequest) -> Stored:
    assert request.parent is not None
    manifest, _ = read_model_folder(request.parent)
    if manifest.engine != "quick":
        raise ModelError(
            f"A quick run cannot start from a {manifest.recipe} run. Choose a quick or blend run, or none."
        )
    if request.encoder and encoder_name(request.encoder) != manifest.encoder:
        raise ModelError(
            f"The run to start from uses the encoder {manifest.encoder!r}. Leave out the encoder, or the run."
        )
    return read(request.parent, manifest, request.cache)


def _in_digest_order(examples: Sequence[Example]) -> tuple[list[Example], np.ndarray]:
    """The examples in an order that is as good as random and depends only on what they are, and their digests."""
    keys = (hashlib.blake2b(identity(example).encode(), digest_size=8).digest() for example in examples)
    digests = np.frombuffer(b"".join(keys), "<i8")
    order = np.argsort(digests, kind="stable")
    return [examples[index] for index in order], digests[order]


def _calibration(decoder: Decoder, examples: list[Example]) -> np.ndarray:
    judged = decoder.predict_with_signals([example.text for example in examples])
    right = [same_frame(e.text, e.gold, prediction.frame) for e, (prediction, _) in zip(examples, judged, strict=True)]
    return calibrate(np.stack([signals for _, signals in judged]), np.array(right), decoder.calibration)
