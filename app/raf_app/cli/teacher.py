"""``raf teacher``."""

from __future__ import annotations

from dataclasses import asdict
from typing import Annotated

import typer

from raf_app.cli.history import emit_change
from raf_app.cli.session import emit, open_store, progress, tell
from raf_core.errors import RafError
from raf_core.wording import plural
from raf_workspace.teacher.planning import DEFAULT_BUDGET, MOST_ROWS
from raf_workspace.teacher.rounds import accept_agreed, plan_round
from raf_workspace.teacher.running import teach
from raf_workspace.teacher.settings import get_teacher, set_teacher

commands = typer.Typer()
teacher = typer.Typer(help="Have a language model write and label examples.", no_args_is_help=True)
commands.add_typer(teacher, name="teacher")


@teacher.command("set")
def set_command(
    address: Annotated[str, typer.Argument(metavar="URL", help="Such as http://localhost:11434/v1; '' for none.")],
    model: Annotated[str, typer.Argument(metavar="[MODEL]", help="Its name on that server.")] = "",
) -> None:
    """Name the teacher: a model on any OpenAI-compatible server. This sends nothing."""
    set_teacher(store := open_store(create=True), address, model)
    chosen = get_teacher(store)
    emit(
        chosen and asdict(chosen),
        f"The teacher is {chosen.model} at {chosen.address}." if chosen else "There is no teacher.",
    )


@teacher.command()
def ask(
    write: Annotated[int, typer.Option(min=0, max=MOST_ROWS, metavar="N", help="Utterances to write.")] = 20,
    label: Annotated[int, typer.Option("--label", min=0, max=MOST_ROWS, metavar="N", help="Inbox rows to label.")] = 20,
    audit: Annotated[int, typer.Option(min=0, max=MOST_ROWS, metavar="N", help="Second opinions to give.")] = 0,
    scenario: Annotated[str | None, typer.Option(metavar="BRACKET", help="Else the neediest are written for.")] = None,
    budget: Annotated[int, typer.Option(min=1, metavar="TOKENS", help="It stops here.")] = DEFAULT_BUDGET,
    yes: Annotated[bool, typer.Option("--yes", help="Send it. Without this, it is only shown.")] = False,
) -> None:
    """Ask for utterances and labels, which then wait in the inbox."""
    store = open_store()
    with progress() as report:
        plan = plan_round(store, report, write=write, label=label, audit=audit, scenario=scenario, budget=budget)
        done = teach(store, plan, report) if yes else None
    if plan.left_out:
        tell(f"The budget leaves out {plural(plan.left_out, 'question')}.")
    if done:
        emit(asdict(done), str(done))
        if done.refused and not done.rows:
            raise RafError("No reply passed the checks. Try another model.")
    else:
        total = f"{plural(len(plan.questions), 'question')} of about {plural(plan.tokens, 'token')} in all"
        prompts = (line for each in plan.questions for line in (*each.prompt.split("\n"), "", "---", ""))
        emit(plan.to_dict(), *prompts, f"Add --yes to send {plan.teacher.address} these {total}.")


@teacher.command()
def accept() -> None:
    """Accept the inbox rows on which the teacher and the parser agree."""
    with progress() as report:
        change = accept_agreed(open_store(), report)
    emit_change(change, "They agree on no waiting row.")
