"""One call to the agent on another machine, with the user's own ``ssh``, config and keys."""

from __future__ import annotations

import os
import re
import shlex
import shutil
import subprocess
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from raf_core.wording import quoted
from raf_workspace.errors import WorkspaceError

_HOST = re.compile(r"[\w\[][\w.@:%+/\[\]-]*")
_OPTIONS = (
    # Nobody is there to type a password, and a dead connection must be noticed.
    *("BatchMode=yes", "ConnectTimeout=15", "ServerAliveInterval=10"),
    # What the user's config sets up for a login would be in the way.
    *("ClearAllForwardings=yes", "RemoteCommand=none"),
)
_MARKER = "--- raf agent ---"
_SSH_FAILED, _CANNOT_RUN = 255, (126, 127)
_CURES = {
    "host key": "Connect to it once with ssh in a terminal, and check its key.",
    "permission denied": "Passwords cannot be typed here: put your public key on it, and load yours with ssh-add.",
    "resolve": "Check its name, or add it to your SSH config.",
}


class Unreachable(WorkspaceError):
    """``ssh`` could not connect, or lost its connection."""


@dataclass(frozen=True)
class Remote:
    """``host`` is anything that ``ssh`` takes, and ``python`` the program there that has the training libraries.

    ``with_encoder`` sends the encoder from here, for a machine with no network.
    """

    host: str
    python: str = "python3"
    with_encoder: bool = False

    def __post_init__(self) -> None:
        if not _HOST.fullmatch(self.host):
            raise WorkspaceError(f"{quoted(self.host)} is not a host. Give a name from your SSH config, or user@host.")
        if not self.python.strip() or not self.python.isprintable():
            raise WorkspaceError(f"{quoted(self.python)} is not a Python. Give its path on {self.host}.")


def call(
    remote: Remote,
    verb: str,
    name: str,
    number: int = 0,
    *,
    scratch: Path,
    payload: Path | None = None,
    watch: Callable[[bytes, int], None],
) -> None:
    """Have ``agent.serve`` do something, with the file ``payload`` on its standard input.

    ``watch`` is given what has newly come back, and how many bytes have gone, several times a second even when
    nothing moves. Raising in it ends the connection.
    """
    source = Path(__file__).with_name("agent.py").read_bytes() + f"\nserve{verb, name, number, _MARKER}\n".encode()
    # The far end reads this with a shell, which starts in the home folder. All else travels on standard input.
    start = [remote.python.removeprefix("~/"), "-c", f"import sys; exec(sys.stdin.buffer.read({len(source)}))"]
    if remote.python.startswith(("~/", "-")):
        start[0] = f"./{start[0]}"
    command = ["ssh", "-T", *(f"-o{option}" for option in _OPTIONS), "--", remote.host, shlex.join(start)]
    with TemporaryDirectory(dir=scratch) as folder:
        sent, answer, errors = (Path(folder, part) for part in ("sent", "answer", "errors"))
        with sent.open("wb") as file:
            file.write(source)
            if payload:
                with payload.open("rb") as content:
                    shutil.copyfileobj(content, file)
        status = _run(command, sent, answer, errors, watch)
        said = errors.read_text(errors="replace").strip().rpartition("\n")[2].rstrip(".")
    if status:
        raise _failure(remote, status, said or "no reason was given")


def _run(command: list[str], sent: Path, answer: Path, errors: Path, watch: Callable[[bytes, int], None]) -> int:
    with sent.open("rb") as stdin, answer.open("wb") as stdout, errors.open("wb") as stderr, answer.open("rb") as news:
        try:
            process = subprocess.Popen(command, stdin=stdin, stdout=stdout, stderr=stderr)
        except FileNotFoundError as error:
            raise WorkspaceError("This machine has no ssh. Install an OpenSSH client, or use a job file.") from error
        try:
            greeting, is_running = b"", True
            while is_running:
                with suppress(subprocess.TimeoutExpired):
                    process.wait(0.2)
                is_running, fresh = process.returncode is None, news.read()
                if _MARKER.encode() not in greeting:
                    greeting += fresh
                    fresh = greeting.partition(_MARKER.encode())[2]
                watch(fresh, os.lseek(stdin.fileno(), 0, os.SEEK_CUR))
        finally:
            process.kill()
            process.wait()
    return process.returncode or int(_MARKER.encode() not in greeting)


def _failure(remote: Remote, status: int, said: str) -> WorkspaceError:
    if status == _SSH_FAILED or status < 0:
        cures = (cure for sign, cure in _CURES.items() if sign in said.lower())
        cure = next(cures, "Check that it is on, and that ssh reaches it from this machine.")
        return Unreachable(f"{remote.host} cannot be reached ({said}). {cure}")
    if status in _CANNOT_RUN:
        return WorkspaceError(
            f"{remote.host} cannot run {quoted(remote.python, 200)} ({said}). Give the path of a Python there that has "
            "torch and transformers, such as ~/venv/bin/python."
        )
    return remote_error(remote, said)


def remote_error(remote: Remote, said: str) -> WorkspaceError:
    """The error for what a program said on the other machine as it failed."""
    if re.search("no space left|quota exceeded|file too large", said, re.IGNORECASE):
        return WorkspaceError(f"The disk on {remote.host} is full ({said}). Free some room in your home folder there.")
    return WorkspaceError(f"On {remote.host}: {said}")
