"""``raf run`` and ``raf job``."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

from raf_app.cli.history import change_line
from raf_app.cli.models import outcome_lines
from raf_app.cli.options import Limit, OnlyDomain, RunArgument, SplitName, pairs
from raf_app.cli.session import emit, open_store, percent, progress, session, table, tell
from raf_core.portable.result_file import is_result
from raf_workspace.evaluation.comparison import Comparison, score_and_compare
from raf_workspace.evaluation.imported import import_predictions
from raf_workspace.evaluation.metrics import counted, current_metrics
from raf_workspace.evaluation.scoring import current_scores
from raf_workspace.jobs.queue import Job, cancel_job, list_jobs
from raf_workspace.jobs.running import retry_here
from raf_workspace.runs.job_files import import_result
from raf_workspace.runs.records import Run, activate_run, delete_run, get_run, list_runs, rename_run
from raf_workspace.storage.store import Store

commands = typer.Typer()
run = typer.Typer(help="List, compare, import, activate, name and delete runs.", no_args_is_help=True)
job = typer.Typer(help="List, cancel and retry long work, or export a training job.", no_args_is_help=True)
commands.add_typer(run, name="run")
commands.add_typer(job, name="job")
JobArgument = Annotated[str, typer.Argument(metavar="JOB", help="An id from `raf job list`.")]


@run.command("list")
def list_runs_command() -> None:
    """List the runs, newest first; * marks the active one."""
    store = open_store()
    runs, rows = list_runs(store), []
    for item in runs:
        now, made = (
            current_metrics(store, item),
            (f"{item.created:%Y-%m-%d %H:%M}", item.options.recipe, item.train_rows),
        )
        rows.append(("*" * item.active, item.id, *made, percent(now.exact_match), now.caption, item.name))
    headings = ["", ">Run", "Trained", "Recipe", ">Rows", ">EM today", "", "Name"]
    data = [_run_data(store, item) for item in runs] if session.json else None
    emit(data, *(table(headings, rows) if rows else ["No runs yet."]))


@run.command("import")
def import_run(
    path: Annotated[Path, typer.Argument(metavar="PATH", help="Predictions, or the result of a training job.")],
    name: Annotated[str, typer.Option("--name", metavar="NAME", help="The run's name; else the file's.")] = "",
    column: Annotated[
        list[str] | None, typer.Option(metavar="ROLE=NAME", help="As for raf import; a role may be confidence too.")
    ] = None,
    format: Annotated[str | None, typer.Option(metavar="F", help="Else it is detected.")] = None,
    encoding: Annotated[str | None, typer.Option(metavar="NAME", help="Else it is detected.")] = None,
    skip_invalid: Annotated[bool, typer.Option("--skip-invalid", help="Take the rows that can be read.")] = False,
) -> None:
    """Make a run of another parser's predictions, matched to the examples by text; or take in a job's result."""
    if is_result(path.expanduser()):
        _import_result(path.expanduser(), name)
        return
    with progress() as report:
        made = import_predictions(
            open_store(),
            path.expanduser(),
            name or path.stem,
            columns=pairs("--column", "ROLE=NAME", column),
            format=format,
            encoding=encoding,
            skip_invalid=skip_invalid,
            on_progress=report,
        )
    emit({"run": made.run.id, "matched": made.matched, "unmatched": made.unmatched, "notes": made.notes}, made.summary)
    for note in made.notes:
        tell(note)


@run.command()
def compare(
    first: RunArgument,
    second: RunArgument,
    split: Annotated[SplitName, typer.Option(help="The rows to compare on.")] = "eval",
    domain: OnlyDomain = None,
    limit: Limit = 10,
) -> None:
    """Compare two runs on the same rows: the difference in EM, and what was fixed and broken."""
    with progress() as report:
        result = score_and_compare(open_store(), first, second, split=split, domain=domain, on_progress=report)
    emit(result.to_dict(), *_comparison_lines(result, split, limit))


@run.command()
def activate(id: RunArgument) -> None:
    """Make the live parser use a run's trained weights."""
    chosen = activate_run(open_store(), id)
    emit({"run": chosen.id}, f"{chosen.title} is active.")


@run.command()
def rename(id: RunArgument, name: Annotated[str, typer.Argument(metavar="NAME", help="'' removes it.")]) -> None:
    """Name a run. Commands take the name in place of its id."""
    chosen = rename_run(open_store(), id, name)
    emit({"run": chosen.id, "name": chosen.name}, chosen.title)


@run.command()
def delete(id: RunArgument) -> None:
    """Delete a run and its weights. This cannot be undone."""
    store = open_store()
    chosen = get_run(store, id)
    delete_run(store, chosen.id)
    emit({"run": chosen.id}, f"{chosen.title} was deleted.")


@job.command("list")
def list_jobs_command(limit: Limit = 20) -> None:
    """List the jobs, newest first."""
    jobs = list_jobs(open_store(), limit=limit)
    rows = [(item.id, item.kind, f"{item.created:%Y-%m-%d %H:%M}", item.state, _detail(item)) for item in jobs]
    emit(
        list(map(_job_data, jobs)),
        *(table([">Job", "Kind", "Queued", "State", ""], rows) if rows else ["No jobs yet."]),
    )


@job.command()
def cancel(id: JobArgument) -> None:
    """Stop a job, whether a page or a command started it."""
    chosen = cancel_job(open_store(), id)
    emit(_job_data(chosen), f"Job {chosen.id} is {'stopping' if chosen.active else chosen.state}.")


@job.command()
def retry(id: JobArgument) -> None:
    """Do a failed or cancelled job again, in this process."""
    with progress() as report:
        chosen = retry_here(open_store(), id, report)
    emit(_job_data(chosen), f"Job {chosen.id} ({chosen.kind}) is done.")


def _import_result(path: Path, name: str) -> None:
    with progress() as report:
        made = import_result(open_store(), path, name, report)
    data = {"run": made.id, "active": made.active, "scores": made.scores}
    emit(data, f"{made.title} was trained on {made.device}{', and is active' * made.active}.")


def _run_data(store: Store, run: Run) -> dict[str, Any]:
    today = current_scores(store, run)
    return run.to_dict() | {"scores": today.to_dict() if today.n else None, "scores_when_trained": run.scores}


def _detail(job: Job) -> str:
    if job.state != "running":
        return job.error or ""
    return job.stage + ("" if job.fraction is None else f" {job.fraction:.0%}")


def _job_data(job: Job) -> dict[str, Any]:
    names = ("id", "kind", "state", "stage", "done", "total", "seconds_left", "result", "error")
    return {name: getattr(job, name) for name in names}


def _comparison_lines(result: Comparison, split: str, limit: int) -> Iterator[str]:
    difference, low, high = (100 * (value or 0) for value in (result.difference, result.low, result.high))
    examples = counted(result.examples, result.n, f"{split} example")
    yield f"Exact match on {examples}: {percent(result.first)} → {percent(result.second)}"
    verdict = result.verdict if result.verdict == "within chance" else f"{result.verdict}, beyond chance"
    yield f"Difference: {difference:+.1f} points (95% interval {low:+.1f} to {high:+.1f}): {verdict}"
    for title, wrong in (("Fixed", [old for old, _ in result.fixed]), ("Broken", [new for _, new in result.broken])):
        yield f"\n{title}: {len(wrong):,}"
        for outcome in wrong[:limit]:
            yield outcome.example.text
            yield from outcome_lines(outcome)
    yield f"\nChanges between the runs: {result.changes.total:,}"
    yield from map(change_line, result.changes.items[:limit])
