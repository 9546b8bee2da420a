"""The course of a job on another machine: send it, follow it, fetch the result, and leave nothing behind."""

from __future__ import annotations

import json
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from raf_core.errors import Cancelled, RafError
from raf_core.portable.runner import ERROR, progress_line
from raf_core.progress import OnProgress, Progress
from raf_workspace.errors import WorkspaceError
from raf_workspace.remote.ssh import Remote, Unreachable, call, remote_error

_LONGEST_PAUSE, _REMOVING_SECONDS = 30, 6
_FULL_BELOW = 10**6  # bytes


class _Interrupted(WorkspaceError):
    """The job was killed, and has a checkpoint to go on from."""


@dataclass
class RemoteJob:
    """A job in the folder ``name`` on another machine. If that is already there, it is taken up, not sent again.

    ``log`` is a file here for what the job prints, and ``scratch`` a folder for what is in transit.
    """

    remote: Remote
    name: str
    scratch: Path
    log: Path
    on_progress: OnProgress
    _news: dict[str, Any] = field(default_factory=lambda: {"offset": 0})
    _progress: Progress = field(default_factory=lambda: Progress("Starting"))
    _error: str = ""

    @contextmanager
    def result(self, write_job: Callable[[Path], None]) -> Iterator[Path]:
        """Train, and give the result file. The other machine keeps it until the block has ended well."""
        self.log.write_text("", encoding="utf-8")
        is_done = False
        try:
            self._ask("look", lambda _: Progress(f"Connecting to {self.remote.host}"))
        except (Cancelled, KeyboardInterrupt):
            self._remove()
            raise
        try:
            self._train(write_job)
            is_done = True
            yield self._persist(self._fetch)
        except _Interrupted:
            raise
        except (Cancelled, KeyboardInterrupt) as error:
            if not self._remove():
                raise WorkspaceError(
                    f"{self.remote.host} could not be told to stop, so the job may still be running there, in the "
                    f"folder {self.name}. Once it can be reached, resume this training and cancel it again."
                ) from error
            raise
        except RafError as error:
            if is_done:
                raise WorkspaceError(
                    f"{error} The result is still on {self.remote.host}; resume to fetch it."
                ) from error
            self._remove()
            raise
        self._remove()

    def _train(self, write_job: Callable[[Path], None]) -> None:
        host = self.remote.host
        if self._news["state"] == "absent":
            write_job(job := self.scratch / "job.zip")
            size = job.stat().st_size
            sending = partial(_transfer, f"Sending the job to {host}", size)
            self._persist(lambda: self._ask("receive", sending, size, job))
        self._persist(lambda: self._ask("follow", lambda _: self._progress, self._news["offset"]))
        if self._news["state"] == "done":
            return
        if self._news["free"] < _FULL_BELOW:
            raise remote_error(self.remote, "no space left")
        if self._error:
            raise remote_error(self.remote, self._error)
        raise _Interrupted(
            f"The training on {host} was stopped there, as by a restart or too little memory. Resume it: its "
            f"checkpoints are kept in the folder {self.name}."
        )

    def _ask(self, verb: str, idle: Callable[[int], Progress], number: int = 0, payload: Path | None = None) -> None:
        """Call the agent and read its replies. While waiting, report ``idle(bytes sent)``, which notices a cancel."""
        unread = b""

        def watch(fresh: bytes, sent: int) -> None:
            nonlocal unread
            *lines, unread = (unread + fresh).split(b"\n")
            for line in lines:
                self._news |= (news := json.loads(line))
                self._read_log(news.get("text", ""))
            self.on_progress(idle(sent))

        call(self.remote, verb, self.name, number, scratch=self.scratch, payload=payload, watch=watch)

    def _read_log(self, text: str) -> None:
        with self.log.open("a", encoding="utf-8") as log:
            for line in text.splitlines():
                try:
                    progress = Progress(**json.loads(line))
                except (ValueError, TypeError):
                    log.write(line + "\n")
                    self._error = line.removeprefix(ERROR) if line.startswith(ERROR) else self._error
                    continue
                progress = replace(progress, stage=f"{progress.stage}, on {self.remote.host}")
                if progress.metrics or progress.stage != self._progress.stage:
                    log.write(progress_line(progress) + "\n")
                self._progress = replace(progress, metrics={})
                self.on_progress(progress)

    def _fetch(self) -> Path:
        path, stage = self.scratch / "result.zip", f"Fetching the result from {self.remote.host}"
        with path.open("wb") as file:

            def watch(fresh: bytes, _: int) -> None:
                file.write(fresh)
                self.on_progress(_transfer(stage, self._news["size"], file.tell()))

            call(self.remote, "send", self.name, scratch=self.scratch, watch=watch)
        return path

    def _persist(self, step: Callable[[], Any]) -> Any:
        """Do a step, and retry whenever the connection drops, until the job is cancelled."""
        pause = 1
        while True:
            try:
                return step()
            except Unreachable as error:
                self._read_log(f"{error} Trying again in {pause} s.")
            until, pause = time.monotonic() + pause, min(2 * pause, _LONGEST_PAUSE)
            while time.monotonic() < until:
                self.on_progress(Progress(f"The connection to {self.remote.host} was lost. Reconnecting"))
                time.sleep(0.2)

    def _remove(self) -> bool:
        """End the job and delete its folder. It gives up soon, since a cancelled worker has only a few seconds."""
        deadline = time.monotonic() + _REMOVING_SECONDS

        def watch(*_: object) -> None:
            if time.monotonic() > deadline:
                raise Unreachable

        with suppress(WorkspaceError):
            call(self.remote, "remove", self.name, scratch=self.scratch, watch=watch)
            return True
        return False


def _transfer(stage: str, size: int, moved: int) -> Progress:
    return Progress(f"{stage} (kB)", min(moved, size) // 1000, size // 1000)
