"""Keeping templates whole: no change leaves a phrasing or a rule that uses a missing rule, or a circle of rules."""

from __future__ import annotations

from raf_core.data.rules import SKIP_WORDS, check_rules, references
from raf_core.data.templates import template_rules
from raf_core.errors import KnowledgeError
from raf_core.wording import listed, plural, quoted
from raf_workspace.storage.ledger import Ledger


def check_rule_uses(ledger: Ledger) -> None:
    """Raise ``KnowledgeError`` if the staged edits would break a template."""
    edited = list(ledger.edits("rule"))
    templates = [after["template"] for _, after in ledger.edits("phrasing") if after]
    if not (edited or templates):
        return
    for name in (before["id"] for before, after in edited if before and not after):
        users = {
            kind: [row for row in ledger.rows(kind) if name in template_rules(row["template"])]
            for kind in ("phrasing", "rule")
        }
        if counts := [plural(len(rows), kind) for kind, rows in users.items() if rows]:
            first = [*users["phrasing"], *users["rule"]][0]
            owner = first.get("label") or f"<{first['id']}>"
            raise KnowledgeError(
                f"The rule <{name}> is used by {listed(counts)}, such as {quoted(first['template'])} of {owner}. "
                "Change those first."
            )
    rules = {row["id"]: row["template"] for row in ledger.rows("rule")}
    check_rules(rules, templates)
    if SKIP_WORDS in rules and (slots := references(rules[SKIP_WORDS], rules)):
        raise KnowledgeError(f"<{SKIP_WORDS}> can hold only words, but would hold {slots[0].label}. Take that out.")
