"""Data-parallel training through ``torchrun``, and what each of its processes runs."""

from __future__ import annotations

import json
import os
import subprocess
import sys
import tempfile
import threading
import time
from dataclasses import asdict
from pathlib import Path
from pkgutil import resolve_name

import torch

from raf_core.errors import ModelError, RafError
from raf_core.progress import OnProgress, Progress
from raf_core.training.devices import best_device, device_name
from raf_core.training.processes import is_first_here, join_processes, leave_processes, process_count
from raf_core.training.request import TrainingRequest

_MACHINES = ("NNODES", "NODE_RANK", "MASTER_ADDR", "MASTER_PORT")


def needs_launch(request: TrainingRequest) -> bool:
    return process_count() == 1 and (request.processes != 1 or os.environ.get("NNODES", "1") != "1")


def devices_of(request: TrainingRequest) -> str:
    return device_name(best_device()) + (f" × {request.processes}" if request.processes > 1 else "")


def launch(trainer: str, request: TrainingRequest, folder: Path, on_progress: OnProgress) -> None:
    """Call ``trainer`` in ``request.processes`` new processes, passing on their progress. None outlives this call."""
    _check_devices(request.processes)
    torchrun = [
        sys.executable,
        "-P",
        "-m",
        "torch.distributed.run",
        f"--nproc-per-node={request.processes}",
        *_meeting(),
    ]
    on_progress(progress := Progress("Starting the processes"))
    with tempfile.TemporaryDirectory(prefix="raf-processes-") as name:
        exchange = Path(name)
        (exchange / "request").write_text(json.dumps(request.to_dict()), encoding="utf-8")
        command = [*torchrun, f"--log-dir={name}", "-m", __name__, trainer, name, str(folder.resolve())]
        threads = {"OMP_NUM_THREADS": str(max(torch.get_num_threads() // request.processes, 1))}
        loopback = {"GLOO_SOCKET_IFNAME": "lo"} if "--standalone" in command and sys.platform == "linux" else {}
        environment = {**threads, **loopback, **os.environ, "PYTHONSAFEPATH": "1"}
        with (
            (exchange / "log").open("w") as log,
            (exchange / "progress").open("a+", encoding="utf-8") as reports,
            subprocess.Popen(command, stdin=subprocess.PIPE, stdout=log, stderr=log, env=environment) as agent,
        ):
            try:
                unread, is_running = "", True
                while is_running:
                    time.sleep(0.2)
                    is_running = agent.poll() is None
                    *lines, unread = (unread + reports.read()).split("\n")
                    # The callback is also how a run is cancelled, so it is called while the processes are silent.
                    for line in lines or [json.dumps(asdict(progress) | {"metrics": {}})]:
                        on_progress(progress := Progress(**json.loads(line)))
            finally:
                agent.terminate()
        if agent.returncode:
            raise _failure(exchange)


def _meeting() -> list[str]:
    """torchrun's options for where the processes meet: on loopback, or where the user's variables say."""
    if os.environ.get("NNODES", "1") == "1":
        return ["--standalone", "--local-addr=127.0.0.1"]
    if not all(map(os.environ.get, _MACHINES)):
        raise ModelError(
            "NNODES is set. To train on several machines, set NODE_RANK on each (0, 1, …) and the first one's "
            "MASTER_ADDR and MASTER_PORT on all; to train on this one alone, unset NNODES."
        )
    return [f"--{name.lower()}={os.environ[name]}" for name in _MACHINES]


def _check_devices(count: int) -> None:
    kind = best_device().type
    most, what = (torch.cuda.device_count(), "GPUs") if kind == "cuda" else (max(os.cpu_count() or 1, 2), "cores")
    if kind == "mps":
        raise ModelError("An Apple GPU trains in one process. Ask for one, or set RAF_DEVICE=cpu.")
    if not 1 <= count <= most:
        raise ModelError(f"{count} processes were asked for, but there are {most} {what}. Choose from 1 to {most}.")


def _failure(exchange: Path) -> ModelError:
    if (exchange / "error").is_file():
        return ModelError((exchange / "error").read_text(encoding="utf-8"))
    log = (exchange / "log").read_text(errors="replace")
    if "SIGKILL" in log:
        return ModelError(
            "A training process was killed by signal 9, which often means too little memory. "
            "Train again to resume, if need be with fewer processes."
        )
    cause = next((line for line in log.splitlines() if "Error" in line or "error:" in line), "no reason was given")
    return ModelError(f"A training process failed: {cause[:500]}. Train again to resume.")


def _work(trainer: str, exchange: Path, folder: Path) -> None:
    def end_with_launcher() -> None:
        os.read(sys.stdin.fileno(), 1)
        os._exit(1)

    def report(progress: Progress) -> None:
        if is_first_here():
            with (exchange / "progress").open("a", encoding="utf-8") as file:
                file.write(json.dumps(asdict(progress)) + "\n")

    threading.Thread(target=end_with_launcher, daemon=True).start()
    try:
        join_processes()
        resolve_name(trainer)(
            TrainingRequest.from_dict(json.loads((exchange / "request").read_bytes())), folder, report
        )
    except RafError as error:
        (exchange / "error").write_text(str(error), encoding="utf-8")
        raise
    leave_processes()


if __name__ == "__main__":
    _work(sys.argv[1], *map(Path, sys.argv[2:4]))
