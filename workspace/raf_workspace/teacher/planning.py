"""Choosing what to ask the teacher, within a budget. Nothing here sends anything, and no test row takes part."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import accumulate, zip_longest
from typing import Any, Literal

from sqlalchemy import select

from raf_core.data.bank import Bank
from raf_core.data.examples import Example
from raf_core.data.frames import Frame
from raf_core.data.notation import read_scenario
from raf_core.data.proposals import PROPOSAL, proposed
from raf_core.teacher.language_model import Drafter, DraftingError
from raf_core.teacher.questions import BATCH, Question, labelling, writing
from raf_workspace.audit.review import open_review
from raf_workspace.data.bank import read_bank
from raf_workspace.data.examples import ExampleFilter, find_examples, get_examples, list_examples
from raf_workspace.data.labels import list_labels
from raf_workspace.data.scenarios import find_scenarios, get_scenario
from raf_workspace.evaluation.predictions import shown_predictions
from raf_workspace.storage.rows import chunks, fold
from raf_workspace.storage.store import Store
from raf_workspace.storage.tables import examples
from raf_workspace.teacher.opinions import read_opinions
from raf_workspace.teacher.settings import required_teacher

MOST_ROWS, DEFAULT_BUDGET = 500, 50_000
_SHOWN, _MOST_INTENTS = 5, 40


@dataclass(frozen=True)
class Plan:
    """The ``questions`` that fit the ``budget`` of tokens, and how many more are ``left_out`` for it."""

    teacher: Drafter
    questions: Sequence[Question]
    budget: int
    left_out: int = 0

    @property
    def tokens(self) -> int:
        return sum(each.tokens for each in self.questions)

    def rows(self, kind: str) -> int:
        return sum(each.count for each in self.questions if each.kind == kind)

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"tokens": self.tokens}


def plan_teaching(
    store: Store,
    *,
    write: int = 0,
    label: int = 0,
    audit: int = 0,
    scenario: str | None = None,
    budget: int = DEFAULT_BUDGET,
    wishes: str = "",
) -> Plan:
    """So many utterances to ``write``, inbox rows to ``label``, and suspects of the ``audit`` to label afresh."""
    teacher, bank, hidden = required_teacher(store), read_bank(store), hidden_texts(store)
    if not all(0 <= count <= MOST_ROWS for count in (write, label, audit)) or budget < 1:
        raise DraftingError(f"Ask for 0 to {MOST_ROWS} rows of each kind, with a budget of at least one token.")
    if not bank.takes:
        raise DraftingError("The teacher needs intents to choose among. Import a tool list, or add a scenario.")
    planner = _Planner(store, bank, hidden, wishes.strip())
    kinds = planner.to_label(label), planner.to_write(write, scenario), planner.to_audit(audit)
    # The kinds take turns, so that a small budget does some of each.
    questions = [each for turn in zip_longest(*kinds) for each in turn if each]
    totals = accumulate(each.tokens for each in questions)
    kept = [each for each, total in zip(questions, totals, strict=True) if total <= budget]
    return Plan(teacher, kept, budget, len(questions) - len(kept))


def hidden_texts(store: Store) -> set[str]:
    """The test rows' texts, folded. A train row or a waiting one may have one of them too."""
    with store.read() as db:
        return set(db.scalars(select(examples.c.folded).where(examples.c.split == "test")))


@dataclass(frozen=True)
class _Planner:
    store: Store
    bank: Bank
    hidden: set[str]
    wishes: str

    def to_write(self, count: int, scenario: str | None) -> Iterator[Question]:
        """Each batch goes to the scenario with the fewest rows, counting those that wait and those that are planned."""
        sizes = Counter(
            {get_scenario(self.store, scenario).scenario: 0} if scenario else self._sizes() if count else {}
        )
        for turn, first in enumerate(range(0, count if sizes else 0, BATCH)):
            chosen = min(sizes, key=lambda each: (sizes[each], each))
            sizes[chosen] += BATCH
            tree = read_scenario(chosen)
            own = ExampleFilter(label=tree.label) if self.bank.is_signed(tree) else ExampleFilter(scenario=chosen)
            rows = find_examples(self.store, replace(own, split="train"), limit=_SHOWN * BATCH).items
            shown = self._sendable(rows[turn % BATCH :: BATCH] + rows)[:_SHOWN]
            yield writing(self.bank, chosen, min(BATCH, count - first), shown, self.wishes)

    def _sizes(self) -> dict[str, int]:
        """An intent with a signature counts as one scenario."""
        signed = {it.label: it.train for it in list_labels(self.store) if it.label in self.bank.signatures}
        sizes = {}
        for info in (each for each in find_scenarios(self.store, limit=None).items if each.in_bank):
            if (tree := read_scenario(info.scenario)).label not in self.bank.off_topic:
                sizes[self._subject(tree)] = signed.get(tree.label, 0) if self.bank.is_signed(tree) else info.train
        for proposal in filter(None, map(proposed, list_examples(self.store, ExampleFilter(labelled=False)))):
            if (subject := self._subject(proposal.frame)) in sizes:
                sizes[subject] += 1
        return sizes

    def _subject(self, frame: Frame) -> str:
        return (Frame(frame.label) if self.bank.is_signed(frame) else frame).scenario

    def to_label(self, count: int) -> Iterator[Question]:
        """The parser's least confident rows first, and last those that it has not parsed."""
        waiting = list_examples(self.store, ExampleFilter(labelled=False)) if count else []
        rows = self._sendable(row for row in waiting if PROPOSAL not in (row.meta or {}))
        stored = zip(rows, shown_predictions(self.store, None, rows), strict=True)
        ranked = sorted(stored, key=lambda pair: pair[1].prediction.confidence if pair[1] else 2)
        return self._labelling("label", [row for row, _ in ranked[:count]])

    def to_audit(self, count: int) -> Iterator[Question]:
        findings = (
            [item.finding for item in open_review(self.store).items if item.state in ("open", "unlikely")]
            if count
            else []
        )
        ids = [str(each.examples[0].id) for each in findings if each.kind == "annotation_error"]
        known, today = read_opinions(self.store), {row.id: row for row in get_examples(self.store, ids)}
        rows = (today[id] for id in ids if id in today and today[id].asked not in known)
        return self._labelling("audit", self._sendable(rows)[:count])

    def _labelling(self, kind: Literal["label", "audit"], rows: Sequence[Example]) -> Iterator[Question]:
        for batch in chunks(rows, BATCH):
            guesses = (it.prediction.candidates for it in shown_predictions(self.store, None, batch) if it)
            likely = [*(row.gold.label for row in batch if row.frame), *(c.frame.label for own in guesses for c in own)]
            # Of very many intents, it is told first of those that the parser or the annotation has in mind.
            intents = [each for each in dict.fromkeys([*likely, *self.bank.takes]) if each in self.bank.takes]
            found = (
                find_examples(self.store, ExampleFilter(split="train", label=it), limit=1) for it in intents[:_SHOWN]
            )
            asked = {fold(row.text) for row in rows}
            shown = self._sendable(row for page in found for row in page.items if fold(row.text) not in asked)
            yield labelling(self.bank, kind, batch, sorted(intents[:_MOST_INTENTS]), shown, self.wishes)

    def _sendable(self, rows: Iterable[Example]) -> list[Example]:
        return list({row.text: row for row in rows if fold(row.text) not in self.hidden}.values())
