"""What runs on the other machine. It is sent with each call, so it needs only the standard library of any Python 3.6.

A job is a folder where ``ssh`` starts. Its process holds the lock file there for as long as it lives.
"""

import contextlib
import fcntl
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

_ABANDONED_SECONDS = 3600


def serve(verb: str, name: str, number: int, marker: str) -> None:
    """Do one of the functions below. All that matters comes after ``marker``, since a login may print anything."""
    sys.stdout.buffer.write(marker.encode())
    try:
        {"look": look, "receive": receive, "follow": follow, "send": send, "remove": remove}[verb](Path(name), number)
    except OSError as error:
        sys.exit(str(error))


def look(folder: Path, _: int) -> None:
    """Start the job again if it was stopped, and say its state. Sweep up what the same workspace abandoned."""
    for other in Path().glob(folder.name.rpartition("-")[0] + "-*"):
        changed = max(path.stat().st_mtime for path in [other, *other.glob("log")])
        if other != folder and _state(other) != "running" and time.time() - changed > _ABANDONED_SECONDS:
            shutil.rmtree(str(other), ignore_errors=True)
    if _state(folder) == "stopped":
        _start(folder)
    _say(state=_state(folder))


def receive(folder: Path, size: int) -> None:
    """Take a job file of this size from standard input, and start it."""
    if _state(folder) != "absent":
        return
    folder.mkdir(mode=0o700, exist_ok=True)
    partial = folder / f"{os.getpid()}.partial"
    with partial.open("wb") as file:
        shutil.copyfileobj(sys.stdin.buffer, file)
    if partial.stat().st_size != size:
        partial.unlink()
        sys.exit("the job file was cut short")
    partial.rename(folder / "job.zip")
    _start(folder)


def follow(folder: Path, offset: int) -> None:
    """Say the log's whole lines from this offset, twice a second, until the job ends."""
    while True:
        state, text = _state(folder), b""
        with contextlib.suppress(FileNotFoundError), (folder / "log").open("rb") as log:
            log.seek(offset)
            text = log.read()
        text = text[: text.rfind(b"\n") + 1] if state == "running" else text
        offset += len(text)
        size = (folder / "result.zip").stat().st_size if state == "done" else 0
        _say(
            state=state, text=text.decode(errors="replace"), offset=offset, size=size, free=shutil.disk_usage(".").free
        )
        if state != "running":
            return
        time.sleep(0.5)


def send(folder: Path, _: int) -> None:
    with (folder / "result.zip").open("rb") as file:
        shutil.copyfileobj(file, sys.stdout.buffer)


def remove(folder: Path, _: int) -> None:
    if _is_running(folder):
        with contextlib.suppress(ProcessLookupError, ValueError):
            os.killpg(int((folder / "lock").read_text()), signal.SIGKILL)
    # A dying process may still write.
    for _attempt in range(30):
        shutil.rmtree(str(folder), ignore_errors=True)
        time.sleep(0.1)
        if not folder.exists():
            return
    sys.exit(f"{folder.resolve()} could not be removed")


def _start(folder: Path) -> None:
    (folder / "tmp").mkdir(exist_ok=True)
    with (folder / "lock").open("w") as lock, (folder / "log").open("w") as log:
        fcntl.flock(lock, fcntl.LOCK_EX)
        process = subprocess.Popen(
            [sys.executable, "job.zip", "result.zip", "--json"],
            cwd=str(folder),
            env=dict(os.environ, TMPDIR=str((folder / "tmp").resolve())),
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            pass_fds=[lock.fileno()],
            start_new_session=True,
        )
        lock.write(str(process.pid))


def _is_running(folder: Path) -> bool:
    try:
        with (folder / "lock").open() as lock:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except FileNotFoundError:
        return False
    except BlockingIOError:
        return True
    return False


def _state(folder: Path) -> str:
    if _is_running(folder):
        return "running"
    if (folder / "result.zip").exists():
        return "done"
    return "stopped" if (folder / "job.zip").exists() else "absent"


def _say(**facts: object) -> None:
    sys.stdout.buffer.write(json.dumps(facts).encode() + b"\n")
    sys.stdout.buffer.flush()
