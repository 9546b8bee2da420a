"""The card in a packaged model's folder: its data, scores and limits."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

from raf_core.analysis.scoring import Scores
from raf_core.data.bank import Bank
from raf_core.data.examples import Example
from raf_core.data.limits import MAX_UTTERANCE_LENGTH
from raf_core.data.slot_settings import reading_texts
from raf_core.parser import Parser
from raf_core.pipeline.model_folder import FORMAT_VERSION
from raf_core.wording import listed, plural
from raf_workspace.evaluation.metrics import counted
from raf_workspace.runs.records import Run

_MARKUP = re.compile(r"[\\`*_{}\[\]<>()#!|$~&]")
_SCORES = {
    "exact_match_served": "Exact match, as served",
    "exact_match": "Exact match, if it never declines",
    "value_exact_match": "Exact match of resolved values",
    "scenario_match": "Scenario match",
    "intent_accuracy": "Intent accuracy",
    "slot_f1": "Slot F1",
}


@dataclass(frozen=True)
class Check:
    """Of ``rows`` utterances, how many the package parses the ``same`` as the workspace."""

    rows: int
    same: int


@dataclass(frozen=True)
class Figures:
    """The package's own scores on so many eval ``examples``, and how many of the ``pins`` it ``passed``."""

    examples: int
    scores: Scores
    pins: int
    passed: int


@dataclass(frozen=True)
class Card:
    """What a card says of a packaged ``parser``: the live parser with a run's weights or none, or else the run itself.

    ``rows`` are the train and eval examples of the time that it was fitted or trained.
    """

    parser: Parser
    run: Run | None
    is_live: bool
    int8: bool
    is_onnx: bool
    rows: Sequence[Example]
    check: Check
    figures: Figures


def model_card(card: Card) -> str:
    """Markdown."""
    parser, run, bank, check = card.parser, card.run, card.parser.bank, card.check
    counts = Counter((row.domain, row.split) for row in card.rows)
    title, train_rows = "The live parser", sum(row.split == "train" for row in card.rows)
    if run and not card.is_live:
        title, train_rows = run.title, run.train_rows
    trained = run and (
        f" It has the weights of {_text(run.title)}, trained on {run.created:%Y-%m-%d} by the {run.options.recipe} "
        f"recipe with seed {run.options.seed}."
    )
    lines = [
        f"# {_text(title)}",
        "",
        f"A semantic parser over {_text(parser.encoder)}, packaged with RAF Workbench on {date.today()}."
        f"{trained or ''} Its folder has format {FORMAT_VERSION}, and runs offline on "
        f"{'ONNX Runtime, without torch' if card.is_onnx else 'torch'}{', with int8 weights' * card.int8}.",
        "",
        "```python\nfrom raf_core import Parser\n",
        'Parser.load("this-folder").parse("an utterance").frame\n```',
        "",
        "## Data",
        "",
        f"It learned from {train_rows:,} examples, and chooses among {len(bank.scenarios):,} scenarios with "
        f"{len(bank.labels):,} labels. `bank.json` lists them. The files spell out no example, but someone "
        "determined could recover examples from their hashes and vectors. Share it as you would the data.",
        "",
        "| Domain | Train examples | Eval examples |\n|---|---|---|",
        *(
            f"| {_text(domain)} | {counts[domain, 'train']:,} | {counts[domain, 'eval']:,} |"
            for domain in sorted({domain for domain, _ in counts})
        ),
        "",
        *_knowledge_lines(bank),
        "## Scores",
        "",
        *_score_lines(card.figures),
        "",
        f"This package parses {check.same} of {check.rows} sampled utterances exactly as the workspace does.",
        "",
        "## Limits",
        "",
        "- It keeps to its scenarios."
        if parser.strict or (run and not run.recipe.composes)
        else "- It may give a frame whose scenario is not in its bank; `is_new` marks those.",
        f"- It abstains on utterances unlike its train rows (threshold {parser.threshold}), and so also on "
        "a few good ones. A request that resembles them can still get a wrong frame: check `sure`.",
        f"- `sure` aims at a precision of {parser.precision:.1%}. It marks exact matches"
        + (f", and answers with a confidence of {parser.sure_from:.1%} or more." if parser.sure_from < 1 else " only."),
        f"- It reads numbers and dates by the locale {bank.locale}.",
        f"- An utterance may have up to {MAX_UTTERANCE_LENGTH:,} characters.",
        "- It carries the biases of its data and its encoder, and their licences apply to it.",
        "- Unless it is a paper's model, it holds a prior that was fitted on TOPv2 (Chen et al. 2020), MTOP (Li et al. "
        "2021), SGD (Rastogi et al. 2020) and wordfreq (Speer 2022), all CC BY-SA 4.0, and on MASSIVE (FitzGerald et "
        "al. 2022), CC BY 4.0.",
    ]
    return "\n".join(lines) + "\n"


def _knowledge_lines(bank: Bank) -> list[str]:
    lines = []
    if bank.slots:
        lines += ["These slots' words are resolved to a `value`, where they can be.", ""]
        lines += ["| Slot | Type | Values | Phrases | Pattern | Takes others |\n|---|---|---|---|---|---|"]
        lines += [
            f"| {_text(slot)} | {', '.join([spec.type, *reading_texts(vars(spec))])} "
            f"| {len(set(spec.phrases.values())):,} | {len(spec.phrases):,} "
            f"| {_text(spec.pattern)} | {'no' if spec.closed else 'yes'} |"
            for slot, spec in sorted(bank.slots.items())
        ]
        lines += [""]
    if bank.phrasings:
        intents = plural(len({intent for intent, _ in bank.phrasings}), "intent")
        lines += [f"It has {plural(len(bank.phrasings), 'phrasing')} of {intents}, which count as no examples.", ""]
    if bank.rules:
        lines += [f"It has {plural(len(bank.rules), 'rule')}, which `bank.json` spells out with the phrasings.", ""]
    if bank.off_topic:
        lines += [f"It declines what it takes for {listed([_text(intent) for intent in bank.off_topic])}.", ""]
    return ["## Values, types and phrasings", "", *lines] if lines else []


def _score_lines(figures: Figures) -> list[str]:
    rates = figures.scores.to_dict()
    lines = ["There were no eval examples, so its accuracy is not known."]
    if rates["n"]:
        lines = [
            f"Measured on this package, on {counted(figures.examples, rates['n'], 'eval example')}, of which it "
            f"declines {rates['declined']:,}. Eval examples may also have guided training.",
            "\n| Score | Value |\n|---|---|",
            *(f"| {title} | {rates[key]:.1%} |" for key, title in _SCORES.items() if rates[key] is not None),
        ]
    if figures.pins:
        lines.append(f"\nIt passes {figures.passed:,} of {plural(figures.pins, 'must-pass example')}.")
    return lines


def _text(words: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", " ".join(words.split()))
