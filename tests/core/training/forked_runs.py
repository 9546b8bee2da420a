"""Runs that need processes of their own. They are forks of this script, so torch is imported once for them all.

Usage: python forked_runs.py FOLDER ENCODER, where FOLDER holds rows.json. Results are written to FOLDER.
"""

import json
import math
import os
import signal
import sys
import traceback
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import torch
from safetensors.torch import save_file

from raf_core.data.examples import make_example
from raf_core.papers import training
from raf_core.papers.retrieve_and_fill.training import PAPER as FINETUNE
from raf_core.papers.span_pointer.training import PAPER as SPAN_POINTER
from raf_core.progress import ignore_progress
from raf_core.recipes import train
from raf_core.training.batching import Batch
from raf_core.training.loop import fit
from raf_core.training.transformer import Reader
from tests.core.recipes.tuning_data import make_request

# A recipe, its settings, and the rows in a batch: an odd number, or too few to go round.
CASES = {
    "finetune": (FINETUNE, {"token_dropout": 0.1}, 7),
    "accumulated": (FINETUNE, {"accumulation": 2, "shared_encoder": False}, 5),
    "one-row": (FINETUNE, {"negatives": "none"}, 1),
    "span-pointer": (SPAN_POINTER, {"token_dropout": 0.1}, 7),
}
KILLED_AT = ("Training, round 2 of 2", 3)


def resumable(rows, encoder, checkpoints):
    noise = {"dropout": 0.1, "token_dropout": 0.1, "checks": 3, "checkpoint_seconds": 0}
    return make_request(rows, encoder, held_out=rows[:6], options={"checkpoints": checkpoints}, epochs=2, **noise)


def first_gradients(rows, encoder, folder, rank, size):
    if size > 1:
        os.environ.update(RANK=str(rank), LOCAL_RANK=str(rank), WORLD_SIZE=str(size), LOCAL_WORLD_SIZE=str(size))
        if sys.platform == "linux":
            os.environ["GLOO_SOCKET_IFNAME"] = "lo"
        torch.distributed.init_process_group("gloo", (folder / "meeting").as_uri(), rank=rank, world_size=size)
    for name, case in CASES.items():
        save_file(_gradients(rows, encoder, *case), folder / f"{name}-{rank}-of-{size}.safetensors")


def _gradients(rows, encoder, paper, settings, size):
    plan = training.make_plan(paper.recipe, make_request(rows, encoder, paper.recipe.name, **settings))
    model = training.initial_model(paper, plan)
    *_, (_, objective) = paper.rounds(model, plan.request.train, plan.request.bank, ignore_progress)
    gradients = {}

    def record(*_):
        gradients.update({name: p.grad.clone() for name, p in objective.named_parameters() if p.grad is not None})

    batches = [Batch(tuple(range(first, first + size)), first) for first in (0, size)]
    # Clipping would hide a wrong scale.
    schedule = replace(plan.schedule, steps=1, warmup_steps=0, max_gradient_norm=math.inf)
    with patch.object(torch.optim.AdamW, "step", record):
        fit(objective, lambda epoch: batches, None, schedule, ignore_progress)
    return gradients


def killed(rows, encoder, folder):
    def kill_myself(progress):
        if (progress.stage, progress.done) == KILLED_AT:
            os.kill(os.getpid(), signal.SIGKILL)

    train(resumable(rows, encoder, folder / "checkpoints"), folder / "never-written", kill_myself)


def fork(work, *arguments):
    if child := os.fork():
        return child
    signal.alarm(500)
    try:
        work(*arguments)
    except BaseException:
        traceback.print_exc()
        os._exit(1)
    os._exit(0)


if __name__ == "__main__":
    folder, encoder = Path(sys.argv[1]), sys.argv[2]
    saved = json.loads((folder / "rows.json").read_text())
    rows = [make_example(text, frame, split=split, domain=domain) for text, frame, split, domain in saved]
    given = rows, encoder, folder
    Reader.pretrained(encoder)  # Finishes transformers' lazy imports.
    children = [fork(first_gradients, *given, *place) for place in ((0, 1), (0, 2), (1, 2))] + [fork(killed, *given)]
    json.dump([os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) for child in children], sys.stdout)
