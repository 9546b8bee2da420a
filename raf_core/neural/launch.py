"""Data-parallel training: starting a process for each device, and what each of them runs.

Several machines are joined by the variables that torchrun uses: NNODES, NODE_RANK, MASTER_ADDR and MASTER_PORT.
"""

from __future__ import annotations

import json
import os
import subprocess
import sys
import tempfile
import threading
import time
import traceback
from contextlib import ExitStack
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

import torch

from raf_core.data.bank import Bank
from raf_core.data.examples import Example
from raf_core.data.frames import Frame
from raf_core.errors import ModelError, RafError
from raf_core.garbage import collect_rarely
from raf_core.neural.devices import best_device
from raf_core.neural.encoder import encoder_folder
from raf_core.neural.processes import from_first, process_count, summed
from raf_core.progress import OnProgress, Progress
from raf_core.training import request as training
from raf_core.training.request import TrainingRequest

_REQUEST, _PROGRESS = "request.json", "progress.jsonl"
_PATHS = ("parent", "cache", "checkpoints")


def needs_launch(request: TrainingRequest) -> bool:
    return process_count() == 1 and (request.processes != 1 or _machines()[0] > 1)


def is_first_here() -> bool:
    """Whether this is its machine's first process, which writes the model folder there."""
    return process_count() == 1 or os.environ.get("LOCAL_RANK", "0") == "0"


def check_agreement(digest: str) -> None:
    device = best_device()
    if summed(torch.tensor(int(from_first(digest.encode(), device) != digest.encode()), device=device)):
        raise ModelError("The machines differ in their data, settings or seed. Give each the same data and command.")


def launch(request: TrainingRequest, encoder: str, folder: Path, on_progress: OnProgress) -> None:
    """Train in ``request.processes`` new processes, passing on the first one's progress. None outlives this call."""
    count, (machines, machine) = request.processes, _machines()
    _check_devices(count)
    on_progress(progress := Progress("Starting the processes"))
    if not request.parent:
        encoder_folder(encoder)  # One download, not one in each process.
    environment = {**os.environ, "WORLD_SIZE": str(count * machines), "LOCAL_WORLD_SIZE": str(count)}
    environment.setdefault("OMP_NUM_THREADS", str(max(torch.get_num_threads() // count, 1)))
    if machines == 1 and sys.platform != "win32":
        environment.setdefault("GLOO_SOCKET_IFNAME", "lo0" if sys.platform == "darwin" else "lo")
    with ExitStack() as stack:
        exchange = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="raf-processes-")))
        (exchange / _REQUEST).write_text(json.dumps(_request_to_dict(request)), encoding="utf-8")
        reports = stack.enter_context((exchange / _PROGRESS).open("a+", encoding="utf-8"))
        workers = []
        for index in range(count):
            log = stack.enter_context((exchange / f"{index}.log").open("w"))
            place = {"LOCAL_RANK": str(index), "RANK": str(machine * count + index)}
            command = [sys.executable, "-P", "-m", __name__, str(exchange), str(folder.resolve())]
            worker = subprocess.Popen(command, env=environment | place, stdin=subprocess.PIPE, stdout=log, stderr=log)
            workers.append(stack.enter_context(worker))
            stack.callback(worker.kill)
        unread = ""
        while True:
            codes = [worker.poll() for worker in workers]
            *lines, unread = (unread + reports.read()).split("\n")
            for line in lines:
                on_progress(progress := Progress(**json.loads(line)))
            if any(codes):
                raise _failure(exchange, codes)
            if None not in codes:
                return
            if not lines:
                # The callback is also how a run is cancelled, so it is called while the processes are silent.
                on_progress(Progress(progress.stage, progress.done, progress.total))
            time.sleep(0.2)


def _machines() -> tuple[int, int]:
    """How many machines take part, and which of them this is."""
    count, rank = os.environ.get("NNODES", "1"), os.environ.get("NODE_RANK", "")
    if count == "1":
        return 1, 0
    has_address = os.environ.get("MASTER_ADDR") and os.environ.get("MASTER_PORT", "").isdecimal()
    if not (count.isdecimal() and rank.isdecimal() and int(rank) < int(count) and has_address):
        raise ModelError(
            f"NNODES is {count!r}. To train on several machines, set NODE_RANK on each (0, 1, …) and the first one's "
            "MASTER_ADDR and MASTER_PORT on all; to train on this one alone, unset NNODES."
        )
    return int(count), int(rank)


def _check_devices(count: int) -> None:
    kind = best_device().type
    most, what = (torch.cuda.device_count(), "GPUs") if kind == "cuda" else (max(os.cpu_count() or 1, 2), "cores")
    if kind == "mps":
        raise ModelError("An Apple GPU trains in one process. Leave out --processes, or set RAF_DEVICE=cpu.")
    if not 1 <= count <= most:
        raise ModelError(f"{count} processes were asked for, but there are {most} {what}. Choose from 1 to {most}.")


def _failure(exchange: Path, codes: list[int | None]) -> ModelError:
    if explained := sorted(exchange.glob("*.error")):
        return ModelError(explained[0].read_text(encoding="utf-8"))
    # The others fail because the first has gone, so one that was killed is the cause.
    code, index = min((code, index) for index, code in enumerate(codes) if code)
    if code < 0:
        return ModelError(
            f"Training process {index} was killed by signal {-code}, which often means too little memory. "
            "Train again to resume, if need be with fewer processes."
        )
    last = (exchange / f"{index}.log").read_text(errors="replace").strip().splitlines()[-1:]
    return ModelError(f"Training process {index} failed: {''.join(last)[:500]}. Train again to resume.")


def _request_to_dict(request: TrainingRequest) -> dict[str, Any]:
    data = {item.name: getattr(request, item.name) for item in fields(request)}
    for split in ("train", "eval"):
        data[split] = [[row.text, row.gold.to_dict(), row.split, row.domain, row.count] for row in data[split]]
    data |= {name: data[name] and str(data[name]) for name in _PATHS}
    return data | {"bank": request.bank.to_dict(), "settings": dict(request.settings)}


def _request_from_dict(data: dict[str, Any]) -> TrainingRequest:
    for split in ("train", "eval"):
        data[split] = [Example(text, Frame.from_dict(frame), *rest) for text, frame, *rest in data[split]]
    data |= {name: data[name] and Path(data[name]) for name in _PATHS}
    data["bank"] = Bank.from_dict(data["bank"])
    return TrainingRequest(**data)


def _work(exchange: Path, folder: Path) -> int:
    def end_with_launcher() -> None:
        os.read(sys.stdin.fileno(), 1)
        os._exit(1)

    def report(progress: Progress) -> None:
        if is_first_here():
            with (exchange / _PROGRESS).open("a", encoding="utf-8") as file:
                file.write(json.dumps(asdict(progress)) + "\n")

    threading.Thread(target=end_with_launcher, daemon=True).start()
    index, rank, size = (int(os.environ[name]) for name in ("LOCAL_RANK", "RANK", "WORLD_SIZE"))
    try:
        on_cuda = best_device().type == "cuda"
        if on_cuda:
            os.environ.pop("RAF_DEVICE", None)
            torch.cuda.set_device(index)
        # On one machine the processes meet in a file, which needs no free port.
        meeting = "env://" if _machines()[0] > 1 else (exchange / "meeting").as_uri()
        torch.distributed.init_process_group("nccl" if on_cuda else "gloo", meeting, rank=rank, world_size=size)
        training.train(_request_from_dict(json.loads((exchange / _REQUEST).read_bytes())), folder, report)
    except RafError as error:
        (exchange / f"{index}.error").write_text(str(error), encoding="utf-8")
        return 1
    except Exception:
        traceback.print_exc()
        return 1
    torch.distributed.destroy_process_group()
    return 0


if __name__ == "__main__":
    collect_rarely()
    sys.exit(_work(*map(Path, sys.argv[1:3])))
