"""The card in a packaged model's folder: its data, scores and limits."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from raf_core.analysis.scoring import Scores
from raf_core.data.bank import Bank
from raf_core.data.examples import Example
from raf_core.data.limits import MAX_UTTERANCE_LENGTH
from raf_core.pipeline.model_folder import FORMAT_VERSION, Manifest
from raf_core.wording import listed, plural
from raf_workspace.runs.records import Run
from raf_workspace.runs.standing import Standing

_MARKUP = re.compile(r"[\\`*_{}\[\]<>()#!|$~&]")
_SCORES = {
    "exact_match": "Exact match",
    "value_exact_match": "Exact match of resolved values",
    "scenario_match": "Scenario match",
    "intent_accuracy": "Intent accuracy",
    "slot_f1": "Slot F1",
}


@dataclass(frozen=True)
class Check:
    """Of ``rows`` utterances, how many the package parses the ``same`` as the run."""

    rows: int
    same: int


@dataclass(frozen=True)
class Figures:
    """A run's figures today. If the package has another bank, ``as_packaged`` has its scores and its broken pins."""

    standing: Standing
    scores: Scores
    as_packaged: tuple[Scores, int] | None = None


def model_card(run: Run, model: tuple[Manifest, Bank], rows: Sequence[Example], check: Check, figures: Figures) -> str:
    """Markdown. ``rows`` are the train and eval examples of the run's snapshot."""
    manifest, bank = model
    runtime = "ONNX Runtime, without torch" if run.recipe.exporter else "torch"
    counts = Counter((row.domain, row.split) for row in rows)
    lines = [
        f"# {_text(run.title)}",
        "",
        f"A semantic parser trained with RAF Workbench on {run.created:%Y-%m-%d}, by the {manifest.recipe} recipe over "
        f"{_text(manifest.encoder)}, with seed {run.options.seed}. Its folder has format {FORMAT_VERSION}, and runs "
        f"offline on {runtime}{', with int8 weights' * bool(manifest.details.get('int8'))}.",
        "",
        "```python\nfrom raf_core import Parser\n",
        'Parser.load("this-folder").parse("an utterance").frame\n```',
        "",
        "## Data",
        "",
        f"It was trained on {run.train_rows:,} examples, and chooses among {len(bank.scenarios):,} scenarios with "
        f"{len(bank.labels):,} labels. `bank.json` lists them, with example values taken from the train rows.",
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
        *_score_lines(figures),
        "",
        f"This package parses {check.same} of {check.rows} sampled utterances exactly as its run does.",
        "",
        "## Limits",
        "",
        "- It keeps to its scenarios."
        if manifest.details["strict"] or not run.recipe.composes
        else "- It may give a frame whose scenario is not in its bank; `is_new` marks those.",
        f"- It abstains on utterances unlike its train rows (threshold {manifest.details['threshold']}), and so also on "
        "a few good ones. A request that resembles them can still get a wrong frame: check `confidence`.",
        f"- An utterance may have up to {MAX_UTTERANCE_LENGTH:,} characters.",
        "- It carries the biases of its data and its encoder, and their licences apply to it.",
    ]
    return "\n".join(lines) + "\n"


def _knowledge_lines(bank: Bank) -> list[str]:
    lines = []
    if bank.slots:
        lines += ["These slots' words are resolved to a `value`, where they can be.", ""]
        lines += ["| Slot | Type | Values | Phrases | Pattern | Takes others |\n|---|---|---|---|---|---|"]
        lines += [
            f"| {_text(slot)} | {spec.type} | {len(set(spec.phrases.values())):,} | {len(spec.phrases):,} "
            f"| {_text(spec.pattern)} | {'no' if spec.closed else 'yes'} |"
            for slot, spec in sorted(bank.slots.items())
        ]
        lines += [""]
    if bank.phrasings:
        intents = plural(len({intent for intent, _ in bank.phrasings}), "intent")
        lines += [f"It has {plural(len(bank.phrasings), 'phrasing')} of {intents}, which count as no examples.", ""]
    if bank.off_topic:
        lines += [f"It declines what it takes for {listed([_text(intent) for intent in bank.off_topic])}.", ""]
    return ["## Values, types and phrasings", "", *lines] if lines else []


def _score_lines(figures: Figures) -> list[str]:
    standing, rates = figures.standing, figures.scores.to_dict()
    lines = ["There were no eval examples, so its accuracy is not known."]
    if rates["n"]:
        lines = [
            f"Measured at packaging, {_text(standing.caption)}, with the bank it was trained with. "
            "Eval examples may also have guided training.",
            "\n| Score | Value |\n|---|---|",
            *(f"| {title} | {rates[key]:.1%} |" for key, title in _SCORES.items() if rates[key] is not None),
        ]
    broken = len(standing.broken_pins)
    if figures.as_packaged:
        scores, broken = figures.as_packaged
        if scores.n:
            lines.append(
                "\nIts scenarios, descriptions or values were changed after training. "
                f"With those in this package, exact match is {scores.exact_match:.1%}."
            )
    if standing.pins:
        lines.append(f"\nIt passes {standing.pins - broken:,} of {plural(standing.pins, 'must-pass example')}.")
    return lines


def _text(words: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", " ".join(words.split()))
