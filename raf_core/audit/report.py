"""Running every check, and keeping account of those that could not run."""

from __future__ import annotations

import logging
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property, partial

from raf_core.analysis.power_law import USUAL_SLOPE
from raf_core.audit.checks import (
    annotation_error,
    conflicting_frames,
    empty_scenario,
    labels,
    phrasings,
    slot_ambiguity,
    split_leak,
    underfit_scenario,
)
from raf_core.audit.differences import Difference, compare_frames
from raf_core.audit.findings import KINDS, CheckResult, Finding, Report
from raf_core.audit.pictures import with_pictures
from raf_core.audit.rows import Row, make_row
from raf_core.audit.signals import Origin, Weights, fitted_weights
from raf_core.audit.stopping import WORTH_KEEPING
from raf_core.data.bank import Bank
from raf_core.data.examples import Example
from raf_core.data.frames import Frame
from raf_core.errors import Cancelled
from raf_core.pipeline.predictions import Prediction
from raf_core.progress import OnProgress, Progress, ignore_progress
from raf_core.wording import plural

_logger = logging.getLogger(__name__)
_FEWEST_ROWS = 20
_LIKELY = 0.25


def run_audit(
    examples: Sequence[Example],
    predictions: Sequence[Prediction | None] | None = None,
    *,
    scenarios: Iterable[str] = (),
    bank: Bank | None = None,
    origins: Mapping[str | None, Origin] | None = None,
    slope: float = USUAL_SLOPE,
    unlikely: bool = False,
    weights: Weights | None = None,
    on_progress: OnProgress = ignore_progress,
) -> Report:
    """Check the examples of all splits. Unlabelled ones are ignored; ``scenarios`` are the authored ones.

    Each prediction must come from a model that was not trained on its example. Without predictions, only the
    checks that need no model run. A check that crashes is reported as failed, and the others go on.

    The ``bank`` has the slots and phrasings, ``origins`` say how each example's frame came to be, by id, and ``slope``
    how fast the parser learns. With ``unlikely``, every row that could have another frame is listed.
    ``weights`` stands in for the fitted ones.
    """
    pairs = zip(examples, [None] * len(examples) if predictions is None else predictions, strict=True)
    audit = _Audit([(example, prediction) for example, prediction in pairs if example.frame], on_progress)
    labelled, known = audit.examples, bank or Bank(())
    # A signature's intent needs examples, but not one without any slot.
    shown = {Frame(row.gold.label).scenario for row in labelled if row.gold.label in known.signatures}
    authored = tuple(scenario for scenario in scenarios if scenario not in shown)
    audit.run("conflicting_frames", lambda: conflicting_frames.find(labelled))
    audit.run("phrasing_overlap", lambda: phrasings.find_overlapping(known, on_progress))
    audit.run("phrasing_conflict", lambda: phrasings.find_contradicted(labelled, known))
    audit.run("split_leak", lambda: split_leak.find(labelled))
    audit.run("label_typo", lambda: labels.find_typos(labelled, authored))
    audit.run("rare_label", lambda: labels.find_rare(labelled))
    audit.run("empty_scenario", lambda: empty_scenario.find(labelled, authored))
    # In this order, since each leaves alone what the one before has explained.
    audit.run_on_predictions("slot_ambiguity", lambda: slot_ambiguity.find(audit.rows))
    weighing = origins or {}, weights or fitted_weights()
    audit.run_on_predictions("annotation_error", lambda: audit.find_errors(known, *weighing, unlikely))
    audit.run_on_predictions("underfit_scenario", lambda: audit.find_underfit(slope))
    findings = sorted(
        (one for of_kind in audit.findings.values() for one in of_kind), key=lambda one: (-one.score, one.key)
    )
    findings = with_pictures(findings, audit.rows, partial(on_progress, Progress("Drawing the findings")))
    return Report(tuple(findings), tuple(audit.results[kind] for kind in KINDS), audit.unlisted)


class _Audit:
    def __init__(self, pairs: Sequence[tuple[Example, Prediction | None]], on_progress: OnProgress) -> None:
        self.examples = [example for example, _ in pairs]
        self.findings: defaultdict[str, list[Finding]] = defaultdict(list)
        self.results: dict[str, CheckResult] = {}
        self._predicted = [(example, prediction) for example, prediction in pairs if prediction]
        self._on_progress = on_progress
        self.unlisted = 0.0

    @cached_property
    def rows(self) -> list[Row]:
        return [make_row(example, prediction) for example, prediction in self._predicted]

    def run(self, kind: str, check: Callable[[], Iterable[Finding]], gap: str = "") -> None:
        self._on_progress(Progress("Checking", len(self.results), len(KINDS)))
        try:
            self.findings[kind] = list(check())
        except Cancelled:
            raise
        except Exception as error:
            _logger.debug("The check %s failed", kind, exc_info=True)
            self.results[kind] = CheckResult(kind, "failed", note=f"It stopped with {type(error).__name__}: {error}")
        else:
            self.results[kind] = CheckResult(kind, "partial" if gap else "ran", len(self.findings[kind]), gap)

    def run_on_predictions(self, kind: str, check: Callable[[], Iterable[Finding]]) -> None:
        unseen = len(self.examples) - len(self._predicted)
        if len(self.examples) < _FEWEST_ROWS:
            note = f"It needs at least {_FEWEST_ROWS} annotated examples. Add more."
        elif len(self._predicted) < _FEWEST_ROWS:
            note = "It needs the parser's predictions."
        else:
            self.run(kind, check, f"It left out {plural(unseen, 'row')} that had no prediction." if unseen else "")
            return
        self.results[kind] = CheckResult(kind, "skipped", note=note)

    def find_errors(
        self, bank: Bank, origins: Mapping[str | None, Origin], weights: Weights, unlikely: bool
    ) -> Iterable[Finding]:
        starved = underfit_scenario.starved_intents(self.examples)
        # Settling one of these findings settles its rows, so they are not listed again.
        kinds = "conflicting_frames", "phrasing_conflict", "label_typo"
        covered = {row for kind in kinds for one in self.findings[kind] for row in one.examples}
        disputed: defaultdict[Example, set[object]] = defaultdict(set)
        for finding in self.findings["slot_ambiguity"]:
            for edit in (edit for fix in finding.fixes for edit in fix.edits if edit.frame):
                changes = compare_frames(edit.example.text, edit.example.gold, edit.frame or edit.example.gold)
                disputed[edit.example].update(change.marks for change in changes)

        def explained(row: Row, differences: Sequence[Difference]) -> bool:
            is_disputed = {difference.marks for difference in differences} <= disputed.get(row.example, set())
            is_elsewhere = row.example in covered or row.example.gold.label in starved
            return is_elsewhere or (bool(differences) and is_disputed)

        tick = partial(self._on_progress, Progress("Looking for wrong annotations"))
        doubts, threshold = annotation_error.judge(self.rows, origins, weights, tick), 0 if unlikely else WORTH_KEEPING
        findings = list(
            annotation_error.find(self.rows, doubts, bank.slots, explained, locale=bank.locale, threshold=threshold)
        )
        listed = {example for finding in findings for example in finding.examples}
        pairs = zip(self.rows, doubts.wrong, strict=True)
        self.unlisted = sum(chance for row, chance in pairs if chance < WORTH_KEEPING and row.example not in listed)
        return findings

    def find_underfit(self, slope: float) -> Iterable[Finding]:
        wrong = {row for one in self.findings["annotation_error"] if one.score >= _LIKELY for row in one.examples}
        return underfit_scenario.find([row for row in self.rows if row.example not in wrong], self.examples, slope)
