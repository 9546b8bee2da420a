"""``raf scenario``, ``raf describe`` and ``raf label``."""

from __future__ import annotations

from typing import Annotated, Any

import typer

from raf_app.cli.history import change_line, emit_change
from raf_app.cli.options import LabelArgument, OnlyDomain
from raf_app.cli.session import emit, open_store, session, table, tell
from raf_core.data.examples import DEFAULT_DOMAIN
from raf_core.data.frames import check_label
from raf_core.data.notation import read_scenario
from raf_workspace.data.domains import check_known_domain
from raf_workspace.data.labels import get_label, list_labels, new_label_remark, remove_label, rename_label, set_label
from raf_workspace.data.scenarios import add_scenarios, find_scenarios, remove_scenario
from raf_workspace.storage.store import Store

commands = typer.Typer()
scenario = typer.Typer(help="Add, remove and list scenarios.", no_args_is_help=True)
label = typer.Typer(help="List, rename, merge and remove intents and slots.", no_args_is_help=True)
commands.add_typer(scenario, name="scenario")
commands.add_typer(label, name="label")
Bracket = Annotated[str, typer.Argument(metavar="BRACKET", help="Such as '[IN:GET_WEATHER [SL:LOCATION ] ]'.")]


@scenario.command("add")
def add_scenario(
    bracket: Bracket, domain: Annotated[str, typer.Option(metavar="D", help="Its domain.")] = DEFAULT_DOMAIN
) -> None:
    """Put a scenario in the bank, with or without examples."""
    read_scenario(bracket)  # A mistake should not leave a new workspace behind.
    store = open_store(create=True)
    change = add_scenarios(store, [bracket], domain)
    emit(_scenarios(store) if session.json else None, change_line(change) if change else "It was there already.")


@scenario.command("remove")
def remove_scenario_command(bracket: Bracket) -> None:
    """Remove a scenario that no example uses."""
    store = open_store()
    change = remove_scenario(store, bracket)
    emit(_scenarios(store) if session.json else None, change_line(change) if change else "Nothing changed.")


@scenario.command("list")
def list_scenarios(domain: OnlyDomain = None) -> None:
    """List the scenarios, the most used first."""
    scenarios = _scenarios(open_store(), domain)
    rows = [(row["train"], row["eval"], row["test"], "yes" * row["in_bank"], row["scenario"]) for row in scenarios]
    emit(
        scenarios,
        *(table([">Train", ">Eval", ">Test", "In bank", "Scenario"], rows) if rows else ["No scenarios yet."]),
    )


@commands.command()
def describe(
    label: LabelArgument,
    text: Annotated[str, typer.Argument(metavar="TEXT", help="Plain words; '' goes back to the automatic ones.")],
    value: Annotated[
        list[str] | None, typer.Option(metavar="TEXT", help="An example value of a slot. Repeatable; replaces any.")
    ] = None,
) -> None:
    """Set a label's handmade description."""
    check_label(label)
    store = open_store(create=True)
    if doubt := new_label_remark(store, label):
        tell(doubt)
    change = set_label(store, label, description=text, values=value or None)
    info = get_label(store, label)
    data = {"label": label, "description": info.description, "values": info.values, "change": change and change.id}
    emit(data, change_line(change) if change else "It had that description already.")


@label.command("list")
def list_labels_command(domain: OnlyDomain = None) -> None:
    """List the labels with their descriptions; automatic ones are in parentheses."""
    store = open_store()
    check_known_domain(store, domain)
    infos = list_labels(store, domain=domain)
    rows = [(info.examples, info.label, info.description or f"({info.automatic})") for info in infos]
    names: tuple[str, ...] = ("label", "description", "automatic", "values", "examples")
    names += ("type", "closed", "pattern", "min", "max", "prefer", "phrases", "phrasings", "off_topic")
    data = [{name: getattr(info, name) for name in names} for info in infos]
    emit(data, *(table([">Examples", "Label", "Description"], rows) if rows else ["No labels yet."]))


@label.command()
def rename(
    old: LabelArgument,
    new: Annotated[str, typer.Argument(metavar="NEW", help="Its new name, with the same prefix.")],
    merge: Annotated[bool, typer.Option("--merge", help="If NEW exists, make the two one label.")] = False,
) -> None:
    """Rename a label in every frame and scenario, as one undoable step."""
    emit_change(rename_label(open_store(), old, new, merge), "It has that name already.")


@label.command("remove")
def remove_label_command(label: LabelArgument) -> None:
    """Remove a label that nothing uses."""
    emit_change(remove_label(open_store(), label), "Nothing changed.")


def _scenarios(store: Store, domain: str | None = None) -> list[dict[str, Any]]:
    check_known_domain(store, domain)
    names = ("scenario", "examples", "train", "eval", "test", "domains", "authored", "in_bank")
    infos = find_scenarios(store, domain=domain, limit=None).items
    return [{name: getattr(info, name) for name in names} for info in infos]
