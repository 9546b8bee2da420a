"""``raf demo``, ``raf ui`` and ``raf status``."""

from typing import Annotated

import typer

from raf_app.access import LOOPBACK
from raf_app.cli.session import emit, open_store, percent, session, table
from raf_core.wording import plural
from raf_workspace.evaluation.metrics import current_metrics
from raf_workspace.status import status

commands = typer.Typer()
Port = Annotated[int | None, typer.Option(min=1, max=65535, metavar="N", help="Else the first free port from 8501.")]
Host = Annotated[str, typer.Option(metavar="ADDRESS", help="Any but loopback needs a password in RAF_PASSWORD.")]


@commands.command()
def demo(port: Port = None, host: Host = LOOPBACK[0]) -> None:
    """Open the workbench on the demo workspace, making it if needed."""
    from raf_app.ui.launcher import claim_address, launch
    from raf_workspace.demo import demo_folder, open_demo

    with claim_address(port, host) as listener:
        launch(open_demo(session.named_folder or demo_folder()).folder, listener)


@commands.command()
def ui(port: Port = None, host: Host = LOOPBACK[0]) -> None:
    """Open the workbench."""
    from raf_app.ui.launcher import claim_address, launch

    with claim_address(port, host) as listener:
        launch(open_store(create=True).folder, listener)


@commands.command("status")
def status_command() -> None:
    """Show the counts, the active run, and the edits since it was trained."""
    store = open_store()
    state = status(store)
    splits = f"{state.train:,} train, {state.eval:,} eval, {state.test:,} test, {state.unlabelled:,} unlabelled"
    if run := state.active_run:
        exact_match = current_metrics(store, run).exact_match
        score = "" if exact_match is None else f", eval EM {percent(exact_match)}"
        active = f"{run.title} ({run.options.recipe}{score}), {plural(state.edits_since_run, 'edit')} since"
    else:
        step = "run activate RUN" if state.runs else "train" if state.bank else "import FILE"
        active = f"none; next: raf {step}"
    rows = [
        ("Workspace", store.folder),
        ("Examples", f"{state.examples:,} ({splits})"),
        ("Scenarios", f"{state.scenarios:,} ({state.bank:,} in the bank)"),
        ("Labels", f"{plural(state.intents, 'intent')}, {plural(state.slots, 'slot')}"),
        ("Domains", ", ".join(f"{name} ({count:,})" for name, count in state.domains.items()) or "none"),
        ("Active run", active),
    ]
    emit(state.to_dict() | {"workspace": str(store.folder)}, *table(["", ""], rows))
