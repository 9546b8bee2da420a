"""The review queue: the last audit's findings, in the light of what has been decided and edited since."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain

from sqlalchemy import func, select

from raf_core.audit.feedback import Feedback
from raf_core.audit.findings import Finding, Report
from raf_core.audit.fixes import plan_fix
from raf_core.audit.stopping import Remaining, is_unlikely, remaining
from raf_core.data.examples import Example
from raf_core.data.frames import same_frame
from raf_workspace.audit.decisions import Decision, list_decisions
from raf_workspace.audit.records import Audit, last_audit, stored_findings
from raf_workspace.data.examples import get_examples
from raf_workspace.storage import tables
from raf_workspace.storage.store import Store

_LEARNED_FROM = 300  # of the latest decisions


@dataclass(frozen=True)
class Item:
    """``state`` is ``open``, ``unlikely``, ``stale`` (edits have overtaken it), ``fixed`` or ``dismissed``.

    An unlikely one is past the point where the audit stops asking.
    ``changed`` counts its examples that are no longer as the audit saw them.
    """

    finding: Finding
    state: str
    changed: int = 0


@dataclass(frozen=True)
class Review:
    """``items`` is worst first. ``decisions`` holds those that stand, from any audit, newest first.

    ``unlisted`` is how many wrong annotations are expected among the rows that have no finding.
    """

    audit: Audit | None
    items: tuple[Item, ...]
    decisions: tuple[Decision, ...]
    unlisted: float = 0.0

    def having(self, state: str) -> list[Item]:
        return [item for item in self.items if item.state == state]

    @property
    def remaining(self) -> Remaining | None:
        """None until the parser has judged the rows."""
        if not self.audit or not self.audit.has_judged:
            return None
        return remaining([item.finding for item in self.items if item.state in ("open", "unlikely")], self.unlisted)

    def find(self, key: str) -> Finding | None:
        """A finding of this audit, or one that was decided."""
        listed = next((item.finding for item in self.items if item.finding.key == key), None)
        return listed or next((decision.finding for decision in self.decisions if decision.key == key), None)


def open_review(store: Store) -> Review:
    audit, decisions = last_audit(store), list_decisions(store)
    upheld = tuple(decision for decision in decisions if decision.undone_at is None)
    if audit is None:
        return Review(None, (), upheld)
    findings = {finding.key: finding for finding in stored_findings(store, audit)}
    # A fix that was undone after the audit brings back a fault that the audit did not see.
    for decision in decisions:
        if decision.undone_at and decision.undone_at > audit.revision_for(decision.key.partition(":")[0]):
            findings.setdefault(decision.key, decision.finding)
    states = _decided(audit, findings, upheld)
    verdicts = [
        (one.finding, one.change_id is not None)
        for one in upheld[:_LEARNED_FROM]
        if one.key.startswith("annotation_error")
    ]
    feedback = Feedback.of(verdicts)
    undecided = feedback.rerank(finding for finding in findings.values() if finding.key not in states)
    findings |= {finding.key: finding for finding in undecided}
    today = _edited_since(store, audit.revision, undecided)
    items = [
        Item(finding, states[key]) if key in states else _aged(finding, today) for key, finding in findings.items()
    ]
    items.sort(key=lambda item: (-item.finding.score, item.finding.key))
    return Review(audit, tuple(items), upheld, audit.unlisted * feedback.factor)


def decisions_stamp(store: Store) -> tuple[int, float | None]:
    """Changes with every decision, including those that change no example."""
    with store.read() as db:
        count, latest = db.execute(select(func.count(), func.max(tables.decisions.c.created_at))).one()
    return count, latest


def open_report(store: Store, split: str | None = None) -> Report:
    """The open findings, and how each check fared. With ``split``, only findings that have an example in it."""
    review = open_review(store)
    undecided = (item.finding for item in review.items if item.state in ("open", "unlikely"))
    waiting = (finding for finding in undecided if split is None or in_split(finding, split))
    return Report(tuple(waiting), review.audit.checks if review.audit else ())


def filter_items(
    items: Iterable[Item], *, kind: str | None = None, split: str | None = None, search: str = ""
) -> list[Item]:
    """``search`` is a piece of a finding's reason or of one of its examples' texts, in any case."""
    piece = search.strip().casefold()

    def wanted(finding: Finding) -> bool:
        texts = chain([finding.reason], (example.text for example in finding.examples))
        return (
            kind in (None, finding.kind)
            and (split is None or in_split(finding, split))
            and any(piece in text.casefold() for text in texts)
        )

    return [item for item in items if wanted(item.finding)]


def in_split(finding: Finding, split: str) -> bool:
    return any(example.split == split for example in finding.examples)


def _decided(audit: Audit, findings: Mapping[str, Finding], upheld: Sequence[Decision]) -> dict[str, str]:
    """The state of each finding that a decision covers, by key."""
    states: dict[str, str] = {}
    overruled: dict[str | None, list[Example]] = {}
    for decision in upheld:
        finding = findings.get(decision.key)
        if decision.change_id is None:
            states.setdefault(decision.key, "dismissed")
        elif finding and int(decision.change_id) > audit.revision_for(finding.kind):
            states.setdefault(decision.key, "fixed")
        elif int(decision.change_id) <= audit.revision:
            for example in decision.finding.examples:
                overruled.setdefault(example.id, []).append(example)
    # The parser may propose to reverse a fix, but a person has already weighed that frame.
    for finding in findings.values():
        if finding.kind == "annotation_error":
            for before in overruled.get(finding.examples[0].id, ()):
                if before.text == finding.examples[0].text and same_frame(
                    before.text, before.frame, finding.guess or finding.suggested_frame
                ):
                    states.setdefault(finding.key, "dismissed")
    return states


def _edited_since(store: Store, revision: int, findings: Iterable[Finding]) -> dict[str, Example | None]:
    """Today's row, or None, for each of these findings' examples that was written or deleted after a revision."""
    with store.read() as db:
        touched = set(
            db.scalars(
                select(tables.past.c.key).where(
                    tables.past.c.until > revision, tables.past.c.kind.concat("") == "example"
                )
            )
        )
    ids = touched and touched & {str(example.id) for finding in findings for example in finding.examples}
    return dict.fromkeys(ids) | {str(example.id): example for example in get_examples(store, ids)}


def _aged(finding: Finding, edited: Mapping[str, Example | None]) -> Item:
    waiting = "unlikely" if is_unlikely(finding) else "open"
    if not edited:
        return Item(finding, waiting)
    today = {str(seen.id): row for seen in finding.examples if (row := edited.get(str(seen.id), seen))}
    changed = sum(_content(today.get(str(seen.id))) != _content(seen) for seen in finding.examples)
    if not changed:
        return Item(finding, waiting)
    plans = (plan_fix(fix, today) for fix in finding.fixes)
    # Once one way of settling it has nothing left to do, the examples agree.
    overtaken = changed == len(finding.examples) or any(not plan.changed and not plan.deleted for plan in plans)
    return Item(finding, "stale" if overtaken else waiting, changed)


def _content(example: Example | None) -> object:
    return example and (example.text, example.frame, example.split)
