"""Findings as CSV, with a row for each of their examples."""

from __future__ import annotations

from collections.abc import Iterator

from raf_core.audit.findings import Finding
from raf_core.data.notation import write_frame
from raf_core.formats.text.delimited import csv_line
from raf_workspace.audit.review import Review

COLUMNS = (
    "rank", "kind", "score", "state", "reason", "suggestion", "scenario",
    "example_id", "split", "domain", "text", "side", "given_frame", "suggested_frame",
)  # fmt: skip


def findings_csv(review: Review) -> str:
    """Safe to open in a spreadsheet. A check that did not run in full gets a row at the top."""
    checks = review.audit.checks if review.audit else ()
    rows = [
        {"kind": check.kind, "state": check.status, "reason": check.note} for check in checks if check.status != "ran"
    ]
    for rank, item in enumerate(review.items, 1):
        finding = item.finding
        head = {"rank": str(rank), "kind": finding.kind, "score": f"{finding.score:.3f}", "state": item.state}
        head |= {"reason": finding.reason, "suggestion": finding.suggestion, "scenario": finding.scenario or ""}
        rows += [head | row for row in _example_rows(finding)] or [head]
    return csv_line(COLUMNS) + "".join(csv_line(row.get(column, "") for column in COLUMNS) for row in rows)


def _example_rows(finding: Finding) -> Iterator[dict[str, str]]:
    sides = {example.id: side.title for side in finding.sides for example in side.examples}
    suggested = {edit.example.id: edit.frame for fix in finding.fixes[:1] for edit in fix.edits}
    for example in finding.examples:
        frame = suggested.get(example.id)
        yield {
            "example_id": example.id or "",
            "split": example.split,
            "domain": example.domain,
            "text": example.text,
            "side": sides.get(example.id, ""),
            "given_frame": write_frame(example.gold, example.text, all_words=True),
            "suggested_frame": write_frame(frame, example.text, all_words=True) if frame else "",
        }
