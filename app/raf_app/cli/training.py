"""``raf train``, ``raf job export`` and ``raf doctor``."""

from __future__ import annotations

import shlex
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from raf_app.cli.models import pin_lines
from raf_app.cli.options import pairs
from raf_app.cli.runs import job
from raf_app.cli.session import emit, open_store, percent, progress, table
from raf_core.errors import RafError
from raf_core.portable.job_file import requirements
from raf_core.training.hardware import Problem, find_hardware
from raf_core.wording import plural
from raf_workspace.evaluation.metrics import current_metrics
from raf_workspace.evaluation.outcomes import broken_pins
from raf_workspace.remote.ssh import Remote
from raf_workspace.runs import training
from raf_workspace.runs.job_files import export_job_file
from raf_workspace.runs.options import choose
from raf_workspace.runs.records import AUTOMATIC, Run, TrainOptions
from raf_workspace.storage.store import Store

commands = typer.Typer()
_RECIPES = "live, blend, quick, tuned, finetune or span-pointer; else the best for the data."
RecipeName = Annotated[str | None, typer.Option(metavar="NAME", help=_RECIPES)]
Preset = Annotated[str | None, typer.Option(metavar="P", help="For finetune and span-pointer.")]
Encoder = Annotated[str | None, typer.Option(metavar="NAME", help="A hub name or a folder.")]
Seed = Annotated[int, typer.Option(metavar="N", help="On a CPU, the same seed and data give the same run.")]
Parent = Annotated[str | None, typer.Option("--from", metavar="RUN", help="Start from a run's weights.")]
Domains = Annotated[list[str] | None, typer.Option(metavar="D", help="Only this domain. Repeatable.")]
BankRule = Annotated[Literal["train", "all"], typer.Option(help="all adds eval and test rows' scenarios.")]
NoActivate = Annotated[bool, typer.Option("--no-activate", help="Leave the active run as it is.")]
Name = Annotated[str, typer.Option("--name", metavar="NAME", help="A name for the run.")]
Spis = Annotated[int | None, typer.Option(min=1, metavar="N", help="Train on a sample with N of each label.")]
Settings = Annotated[
    list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Override a setting. Repeatable.")
]
Processes = Annotated[int, typer.Option(min=1, metavar="N", help="Fine-tune on this many devices.")]
WithEncoder = Annotated[
    bool, typer.Option("--with-encoder", help="Send the encoder too, for a machine with no network.")
]


@commands.command()
def train(
    context: typer.Context,
    recipe: RecipeName = None,
    preset: Preset = None,
    encoder: Encoder = None,
    seed: Seed = 0,
    parent: Parent = None,
    domain: Domains = None,
    bank: BankRule = "train",
    no_activate: NoActivate = False,
    name: Name = "",
    spis: Spis = None,
    settings: Settings = None,
    processes: Processes = 1,
    estimate: Annotated[bool, typer.Option("--estimate", help="Only say how long fine-tuning would take.")] = False,
    resume: Annotated[bool, typer.Option("--resume", help="Take up the latest training, which was stopped.")] = False,
    on: Annotated[str | None, typer.Option(metavar="HOST", help="Train on another machine, through ssh.")] = None,
    python: Annotated[str | None, typer.Option(metavar="PATH", help="The Python there; else python3.")] = None,
    with_encoder: WithEncoder = False,
) -> None:
    """Train a run, whose weights the live parser then uses."""
    options = _options(context.params)
    if on is None and (python or with_encoder):
        raise RafError("--python and --with-encoder are for another machine. Name it with --on HOST.")
    if resume and (estimate or on or options != TrainOptions()):
        raise RafError("--resume uses the options of the training that it takes up. Give it no others.")
    if estimate and on:
        raise RafError("--estimate times this machine. Leave out --on; the time left is shown once training starts.")
    remote = None if on is None else Remote(on, python or "python3", with_encoder)
    store, reason = open_store(), ""
    if not resume:
        options, reason = _choose(store, options, elsewhere=remote is not None)
    with progress() as report:
        if estimate:
            timed = training.estimate(store, options, report)
        else:
            run = training.resume_training(store, report) if resume else training.train(store, options, report, remote)
    if estimate:
        emit(timed, f"Training would take about {timed['seconds'] / 60:,.1f} minutes on {timed['device']}.")
    else:
        _emit_run(store, run, reason)


@job.command("export")
def export_job(
    context: typer.Context,
    path: Annotated[Path, typer.Argument(metavar="JOB.zip", help="The file to write.")],
    recipe: RecipeName = None,
    preset: Preset = None,
    encoder: Encoder = None,
    seed: Seed = 0,
    parent: Parent = None,
    domain: Domains = None,
    bank: BankRule = "train",
    no_activate: NoActivate = False,
    name: Name = "",
    spis: Spis = None,
    settings: Settings = None,
    processes: Processes = 1,
    with_encoder: WithEncoder = False,
) -> None:
    """Write a training job that `python JOB.zip RESULT.zip` runs wherever the training libraries are."""
    options = _options(context.params)
    store = open_store()
    options, reason = _choose(store, options, elsewhere=True)
    with progress() as report:
        request = export_job_file(store, path, options, with_encoder=with_encoder, on_progress=report)
    size, libraries = path.stat().st_size, requirements(request)
    emit(
        {"path": str(path), "size": size, "recipe": options.recipe, "reason": reason, "requirements": libraries},
        f"Wrote {path} ({size / 1e6:,.1f} MB): {options.recipe} on {plural(len(request.train), 'example')}.",
        *filter(None, [reason]),
        f"On the other machine: pip install {shlex.join(libraries)}",
        f"Then run `python {path.name} result.zip` there, and `raf run import result.zip` here.",
    )


@commands.command()
def doctor(
    full: Annotated[bool, typer.Option("--full", help="Also train and package each recipe briefly.")] = False,
    encoder: Encoder = None,
) -> None:
    """Say which device training will use, and why not the GPU."""
    hardware = find_hardware()
    data = {"device": hardware.kind, "name": hardware.name, "count": hardware.count}
    lines = [f"Training will use: {hardware.name}" + f" × {hardware.count}" * (hardware.count > 1)]
    problems, failed = list(hardware.problems), []
    if full:
        from raf_workspace.doctor import try_recipes

        with progress() as report:
            trials = try_recipes(encoder, report)
        data["recipes"] = [asdict(trial) | {"passed": trial.passed} for trial in trials]
        rows = [
            (t.recipe, "passed" if t.passed else "FAILED", t.device or "-", f"{t.seconds:.0f} s", percent(t.agreement))
            for t in trials
        ]
        lines += ["", *table(["Recipe", "Result", "Device", ">Took", ">Package agrees"], rows)]
        cure = "Do as it says. If that does not help, RAF_DEVICE=cpu keeps training on the CPU."
        failed = [Problem(f"{trial.recipe} failed: {trial.error}", cure) for trial in trials if not trial.passed]
    for problem in problems + failed:
        lines += ["", problem.cause, f"  {problem.cure}"]
    emit(data | {"problems": list(map(asdict, problems + failed))}, *lines)
    if failed:
        raise typer.Exit(1)


def _options(given: dict[str, Any]) -> TrainOptions:
    """The training options among a command's parameters."""
    domains = list(given["domain"] or ())
    return TrainOptions(
        **{name: given[name] for name in ("preset", "encoder", "seed", "parent", "bank", "processes", "name", "spis")},
        recipe=given["recipe"] or AUTOMATIC,
        domain=domains[0] if len(domains) == 1 else domains or None,
        activate=not given["no_activate"],
        settings=pairs("--set", "KEY=VALUE, as in epochs=20", given["settings"]),
    )


def _choose(store: Store, options: TrainOptions, elsewhere: bool) -> tuple[TrainOptions, str]:
    options, reason = choose(store, options, elsewhere=elsewhere)
    return options, reason and f"The recipe is {options.recipe}. {reason}"


def _emit_run(store: Store, run: Run, reason: str = "") -> None:
    broken, now = broken_pins(store, run), current_metrics(store, run)
    size = f"{plural(run.train_rows, 'example')} and {plural(run.scenarios, 'scenario')}"
    score = "There are no eval rows to score it on; `raf split` holds some out."
    if now.examples:
        score = f"Exact match {now.caption}: {percent(now.exact_match)}."
    data = {"run": run.id, "seconds": run.seconds, "active": run.active, "scores": run.scores}
    data |= {"recipe": run.options.recipe, "reason": reason, "device": run.device}
    emit(
        data | {"broken_pins": [outcome.to_dict() for outcome in broken]},
        f"{run.title} trained on {size} in {run.seconds:,.0f} s{', and is active' * run.active}.",
        *filter(None, [reason]),
        score,
        *pin_lines(broken),
    )
