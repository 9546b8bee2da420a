"""Rules: named templates that phrasings and other rules use as ``<name>``."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from sqlalchemy import Connection, select

from raf_core.data.rules import check_rule_name
from raf_core.data.templates import template_rules
from raf_core.wording import plural
from raf_workspace.data.labels import read_labels
from raf_workspace.data.phrasings import as_meant
from raf_workspace.errors import NotFound, StaleEdit
from raf_workspace.storage import tables
from raf_workspace.storage.editor import editing
from raf_workspace.storage.knowledge import put_rule
from raf_workspace.storage.ledger import Change
from raf_workspace.storage.store import Store


@dataclass(frozen=True)
class Rule:
    """``uses`` counts the phrasings and other rules that name it."""

    name: str
    template: str
    uses: int


def list_rules(store: Store) -> list[Rule]:
    """Sorted by name."""
    with store.read() as db:
        rules, phrasings = read_rules(db), db.scalars(select(tables.phrasings.c.template)).all()
    uses = Counter(name for template in (*rules.values(), *phrasings) for name in template_rules(template))
    return [Rule(name, template, uses[name]) for name, template in rules.items()]


def read_rules(db: Connection) -> dict[str, str]:
    return {row.id: row.template for row in db.execute(select(tables.rules).order_by(tables.rules.c.id))}


def set_rule(store: Store, name: str, template: str, *, was: str | None = None) -> Change | None:
    """Define a rule, or replace it.

    ``was`` is the template that the caller saw, or empty for a new rule. Raises ``StaleEdit`` if it has another now.
    """
    name = check_rule_name(name)
    with editing(store, "") as edit:
        (template,), old = as_meant(read_labels(edit.db), [template]), read_rules(edit.db).get(name, "")
        if was is not None and old not in (was, template):
            raise StaleEdit(
                f"<{name}> was changed or removed elsewhere after you opened it. Save again to use yours."
                if was
                else f"There is already a rule <{name}>. Choose another name, or save again to replace it."
            )
        put_rule(edit, name, template)
        edit.summary = f"{'Edit' if old else 'Add'} the rule <{name}>"
    return edit.change


def remove_rules(store: Store, names: Iterable[str]) -> Change | None:
    """Remove rules. Raises ``KnowledgeError`` while a template that stays uses one."""
    doomed = list(dict.fromkeys(map(check_rule_name, names)))
    with editing(
        store, f"Remove {f'the rule <{doomed[0]}>' if len(doomed) == 1 else plural(len(doomed), 'rule')}"
    ) as edit:
        if missing := [name for name in doomed if edit.ledger.get("rule", name) is None]:
            raise NotFound(f"There is no rule <{missing[0]}>. Look for it in the list of rules.")
        edit.ledger.remove("rule", doomed)
    return edit.change
