"""How well the audit finds faults, and what it costs.

    python benchmarks/audit.py DATA real       labels that HINT3's authors corrected, and accepted drafts
    python benchmarks/audit.py DATA origins    a careless Inbox round, with and without the frames' origins
    python benchmarks/audit.py DATA repair     test EM after correcting the first 100 rows, or 100 at random
    python benchmarks/audit.py DATA planted    random errors, in whole train files
    python benchmarks/audit.py DATA growth     time and memory of whole processes

Each figure is by weights that were fitted without its domain, which takes five minutes at the start.
RAF_CACHE keeps the encoder's features.
"""

import argparse
import os
import random
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from audit_sets import BOTS, DRAFTED, as_train, planted_errors, real_errors
from common import exact_match, heading, live, percent, raf, read, row, sample, topv2
from fit_audit import held_out, weights_without

from raf_core.audit.feedback import Feedback
from raf_core.audit.report import run_audit
from raf_core.audit.signals import Origin
from raf_core.audit.stopping import remaining
from raf_core.data.frames import same_frame
from raf_core.formats.contents import Contents
from raf_core.formats.writing import write_path

FIRST = 100
FIXES = "Fixes offered", "Right", "Not known to be wrong"


def report_of(data, name, rows, **options):
    """The audit, by weights that were fitted without the set of this name."""
    report = run_audit(rows, held_out(rows), weights=weights_without(data, name), **options)
    if not report.is_complete:
        sys.exit(f"The audit was incomplete: {report.checks}")
    return report


def findings_of(data, name, rows, **options):
    """Every doubt, however weak."""
    return report_of(data, name, rows, unlikely=True, **options).findings


def suspects(findings):
    """The ids of the rows that the findings doubt one by one, in their order."""
    doubting = (finding for finding in findings if finding.kind in ("annotation_error", "conflicting_frames"))
    return list(dict.fromkeys(example.id for finding in doubting for example in finding.examples))


def hits(ids, truth):
    return sum(id in truth for id in ids[:FIRST])


def reviewed(findings, truth):
    """The findings in the order that a reviewer meets them, who decides each rightly, and the verdicts."""
    kinds = "annotation_error", "conflicting_frames"
    waiting, met, verdicts = [finding for finding in findings if finding.kind in kinds][: 5 * FIRST], [], []
    while len(suspects(met)) < FIRST:
        met.append(top := waiting.pop(int(np.argmax([it.score for it in Feedback.of(verdicts).rerank(waiting)]))))
        verdicts += [(top, top.examples[0].id in truth)] * (top.kind == "annotation_error")
    return met, verdicts


def expected(report, verdicts=()):
    """How many wrong rows the audit expects in all, with those that the verdicts have confirmed."""
    decided, found = {one.key for one, _ in verdicts}, sum(len(one.examples) for one, held in verdicts if held)
    feedback = Feedback.of(verdicts)
    undecided = feedback.rerank(finding for finding in report.findings if finding.key not in decided)
    return round(found + remaining(undecided, report.unlisted * feedback.factor).expected)


def fixes(findings, truth):
    """Rows with a fix, those where it is the known right frame, and those that are not known to be wrong."""
    edits = [edit for one in findings if one.kind == "annotation_error" for fix in one.fixes for edit in fix.edits]
    right = sum(same_frame(edit.example.text, truth.get(edit.example.id), edit.frame) for edit in edits)
    return len(edits), right, sum(edit.example.id not in truth for edit in edits)


def real(options):
    heading(
        *("Data", "Rows", "Wrong", "Expected", "After 50 decisions"),
        *("By chance", "In the first 100 rows", "With re-ranking", *FIXES),
    )
    for name in (*BOTS, *DRAFTED):
        rows, truth = real_errors(options.data, name)
        findings = findings_of(options.data, name, rows)
        met, verdicts = reviewed(findings, truth)
        counts = round(FIRST * len(truth) / len(rows)), hits(suspects(findings), truth), hits(suspects(met), truth)
        report = report_of(options.data, name, rows)
        estimates = expected(report), expected(report, verdicts[:50])
        row(name, len(rows), len(truth), *estimates, *counts, *fixes(findings, truth))


def origins(options):
    """100 imported rows draft 900 more. Half the wrong drafts are accepted unread, and the rest corrected."""
    heading("Domain", "Wrong drafts accepted", "In the first 100", "Knowing origins")
    for domain in DRAFTED:
        rows, chance = list(as_train(sample(read(topv2(options.data, domain, "eval")), 1000))), random.Random(0)
        known, truth = {}, {}
        for at, draft in enumerate(live(rows[:100]).predict([each.text for each in rows[100:]]), 100):
            is_right, example = same_frame(rows[at].text, rows[at].frame, draft.frame), rows[at]
            is_accepted = is_right or chance.random() < 0.5
            known[example.id] = Origin("accepted" if is_accepted else "corrected", draft.confidence)
            if is_accepted and not is_right:
                rows[at], truth[example.id] = replace(example, frame=draft.frame), example.frame
        counts = (
            hits(suspects(findings_of(options.data, domain, tuple(rows), origins=given)), truth)
            for given in (None, known)
        )
        row(domain, len(truth), *counts)


def repair(options):
    heading("Domain", "Test EM", "After the first 100", "After 100 at random (mean of 3)", "After all")
    for domain in DRAFTED:
        rows, truth = real_errors(options.data, domain)
        test = sample(read(topv2(options.data, domain, "test")), options.rows)

        def after(checked, rows=rows, truth=truth, test=test):
            mended = [
                replace(row, frame=truth[row.id]) if row.id in truth and row.id in checked else row for row in rows
            ]
            return exact_match(live(mended), test)

        ids = [row.id for row in rows]
        at_random = np.mean([after(set(random.Random(seed).sample(ids, FIRST))) for seed in range(3)])
        first = set(suspects(findings_of(options.data, domain, rows))[:FIRST])
        row(
            domain,
            *(f"{100 * rate:.2f}" for rate in (after(()), after(first), at_random, after(truth))),
        )


def average_precision(ids, truth):
    """The precision at each wrong row's rank, averaged over all of them; one that is not listed counts 0."""
    ranks = [rank for rank, id in enumerate(ids, 1) if id in truth]
    return sum(count / rank for count, rank in enumerate(ranks, 1)) / len(truth)


def planted(options):
    heading("Domain", "Rows", "Average precision", "Share that is wrong, %", *FIXES)
    for domain in (*DRAFTED, "reminder"):
        rows, truth = planted_errors(options.data, domain, sys.maxsize)
        findings = findings_of(options.data, domain, rows)
        precision = average_precision(suspects(findings), truth)
        row(domain, len(rows), f"{precision:.2f}", percent(len(truth) / len(rows)), *fixes(findings, truth))


def growth(options):
    """`raf audit` on alarm and music rows, twice: with nothing cached, and again after one more row."""
    rows = read(*(topv2(options.data, domain, "train") for domain in ("alarm", "music")))
    environment = {name: value for name, value in os.environ.items() if name != "RAF_CACHE"}
    heading("Rows", "First, CPU seconds", "Peak MB", "After an edit", "Peak MB")
    for size in options.sizes:
        with tempfile.TemporaryDirectory() as folder:
            figures, workspace, chosen = [], Path(folder, "workspace"), sample(rows, size + 1)
            for part in (chosen[1:], chosen[:1]):
                write_path(Path(folder, f"{len(part)}.jsonl"), Contents(part))
                raf(workspace, "import", Path(folder, f"{len(part)}.jsonl"))
                done = raf(workspace, "audit", env=environment)
                figures += [f"{done.cpu:.1f}", round(done.peak)]
        row(size, *figures)


def main():
    measures = {measure.__name__: measure for measure in (real, origins, repair, planted, growth)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder that holds topv2/, hint3/ and draft_errors/")
    parser.add_argument("measures", nargs="+", choices=measures)
    parser.add_argument("--rows", type=int, default=2000, help="test rows to score a repair on; 0 for all")
    parser.add_argument("--sizes", nargs="+", type=int, default=[2000, 20_000])
    options = parser.parse_args()
    for name in options.measures:
        measures[name](options)


if __name__ == "__main__":
    main()
