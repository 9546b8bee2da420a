"""What every command shares: its workspace, and how it prints results, remarks and progress."""

from __future__ import annotations

import json
import re
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

from raf_core.progress import OnProgress, Progress

if TYPE_CHECKING:
    from raf_workspace.storage.store import Store

# Users' text must not be able to steer the terminal.
_UNPRINTABLE = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
_LOG_SECONDS = 10


@dataclass
class Session:
    """The options that all commands take. ``named_folder`` is None unless a flag or the environment gives one."""

    named_folder: Path | None = None
    json: bool = False

    @property
    def folder(self) -> Path:
        return (self.named_folder or Path("raf-workspace")).expanduser()


session = Session()


def open_store(*, create: bool = False) -> Store:
    from raf_workspace.storage.store import Store

    return Store.open(session.folder, create=create, source="command")


def emit(data: Any, *lines: str) -> None:
    """Print a result: ``data`` as one line of JSON under --json, else the lines."""
    if session.json:
        typer.echo(json.dumps(data))
    else:
        for line in lines:
            typer.echo(_printable(line, sys.stdout.encoding))


def tell(line: str) -> None:
    """Print a remark on standard error."""
    typer.echo(_printable(line, sys.stderr.encoding), err=True)


def table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> list[str]:
    """Lines in aligned columns, never cut or wrapped. A heading that starts with > sets its column to the right."""
    cells = [[heading.removeprefix(">") for heading in headings]]
    cells += [[f"{cell:,}" if type(cell) is int else " ".join(str(cell).splitlines()) for cell in row] for row in rows]
    widths = [max(len(row[column]) for row in cells) for column in range(len(headings))]
    aligners = [str.rjust if heading.startswith(">") else str.ljust for heading in headings]
    lines = (
        "  ".join(align(cell, width) for align, cell, width in zip(aligners, row, widths, strict=True)) for row in cells
    )
    return [line.rstrip() for line in lines if line.strip()]


def percent(rate: float | None) -> str:
    return "-" if rate is None else f"{rate:.1%}"


@contextmanager
def progress() -> Iterator[OnProgress]:
    """A callback that shows progress on standard error: a bar on a terminal, else a line now and then."""
    if not sys.stderr.isatty():
        yield _Log().report
        return
    from rich import progress as bars
    from rich.console import Console

    columns = bars.TextColumn("{task.description}", markup=False), bars.BarColumn(), bars.TaskProgressColumn()
    with bars.Progress(
        *columns, bars.TimeRemainingColumn(), console=Console(stderr=True), transient=True, redirect_stdout=False
    ) as bar:
        task, stage, score = bar.add_task("Starting", total=None), "", ""

        def report(step: Progress) -> None:
            nonlocal task, stage, score
            if step.stage != stage:
                bar.remove_task(task)
                task, stage, score = bar.add_task(step.stage, total=None), step.stage, ""
            score = _score(step) or score
            bar.update(task, description=stage + score, completed=step.done, total=step.total or None)

        yield report


class _Log:
    def __init__(self) -> None:
        self._next = time.monotonic() + 2  # Short work says nothing.
        self._score = ""

    def report(self, step: Progress) -> None:
        self._score = _score(step) or self._score
        if time.monotonic() >= self._next:
            self._next = time.monotonic() + _LOG_SECONDS
            tell(step.stage + (f": {step.done / step.total:.0%}" if step.total else "") + self._score)


def _score(step: Progress) -> str:
    return f" (eval EM {step.metrics['eval_exact_match']:.1%})" if "eval_exact_match" in step.metrics else ""


def _printable(line: str, encoding: str | None) -> str:
    escaped = _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], line)
    return escaped.encode(encoding or "utf-8", "backslashreplace").decode(encoding or "utf-8")
