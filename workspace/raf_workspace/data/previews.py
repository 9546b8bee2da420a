"""What a phrasing or a rule would teach, for showing beside it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from raf_core.data.bank import Bank
from raf_core.data.examples import Example
from raf_core.data.rules import check_rule_name, check_rules
from raf_core.data.templates import Scalar
from raf_core.knowledge.phrasings import expansions
from raf_workspace.data.bank import read_bank
from raf_workspace.data.labels import list_labels
from raf_workspace.data.phrasings import as_meant
from raf_workspace.storage.store import Store


def preview_typed(
    store: Store, template: str, n: int, *, implied: Mapping[str, Scalar] | None = None, rule: str = ""
) -> list[Example]:
    """Some expansions of a typed phrasing, or of the ``rule`` of that name. Raises what saving it would."""
    (template,) = as_meant({info.label: info for info in list_labels(store)}, [template], implied)
    bank = _bank(store)
    if rule:
        bank = replace(bank, rules={**bank.rules, check_rule_name(rule): template})
    check_rules(bank.rules, [template])
    return expansions(template, bank, n)


def preview_stored(store: Store, template: str, n: int) -> list[Example]:
    """Some expansions of a template that the workspace has."""
    return expansions(template, _bank(store), n)


def stored_rules(store: Store) -> Mapping[str, str]:
    return _bank(store).rules


def _bank(store: Store) -> Bank:
    revision, bank = store.memo.get("preview-bank", (None, None))
    if revision != (today := store.revision()):
        _, bank = store.memo["preview-bank"] = today, read_bank(store)
    return bank
