"""What ``python JOB.zip RESULT.zip`` does, alone or as one of ``torchrun``'s processes."""

from __future__ import annotations

import argparse
import json
import os
import shutil
import signal
import sys
import threading
import time
import traceback
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path

from raf_core.encoder.hub import CARRIED_ENCODER
from raf_core.errors import Cancelled, RafError
from raf_core.garbage import collect_rarely
from raf_core.portable.job_file import ENCODER, PARENT, read_job, unpack_models
from raf_core.portable.recording import train_and_record
from raf_core.portable.result_file import write_result
from raf_core.progress import OnProgress, Progress
from raf_core.recipes import find_recipe

ERROR = "Error: "
"""What the last line starts with when running the job again would not help."""


def main(job: Path) -> int:
    """Run the job and return the exit status."""
    parser = argparse.ArgumentParser(job.name, description="Train a parser. Run this again to resume.")
    parser.add_argument("result", type=Path, metavar="RESULT.zip", help="Checkpoints go in RESULT.zip.work, beside it.")
    parser.add_argument("--json", action="store_true", help="Print progress as lines of JSON.")
    arguments = parser.parse_args()
    result, is_first = arguments.result.resolve(), os.environ.get("RANK", "0") == "0"
    if result == job or result.is_dir():
        parser.error(f"{arguments.result} is the job itself, or a folder. Name a file for the result.")
    collect_rarely()
    try:
        run(job, result, _Reporter(arguments.json, is_first).report)
    except (Cancelled, KeyboardInterrupt):
        _say("Stopped. Run the same command again to resume.")
        return 128 + signal.SIGTERM
    except (RafError, OSError) as error:
        _say(f"{ERROR}{error}")
        return 1
    except Exception as error:
        _say(f"{traceback.format_exc()}{ERROR}{type(error).__name__}: {' '.join(str(error).split())}")
        return 1
    if is_first:
        _say(f"Wrote {arguments.result}. Take it to the workspace, and import it as a run.")
    return 0


def run(job: Path, result: Path, on_progress: OnProgress) -> None:
    from raf_core.training import processes

    request, origin = read_job(job)
    if is_spread := int(os.environ.get("WORLD_SIZE", 1)) > 1 and find_recipe(request.recipe).tunes_encoder:
        processes.join_processes()
    elif os.environ.get("RANK", "0") != "0":
        return  # The recipe trains in one process.
    if "RANK" in os.environ:
        request = replace(request, processes=processes.process_count())
    # Each machine has a folder of its own, since they may or may not share a disk.
    work = result.with_name(f"{result.name}.work")
    own = work / f"machine-{os.environ.get('GROUP_RANK', 0)}"
    if processes.is_first_here():
        unpack_models(job, own)
    processes.wait_for_all()
    if (own / ENCODER).is_dir():
        os.environ[CARRIED_ENCODER] = str(own / ENCODER)
    # For the processes that training may start.
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [str(job), os.environ.get("PYTHONPATH")]))
    parent, kept = own / PARENT, work / "kept"
    request = replace(request, parent=parent if parent.is_dir() else None, cache=kept, checkpoints=kept)

    record = train_and_record(request, own / "model", on_progress)
    if processes.process_rank() == 0:
        write_result(result, own / "model", origin, record)
        shutil.rmtree(kept, ignore_errors=True)
    if processes.is_first_here():
        shutil.rmtree(own, ignore_errors=True)
        with suppress(OSError):
            work.rmdir()
    if is_spread:
        processes.leave_processes()


def progress_line(progress: Progress) -> str:
    steps = f": {progress.done:,} of {progress.total:,}" if progress.total else ""
    return progress.stage + steps + "".join(f", {name} {value:.3g}" for name, value in progress.metrics.items())


class _Reporter:
    """Prints progress, and turns the signal with which a scheduler pre-empts a job into a last checkpoint."""

    def __init__(self, as_json: bool, speaks: bool) -> None:
        self._as_json, self._speaks, self._stage, self._due = as_json, speaks, "", 0.0
        self._stopped = threading.Event()
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, self._stop)

    def _stop(self, number: int, frame: object) -> None:
        self._stopped.set()
        signal.signal(number, signal.SIG_DFL)

    def report(self, progress: Progress) -> None:
        if self._stopped.is_set():
            raise Cancelled
        if self._speaks and (progress.metrics or progress.stage != self._stage or time.monotonic() > self._due):
            self._stage, self._due = progress.stage, time.monotonic() + (1 if self._as_json else 30)
            _say(json.dumps(asdict(progress), default=float) if self._as_json else progress_line(progress))


def _say(line: str) -> None:
    sys.stderr.write(line + "\n")
