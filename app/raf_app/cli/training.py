"""``raf train``."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, Literal

import typer

from raf_app.cli.models import pin_lines
from raf_app.cli.options import pairs
from raf_app.cli.session import emit, open_store, percent, progress
from raf_core.errors import RafError

if TYPE_CHECKING:
    from raf_workspace.runs.records import Run
    from raf_workspace.storage.store import Store

commands = typer.Typer()


@commands.command()
def train(
    recipe: Annotated[str, typer.Option(metavar="NAME", help="quick, finetune or span-pointer.")] = "quick",
    preset: Annotated[str | None, typer.Option(metavar="P", help="For finetune and span-pointer.")] = None,
    encoder: Annotated[str | None, typer.Option(metavar="NAME", help="A hub name or a folder.")] = None,
    seed: Annotated[int, typer.Option(metavar="N", help="The same seed and data give the same run.")] = 0,
    parent: Annotated[str | None, typer.Option("--from", metavar="RUN", help="Start from a run's weights.")] = None,
    domain: Annotated[list[str] | None, typer.Option(metavar="D", help="Only this domain. Repeatable.")] = None,
    bank: Annotated[Literal["train", "all"], typer.Option(help="all adds eval and test rows' scenarios.")] = "train",
    no_activate: Annotated[bool, typer.Option("--no-activate", help="Leave the active run as it is.")] = False,
    name: Annotated[str, typer.Option("--name", metavar="NAME", help="A name for the run.")] = "",
    spis: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Train on a sample with N of each label.")
    ] = None,
    settings: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Override a setting. Repeatable.")
    ] = None,
    processes: Annotated[int, typer.Option(min=1, metavar="N", help="Fine-tune on this many devices.")] = 1,
    estimate: Annotated[bool, typer.Option("--estimate", help="Only say how long fine-tuning would take.")] = False,
    resume: Annotated[bool, typer.Option("--resume", help="Take up the latest training, which was stopped.")] = False,
) -> None:
    """Train a parser and make it the active run."""
    from raf_workspace.runs import training
    from raf_workspace.runs.records import TrainOptions

    overrides = pairs("--set", "KEY=VALUE, as in epochs=20", settings)
    domains = domain[0] if domain and len(domain) == 1 else domain or None
    options = TrainOptions(
        recipe, preset, encoder, seed, parent, domains, bank, not no_activate, overrides, processes, name, spis
    )
    if resume and (estimate or options != TrainOptions()):
        raise RafError("--resume uses the options of the training that it takes up. Give it no others.")
    store = open_store()
    with progress() as report:
        if estimate:
            guess = training.estimate(store, options, report)
        else:
            run = training.resume_training(store, report) if resume else training.train(store, options, report)
    if estimate:
        emit(guess, f"Training would take about {guess['seconds'] / 60:,.1f} minutes on {guess['device']}.")
    else:
        _emit_run(store, run)


def _emit_run(store: Store, run: Run) -> None:
    from raf_core.wording import plural
    from raf_workspace.evaluation.outcomes import broken_pins

    broken = broken_pins(store, run.id)
    size = f"{plural(run.train_rows, 'example')} and {plural(run.scenarios, 'scenario')}"
    score = "There are no eval rows to score it on; `raf split` holds some out."
    if run.scores:
        score = f"Exact match on {plural(run.scores['n'], 'eval row')}: {percent(run.exact_match)}."
    data = {"run": run.id, "seconds": run.seconds, "active": run.active, "scores": run.scores}
    emit(
        data | {"broken_pins": [outcome.to_dict() for outcome in broken]},
        f"{run.title} trained on {size} in {run.seconds:,.0f} s{', and is active' * run.active}.",
        score,
        *pin_lines(broken),
    )
