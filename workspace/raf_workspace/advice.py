"""How the live parser stands, and what to do next: first what is in the way, then what should gain most."""

from __future__ import annotations

from dataclasses import dataclass

from raf_core.analysis.scoring import EvaluationContext
from raf_core.audit.findings import Finding, chance_of
from raf_core.audit.gains import Curve, Work
from raf_core.wording import plural
from raf_workspace.audit.held_out import Guesses, as_pin
from raf_workspace.audit.review import open_review
from raf_workspace.data.bank import read_bank
from raf_workspace.data.examples import list_examples
from raf_workspace.evaluation.outcomes import Outcome
from raf_workspace.runs.standing import PINNED, counted
from raf_workspace.status import Status
from raf_workspace.storage.settings import parser_settings
from raf_workspace.storage.store import Store

_ENOUGH_TO_AUDIT = 20
_LEAST_GAIN = 0.0005


@dataclass(frozen=True)
class Step:
    """``kind`` is that of its ``work``, or else scenario, pins, describe, write, audit, train or playground."""

    kind: str
    title: str
    reason: str
    work: Work | None = None
    ids: tuple[str, ...] = ()


@dataclass(frozen=True)
class Outlook:
    """``outcomes`` are the live parser's on eval rows or, failing those, on train rows left out one at a time."""

    outcomes: list[Outcome]
    split: str
    broken_pins: tuple[str, ...]
    steps: list[Step]

    @property
    def exact_match(self) -> float | None:
        rows = sum(outcome.example.count for outcome in self.outcomes)
        return sum(outcome.example.count * outcome.exact for outcome in self.outcomes) / rows if rows else None

    @property
    def caption(self) -> str:
        if not self.outcomes:
            return "no annotated example to score it on"
        rows = sum(outcome.example.count for outcome in self.outcomes)
        left_out = ", each left out" if self.split == "train" else ""
        return f"on {counted(len(self.outcomes), rows, f'{self.split} example')}{left_out}"


def read_outlook(store: Store, guesses: Guesses) -> Outlook:
    """Test rows play no part, so that nothing is steered by them."""
    bank, examples = read_bank(store), [row for row in list_examples(store) if row.split != "test" or not row.frame]
    pairs = [(row, guess) for row in examples if (guess := guesses.of(row))]
    judged = [(row, guess) for row, guess in pairs if row.frame]
    train = [row for row in examples if row.frame and row.split == "train"]
    curve = Curve(judged, train, guesses.slope)
    findings = {item.finding.key: item.finding for item in open_review(store).having("open")}
    suspects = [(row, chance_of(one)) for one in findings.values() if one.guess for row in one.examples]
    work = [
        *curve.labelling([(row, guess) for row, guess in pairs if not row.frame]),
        *curve.checking(suspects),
        *curve.teaching(bank.descriptions),
        *(
            each
            for key, one in findings.items()
            if one.kind == "slot_ambiguity"
            for each in curve.settling(key, one.examples)
        ),
    ]
    work.sort(key=lambda each: (-each.gain / each.actions, each.subject))
    yardstick = EvaluationContext(bank, parser_settings(store).threshold)
    outcomes = [Outcome.of(row, guess, yardstick) for row, guess in judged]
    split = "eval" if any(row.split == "eval" for row, _ in judged) else "train"
    pinned = ((row, guesses.of(as_pin(row))) for row in list_examples(store, PINNED))
    pins = tuple(str(row.id) for row, guess in pinned if guess and not Outcome.of(row, guess, yardstick).passes)
    steps = [_step(each, findings) for each in work if each.gain >= _LEAST_GAIN]
    return Outlook([one for one in outcomes if one.example.split == split], split, pins, steps)


def next_steps(store: Store, here: Status, outlook: Outlook | None, broken_pins: tuple[str, ...] = ()) -> list[Step]:
    """``broken_pins`` are the active run's."""
    if not here.bank:
        return [Step("scenario", "build a scenario", "The parser works from the first one on, with no training.")]
    first, last, run = [], [], here.active_run
    for parser, pins in (("The live parser", outlook.broken_pins if outlook else ()), (run and run.title, broken_pins)):
        if pins:
            why = f"{parser} gets {plural(len(pins), 'pinned example')} wrong."
            first.append(Step("pins", "look at the broken pins", why, ids=pins))
    audit = open_review(store).audit
    if here.train >= _ENOUGH_TO_AUDIT and not (audit and audit.method):
        why = "It finds wrong annotations and ambiguous slots, and this list then weighs those too."
        first.append(Step("audit", "run the audit", why))
    if not here.train:
        if not read_bank(store).descriptions:
            first.append(
                Step("describe", "describe the intents", "A sentence for each is what the parser learns from.")
            )
        last.append(Step("write", "add train examples", "A few for each scenario teach it your users' wording."))
    if run and here.edits_since_run:
        last.append(Step("train", "train again", f"{run.title} has not seen {plural(here.edits_since_run, 'edit')}."))
    last.append(Step("playground", "try the parser", "Save what it gets wrong as new examples."))
    if not run:
        last.append(Step("train", "train a run", "A run is a parser that stays as it is, to compare and to ship."))
    return [*first, *(outlook.steps if outlook else []), *last]


def _step(work: Work, findings: dict[str, Finding]) -> Step:
    rows = plural(work.have, "train row")
    if work.kind == "settle":
        return Step("settle", "settle an ambiguous slot", findings[work.subject].reason, work)
    title, reason = {
        "label": (
            f"label {plural(work.actions, 'utterance')}",
            "The parser is unsure of them and their like.",
        ),
        "check": (f"check {plural(work.actions, 'train row')}", "Those that the audit thinks likeliest to be wrong."),
        "describe": (f"describe {work.subject}", f"It is often missed, and has {rows} and no description."),
        "write": (
            f"write {plural(work.actions, 'example')} of {work.subject}",
            f"It has {rows}. By the learning curve, that many more should halve its mistakes.",
        ),
    }[work.kind]
    return Step(work.kind, title, reason, work)
