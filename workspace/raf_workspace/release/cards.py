"""The card in a packaged model's folder: its data, scores and limits."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from raf_core.data.bank import Bank
from raf_core.data.examples import Example
from raf_core.data.limits import MAX_UTTERANCE_LENGTH
from raf_core.inference.model_folder import FORMAT_VERSION, Manifest
from raf_workspace.runs.records import Run

_MARKUP = re.compile(r"[\\`*_{}\[\]<>()#!|$~&]")
_SCORES = {
    "exact_match": "Exact match",
    "scenario_match": "Scenario match",
    "intent_accuracy": "Intent accuracy",
    "slot_f1": "Slot F1",
}


@dataclass(frozen=True)
class Check:
    """Of ``rows`` utterances, how many the package parses the ``same`` as the run."""

    rows: int
    same: int


def model_card(run: Run, model: tuple[Manifest, Bank], rows: Sequence[Example], check: Check) -> str:
    """Markdown. ``rows`` are the train and eval examples of the run's snapshot."""
    manifest, bank = model
    runtime = "ONNX Runtime, without torch" if run.recipe.exporter else "torch"
    counts = Counter((row.domain, row.split) for row in rows)
    lines = [
        f"# {_text(run.title)}",
        "",
        f"A semantic parser trained with RAF Workbench on {run.created:%Y-%m-%d}, by the {manifest.recipe} recipe over "
        f"{_text(manifest.encoder)}, with seed {run.options.seed}. Its folder has format {FORMAT_VERSION}, and runs "
        f"offline on {runtime}{', with int8 weights' * bool(manifest.config.get('int8'))}.",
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
        "## Scores",
        "",
        *_score_lines(run),
        "",
        f"This package parses {check.same} of {check.rows} sampled utterances exactly as its run does.",
        "",
        "## Limits",
        "",
        "- It keeps to its scenarios."
        if manifest.config["strict"] or not run.recipe.composes
        else "- It may give a frame whose scenario is not in its bank; `is_new` marks those.",
        f"- It abstains on utterances unlike its train rows (threshold {manifest.config['threshold']}), and so also on "
        "a few good ones. A request that resembles them can still get a wrong frame: check `confidence`.",
        f"- An utterance may have up to {MAX_UTTERANCE_LENGTH:,} characters.",
        "- It carries the biases of its data and its encoder, and their licences apply to it.",
    ]
    return "\n".join(lines) + "\n"


def _score_lines(run: Run) -> list[str]:
    if not run.scores:
        return ["It had no eval rows, so its accuracy is not known and its confidence is not calibrated."]
    scores = [f"| {title} | {run.scores[key]:.1%} |" for key, title in _SCORES.items() if run.scores[key] is not None]
    note = f"On {run.scores['n']:,} eval rows, with the bank it was trained with. Those rows also guided training."
    return [note, "", "| Score | Value |", "|---|---|", *scores]


def _text(words: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", " ".join(words.split()))
