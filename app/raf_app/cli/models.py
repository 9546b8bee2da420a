"""``raf evaluate``, ``raf parse``, ``raf package`` and ``raf settings``."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from raf_app.cli.options import Expect, LiveOption, OnlyDomain, OpenIntents, RunOption, SplitName
from raf_app.cli.session import emit, open_store, percent, progress, table, tell
from raf_core.data.bank import Bank
from raf_core.data.examples import check_text
from raf_core.data.frames import value_text
from raf_core.data.notation import write_frame
from raf_core.errors import FrameError, RafError
from raf_core.knowledge.resolving import read_now
from raf_core.pipeline.predictions import Parse
from raf_core.pipeline.remarks import problem_text, source_text
from raf_core.wording import plural
from raf_workspace.evaluation.metrics import counted
from raf_workspace.evaluation.outcomes import Outcome
from raf_workspace.evaluation.predictions import open_predictor
from raf_workspace.evaluation.scoring import Evaluation, evaluate
from raf_workspace.release import packaging
from raf_workspace.runs.records import named_run
from raf_workspace.storage.rows import chunks

commands = typer.Typer()
_SLICES = {
    "known_scenario": "scenario has train rows",
    "unknown_scenario": "scenario has none",
    "supported": "supported intent",
    "unsupported": "unsupported intent",
    "not_in_train": "text is not in train",
}


@commands.command("evaluate")
def evaluate_command(
    split: Annotated[SplitName, typer.Option(help="The rows to score.")] = "eval",
    domain: OnlyDomain = None,
    run: RunOption = None,
    live: LiveOption = False,
    min_em: Annotated[float | None, typer.Option(min=0, max=1, metavar="SHARE", help="Fail below this EM.")] = None,
    pinned: Annotated[bool, typer.Option("--pinned", help="Fail if a pinned example is missed or declined.")] = False,
) -> None:
    """Score the live parser, or a run as it was saved."""
    store = open_store()
    with progress() as report:
        result = evaluate(store, named_run(store, run, live), split=split, domain=domain, on_progress=report)
    emit(result.to_dict(), *_score_lines(result), *pin_lines(result.broken_pins))
    failures = []
    if min_em is not None and not result.scores.n:
        failures.append(f"There are no annotated {split} examples to measure --min-em on.")
    elif min_em is not None and not (result.scores.exact_match or 0) >= min_em:
        failures.append(f"Exact match is {result.scores.exact_match:.4f}, below --min-em {min_em}.")
    if pinned and result.broken_pins:
        failures.append(
            f"{result.title} breaks {len(result.broken_pins)} of {plural(result.pinned, 'pinned example')}."
        )
    if failures:
        raise RafError(" ".join(failures))


@commands.command()
def parse(
    texts: Annotated[list[str] | None, typer.Argument(metavar="[TEXT]...", help="Utterances, each in quotes.")] = None,
    file: Annotated[
        Path | None, typer.Option(metavar="PATH", help="One utterance a line; - is standard input.")
    ] = None,
    run: RunOption = None,
    live: LiveOption = False,
    now: Annotated[
        str | None, typer.Option(metavar="ISO", help="The moment to resolve dates against; else the clock's.")
    ] = None,
    no_abstain: Annotated[bool, typer.Option("--no-abstain", help="Always give the best frame.")] = False,
    expect: Expect = None,
    intents: OpenIntents = None,
) -> None:
    """Parse utterances with the live parser, or with a run as it was saved."""
    if not texts and file is None:
        raise RafError('There is nothing to parse. Give an utterance, as in raf parse "rain in Oslo", or --file.')
    moment = read_now(now)
    utterances = [*(texts or ()), *(_lines(file) if file else ())]
    store = open_store()
    with progress() as report:
        parser = open_predictor(store, named_run(store, run, live), report).parser
    for batch in chunks(utterances, 2048):
        for answer in parser.parse_many(
            batch, abstain=not no_abstain, now=moment, expect=expect or (), intents=intents or ()
        ):
            emit(answer.to_dict(), *_parse_lines(answer, parser.bank))


@commands.command()
def package(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new folder.")],
    run: RunOption = None,
    live: LiveOption = False,
    int8: Annotated[bool, typer.Option("--int8", help="Smaller and faster, and slightly less exact.")] = False,
) -> None:
    """Write a self-contained model folder: the live parser as it is, or a run as it was saved."""
    store = open_store()
    saved = named_run(store, run, live)
    with progress() as report:
        made = packaging.package(store, folder.expanduser(), saved, int8=int8, on_progress=report)
    check = "" if made.agreement is None else f" It parses {made.agreement:.1%} of a sample as the workspace does."
    data = {"folder": str(made.folder), "run": made.run, "bytes": made.size, "agreement": made.agreement}
    title, words = f"Run {made.run}" if saved else "The live parser", asdict(made.words)
    if made.retrained:
        tell(made.retrained)
    emit(
        data | {"retrained": bool(made.retrained), "words": words},
        f"{title} is packaged in {made.folder} ({made.size / 1e6:,.0f} MB).{check}",
        f"Of the train examples' words, it spells out {len(made.words.spelled):,} and holds "
        f"{len(made.words.hashed):,} as hashes; --json lists them.",
    )


def pin_lines(broken: list[Outcome]) -> Iterator[str]:
    for outcome in broken:
        yield f"Broken pin {outcome.example.id}: {outcome.example.text}"
        yield from outcome_lines(outcome)
        if outcome.declined:
            yield "  The parser declines it. Add train examples like it, or lower the threshold."


def outcome_lines(outcome: Outcome) -> Iterator[str]:
    example = outcome.example
    yield f"  expected   {write_frame(example.gold, example.text)}"
    yield f"  predicted  {write_frame(outcome.frame, example.text) if outcome.frame else 'no frame'}"


def _score_lines(result: Evaluation) -> Iterator[str]:
    scores = result.scores.to_dict()
    examples = counted(result.examples, scores["n"], f"{result.split} example")
    yield f"{result.title}, on {examples}{f' of {result.domain}' if result.domain else ''}"
    if result.unscored:
        yield f"Left out, with no prediction: {result.unscored:,}"
    if scores["declined"]:
        yield f"Declined at today's threshold: {scores['declined']:,}"
    rates = {
        "Exact match (EM)": scores["exact_match"],
        "EM as served, after declining": scores["exact_match_served"],
        "EM in any order of siblings": scores["unordered_exact_match"],
        "EM of resolved values": scores["value_exact_match"],
        "EM of resolved values, in any order": scores["unordered_value_exact_match"],
        "Scenario match (EM-S)": scores["scenario_match"],
        "Intent accuracy": scores["intent_accuracy"],
        "Slot F1": scores["slot_f1"],
        **{f"Recall at {k}": scores["recall_at"][k] for k in ("1", "5", "20")},
        "EM with oracle retrieval": scores["oracle_retrieval"],
        "EM with oracle filling": scores["oracle_filling"],
    }
    rows = [(name, percent(rate), "") for name, rate in rates.items() if rate is not None]
    parts = ((_SLICES.get(name, name), part) for name, part in scores["slices"].items() if part["n"])
    rows += [(f"EM: {name}", percent(part["exact_match"]), f"of {part['n']:,}") for name, part in parts]
    yield from table(["", ">", ""], rows)
    if result.pinned:
        yield f"Pins that pass: {result.pinned - len(result.broken_pins):,} of {result.pinned:,}"


def _lines(file: Path) -> Iterator[str]:
    from raf_core.formats.text.decoding import decode, numbered_lines

    text, _ = decode(sys.stdin.buffer.read() if str(file) == "-" else file.read_bytes())
    for number, line in numbered_lines(text):
        try:
            yield check_text(line) if line.strip() else line
        except FrameError as error:
            raise FrameError(f"{file}, line {number}: {error}") from None


def _parse_lines(answer: Parse, bank: Bank) -> Iterator[str]:
    """A line for each request, and under it one for each value; then the problems, and what gave the frame."""
    if not answer.frames and answer.confirmed is None:
        yield f"   -  no parse: {answer.text}" if answer.text.strip() else ""
    for place, frame in enumerate(answer.frames):
        confidence = "   +" if place else f"{answer.confidence:4.0%}"
        yield f"{confidence}  {write_frame(frame, answer.text, all_words=len(answer.frames) == 1)}"
        for leaf in frame.leaves():
            if value := value_text(leaf, quotes=False):
                words = "" if leaf.is_implied else f": {leaf.text_in(answer.text)}"
                yield f"        {leaf.label}{words} = {value}"
        if frame.label in bank.signatures:
            yield f"        {answer.calls[place]}"
    if answer.confirmed is not None:
        yield f"        It says {'yes' if answer.confirmed else 'no'}."
    yield from (f"     !  {problem_text(problem)}" for problem in answer.problems)
    if answer.frame and not answer.sure:
        yield "        Not sure."
    if answer.frame and (answer.source != "model" or answer.phrasing):
        yield f"        {source_text(answer.source, answer.phrasing, len(answer.frames))}"
