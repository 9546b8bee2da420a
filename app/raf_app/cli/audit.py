"""The command that audits a workspace."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from raf_app.cli.options import SplitName
from raf_app.cli.session import emit, open_store, progress, session, tell
from raf_core.data.notation import write_frame
from raf_core.errors import RafError

if TYPE_CHECKING:
    from raf_core.audit import Finding

commands = typer.Typer()
_PRINTED = 20


@commands.command()
def audit(
    split: Annotated[SplitName | None, typer.Option(help="Only findings with an example in this split.")] = None,
    limit: Annotated[
        int | None, typer.Option(min=1, metavar="N", help=f"At most this many; else {_PRINTED}, or all with --json.")
    ] = None,
    encoder: Annotated[
        str | None, typer.Option(metavar="NAME", help="For the audit's own models; else that of your quick runs.")
    ] = None,
) -> None:
    """Look for wrong annotations, ambiguous slots and underfit scenarios, and list them worst first."""
    from raf_workspace.audit import running
    from raf_workspace.audit.records import last_audit

    store = open_store()
    with progress() as on_progress:
        report = running.audit(store, split=split, encoder=encoder, on_progress=on_progress)
    shown = report.findings[: limit or (None if session.json else _PRINTED)]
    emit([finding.to_dict() for finding in shown], *_lines(shown))
    if len(shown) < len(report.findings):
        tell(f"These are the first {len(shown):,} of {len(report.findings):,} findings. Raise --limit to see more.")
    elif not shown:
        tell("No findings." if report.is_complete else "No findings from the checks that ran.")
    if last := last_audit(store):
        tell(last.method)
    for check in report.checks:
        if check.status != "ran":
            tell(f"{check.kind}: {check.status}. {check.note}")
    if failed := [check.kind for check in report.checks if check.status == "failed"]:
        raise RafError(f"The audit is incomplete: {', '.join(failed)} failed, for the reason above.")


def _lines(findings: Sequence[Finding]) -> Iterator[str]:
    for rank, finding in enumerate(findings, 1):
        yield f"{rank}. {finding.kind} ({finding.score:.2f}): {finding.reason}"
        if frame := finding.suggested_frame:
            example = finding.examples[0]
            yield f"   Example {example.id} ({example.split})"
            yield f"   Given      {write_frame(example.gold, example.text, all_words=True)}"
            yield f"   Suggested  {write_frame(frame, example.text, all_words=True)}"
        else:
            yield f"   {finding.suggestion}"
