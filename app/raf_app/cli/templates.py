"""``raf phrasing`` and ``raf rule``."""

from __future__ import annotations

from dataclasses import asdict
from typing import Annotated

import typer

from raf_app.cli.history import emit_change
from raf_app.cli.knowledge import Intent, known_label, new_or_known
from raf_app.cli.options import pairs
from raf_app.cli.session import emit, open_store, table
from raf_core.data.frames import INTENT, SLOT
from raf_core.data.rules import check_rule_name
from raf_core.data.templates import check_template
from raf_workspace.data.phrasings import (
    SHORT_ID,
    add_phrasings,
    choose_phrasings,
    list_phrasings,
    remove_phrasings,
    typed_values,
)
from raf_workspace.data.rules import list_rules, remove_rules, set_rule

commands = typer.Typer()
phrasings = typer.Typer(help="Add, remove and list templates of the usual ways to ask.", no_args_is_help=True)
rules = typer.Typer(help="Set, remove and list the parts that templates share.", no_args_is_help=True)
commands.add_typer(phrasings, name="phrasing")
commands.add_typer(rules, name="rule")


@phrasings.command("add")
def add_phrasing(
    intent: Intent,
    templates: Annotated[
        list[str], typer.Argument(metavar="TEMPLATE...", help="Such as '(book|reserve) [a table] for {people}'.")
    ],
    implied: Annotated[
        list[str] | None,
        typer.Option("--with", metavar="SLOT=VALUE", help="A value that it gives a slot without words. Repeatable."),
    ] = None,
) -> None:
    """Teach an intent a way to ask: (a|b) is a choice, [x] optional, {city} the slot SL:city, and <name> a rule."""
    typed = [pair for one in implied or () for pair in pairs("--with", "SLOT=VALUE, as in power=true", [one]).items()]
    checked = [check_template(template) for template in templates]  # Before a new workspace is made.
    store = open_store(create=True)
    values = {new_or_known(store, slot, SLOT): value for slot, value in typed_values(store, typed).items()}
    emit_change(add_phrasings(store, new_or_known(store, intent, INTENT), checked, values), "It was there already.")


@phrasings.command("list")
def list_phrasings_command(
    intent: Annotated[str | None, typer.Argument(metavar="[INTENT]", help="Else every intent.")] = None,
) -> None:
    """List the phrasings with their ids."""
    store = open_store()
    listed = list_phrasings(store, intent and known_label(store, intent, INTENT))
    rows = [(one.id[:SHORT_ID], one.intent, one.template) for one in listed]
    data = [asdict(one) | {"with": one.implied} for one in listed]
    emit(data, *(table(["Id", "Intent", "Template"], rows) if rows else ["No phrasings."]))


@phrasings.command("remove")
def remove_phrasing(
    names: Annotated[list[str], typer.Argument(metavar="INTENT TEMPLATE... | ID...", help="As `list` shows them.")],
) -> None:
    """Remove phrasings."""
    store = open_store()
    emit_change(remove_phrasings(store, [one.id for one in choose_phrasings(store, names)]), "Nothing changed.")


@rules.command("set")
def set_rule_command(
    name: Annotated[str, typer.Argument(metavar="NAME", help="Templates use it as <NAME>.")],
    template: Annotated[str, typer.Argument(metavar="TEMPLATE", help="Such as '(in|at) [the] {room}'.")],
) -> None:
    """Define a rule, or replace it. The rule skip_words lists words that a phrasing's match may pass over."""
    name, template = check_rule_name(name), check_template(template)  # Before a new workspace is made.
    emit_change(set_rule(open_store(create=True), name, template), "It had that template already.")


@rules.command("list")
def list_rules_command() -> None:
    """List the rules, each with how many templates use it."""
    listed = list_rules(open_store())
    rows = [(rule.uses, rule.name, rule.template) for rule in listed]
    emit([asdict(rule) for rule in listed], *(table([">Uses", "Rule", "Template"], rows) if rows else ["No rules."]))


@rules.command("remove")
def remove_rules_command(names: Annotated[list[str], typer.Argument(metavar="NAME...")]) -> None:
    """Remove rules that no other template uses."""
    emit_change(remove_rules(open_store(), names), "Nothing changed.")
