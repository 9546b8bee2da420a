"""The commands that look for faults, in the data and in the parser."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Annotated

import typer

from raf_app.cli.options import LiveOption, RunOption, SplitName
from raf_app.cli.session import emit, open_store, progress, session, table, tell
from raf_core.analysis.stress import TESTS
from raf_core.audit.findings import Finding
from raf_core.data.examples import check_text
from raf_core.data.notation import write_frame
from raf_core.errors import RafError
from raf_workspace.audit import running
from raf_workspace.audit import stress as stressing
from raf_workspace.audit.review import open_review
from raf_workspace.live.parser import live_parser
from raf_workspace.runs.records import named_run

commands = typer.Typer()
_PRINTED, _FAILURES = 20, 3


@commands.command()
def audit(
    split: Annotated[SplitName | None, typer.Option(help="Only findings with an example in this split.")] = None,
    limit: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help=f"The N likeliest; else {_PRINTED} of the likely, or all with --json."),
    ] = None,
    encoder: Annotated[
        str | None, typer.Option(metavar="NAME", help="For the parser that judges; else the live parser's own.")
    ] = None,
) -> None:
    """Look for wrong annotations, ambiguous slots and underfit scenarios, and list them worst first."""
    store = open_store()
    with progress() as on_progress:
        report = running.audit(store, split=split, encoder=encoder, at_least=limit, on_progress=on_progress)
    shown = report.findings[: limit or (None if session.json else _PRINTED)]
    emit([finding.to_dict() for finding in shown], *_lines(shown))
    if len(shown) < len(report.findings):
        tell(f"These are the first {len(shown):,} of {len(report.findings):,} findings. Raise --limit to see more.")
    elif not shown:
        tell("No findings." if report.is_complete else "No findings from the checks that ran.")
    if (review := open_review(store)).audit:
        tell(f"{review.audit.method} {review.remaining.sentence if review.remaining else ''}".strip())
    for check in report.checks:
        if check.status != "ran":
            tell(f"{check.kind}: {check.status}. {check.note}")
    if failed := [check.kind for check in report.checks if check.status == "failed"]:
        raise RafError(f"The audit is incomplete: {', '.join(failed)} failed, for the reason above.")


@commands.command()
def explain(
    text: Annotated[str, typer.Argument(metavar="TEXT", help="An utterance.")],
    limit: Annotated[int, typer.Option(min=1, metavar="N", help="At most this many reasons for each frame.")] = 5,
) -> None:
    """Show the examples, descriptions and values that separate the live parser's parse from its runner-up."""
    store, text = open_store(), check_text(text)
    with progress() as on_progress:
        explanation = live_parser(store, on_progress).explain(text, limit)
    best, lines, sides = explanation.prediction.candidates[0], [], []
    for title, side, reasons in (
        ("Parse", best, explanation.best),
        ("Runner-up", explanation.runner_up, explanation.against),
    ):
        sides.append(
            side and {"frame": side.frame.to_dict(), "score": side.score, "reasons": list(map(asdict, reasons))}
        )
        if side:
            rows = [(f"{each.weight:+.2f}", f"{each.kind} {each.id or each.label}", each.text) for each in reasons]
            lines += [f"{title}: {write_frame(side.frame, text, all_words=True)}", *table([">Lead", "From", ""], rows)]
    deciding = sorted((word for word in explanation.words if word.weight), key=lambda word: -abs(word.weight))[:3]
    if deciding:
        lines.append("Words: " + ", ".join(f"{text[it.start : it.end]} {it.weight:+.2f}" for it in deciding))
    data = {"text": text, "confidence": explanation.prediction.confidence, **(sides[0] or {}), "runner_up": sides[1]}
    emit(data | {"words": list(map(asdict, explanation.words))}, *lines)


@commands.command()
def stress(run: RunOption = None, live: LiveOption = False) -> None:
    """Add typos and fillers to examples that the parser gets right, change their case, values and meaning."""
    store = open_store()
    tested = named_run(store, run, live)
    with progress() as on_progress:
        results = stressing.stress(store, tested, on_progress)
    lines = table(["Test", ">Tried", ">Failed"], [(each.test, each.n, len(each.failures)) for each in results])
    for result in results:
        lines += ["", f"{TESTS[result.test][0]}: {TESTS[result.test][1]}"] if result.failures else []
        for failure in result.failures[:_FAILURES]:
            text, expected = failure.changed.text, failure.changed.frame
            frames = (
                {"Expected": expected, "Parsed  ": failure.predicted} if expected else {"Sure of": failure.predicted}
            )
            lines += [
                f"  {name} {write_frame(frame, text, all_words=True) if frame else '(declined)'}"
                for name, frame in frames.items()
            ]
    emit([result.to_dict() for result in results], *lines)
    tell(f"Tested {tested.title if tested else 'the live parser'}.")


def _lines(findings: Sequence[Finding]) -> Iterator[str]:
    for rank, finding in enumerate(findings, 1):
        yield f"{rank}. {finding.kind} ({finding.score:.2f}): {finding.reason}"
        if finding.guess:
            example, name = finding.examples[0], "Suggested" if finding.fixes else "Parsed as"
            yield f"   Example {example.id} ({example.split})"
            yield f"   Given      {write_frame(example.gold, example.text, all_words=True)}"
            yield f"   {name}  {write_frame(finding.guess, example.text, all_words=True)}"
        for each in finding.phrasings[:2]:
            yield f"   Phrasing   {each.frame.label}: {each.template}"
        if not (finding.guess and finding.fixes):
            yield f"   {finding.suggestion}"
