"""How the live parser stands, and what to do next: first what is in the way, then what should gain most."""

from __future__ import annotations

from dataclasses import dataclass

from raf_core.audit.findings import Finding, chance_of
from raf_core.audit.gains import Curve, Work
from raf_core.wording import plural
from raf_workspace.audit.review import open_review
from raf_workspace.data.bank import read_bank
from raf_workspace.data.examples import list_examples
from raf_workspace.evaluation.metrics import counted, current_metrics
from raf_workspace.evaluation.outcomes import Outcome
from raf_workspace.evaluation.predictions import evaluation_context, stored_predictions
from raf_workspace.evaluation.refreshing import learning_slope
from raf_workspace.status import Status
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


@dataclass(frozen=True)
class Outlook:
    """``outcomes`` are the live parser's on eval rows or, failing those, on train rows left out one at a time."""

    outcomes: list[Outcome]
    split: str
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


def read_outlook(store: Store) -> Outlook:
    """From the stored predictions. Test rows play no part, so that nothing is steered by them."""
    examples = [row for row in list_examples(store) if row.split != "test" or not row.frame]
    parsed = [(row, one) for row, one in zip(examples, stored_predictions(store, None, examples), strict=True) if one]
    judged = [(row, stored.prediction) for row, stored in parsed if row.frame]
    train = [row for row in examples if row.frame and row.split == "train"]
    curve, context = Curve(judged, train, learning_slope(store)), evaluation_context(store, None)
    findings = {item.finding.key: item.finding for item in open_review(store).having("open")}
    suspects = [(row, chance_of(one)) for one in findings.values() if one.guess for row in one.examples]
    work = [
        *curve.labelling([(row, stored.prediction) for row, stored in parsed if not row.frame]),
        *curve.checking(suspects),
        *curve.teaching(context.bank.descriptions),
        *(
            each
            for key, one in findings.items()
            if one.kind == "slot_ambiguity"
            for each in curve.settling(key, one.examples)
        ),
    ]
    work.sort(key=lambda each: (-each.gain / each.actions, each.subject))
    split = "eval" if any(row.split == "eval" for row, _ in judged) else "train"
    outcomes = [
        Outcome(row, one.prediction, context, one.stale) for row, one in parsed if row.frame and row.split == split
    ]
    steps = [_step(each, findings) for each in work if each.gain >= _LEAST_GAIN]
    return Outlook(outcomes, split, steps)


def next_steps(store: Store, here: Status, outlook: Outlook | None) -> list[Step]:
    if not here.bank:
        return [Step("scenario", "build a scenario", "The parser works from the first one on, with no training.")]
    first, last, run = [], [], here.active_run
    if outlook and (pins := current_metrics(store).broken_pins):
        why = f"The parser gets {plural(len(pins), 'pinned example')} wrong."
        first.append(Step("pins", "look at the broken pins", why))
    audit = open_review(store).audit
    if here.train >= _ENOUGH_TO_AUDIT and not (audit and audit.method):
        why = "It finds wrong annotations and ambiguous slots, and this list then weighs those too."
        first.append(Step("audit", "look at the audit", why))
    if not here.train:
        if not read_bank(store).descriptions:
            first.append(
                Step("describe", "describe the intents", "A sentence for each is what the parser learns from.")
            )
        last.append(Step("write", "add train examples", "A few for each scenario teach it your users' wording."))
    if run and here.edits_since_run:
        why = f"The parser has taken in {plural(here.edits_since_run, 'edit')} that {run.title} was not trained on."
        last.append(Step("train", "train again", why))
    last.append(Step("playground", "try the parser", "Save what it gets wrong as new examples."))
    if not run:
        last.append(
            Step("train", "train a run", "Training makes the parser stronger, and saves a run to compare with.")
        )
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
