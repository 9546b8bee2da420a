"""How well the audit finds faults in TOPv2, and what it costs.

    python benchmarks/audit.py DATA planted      random errors, against cleanlab (pip install cleanlab)
    python benchmarks/audit.py DATA clean        the same samples with nothing planted
    python benchmarks/audit.py DATA systematic   errors that follow a habit
    python benchmarks/audit.py DATA repair       test EM before and after accepting the top suggestions
    python benchmarks/audit.py DATA growth       time and memory from 2,000 to 20,000 rows

Name several to share their predictions. Each sample costs one three-fold prediction.
"""

import argparse
import csv
import random
import subprocess
import sys
import tempfile
from collections import Counter
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from statistics import mean

import numpy as np
from common import raf, topv2

from raf_core.analysis.scoring import score
from raf_core.audit import plan_fix, run_audit
from raf_core.audit.rows import tag_words
from raf_core.data.bank import build_bank
from raf_core.data.examples import Example, identity, make_example
from raf_core.data.frames import relabel, same_frame
from raf_core.data.notation import read_frame
from raf_core.formats import Contents, read_paths, write_path
from raf_core.inference.engine import predict
from raf_core.recipes.quick.folds import cross_validate
from raf_core.recipes.registry import train
from raf_core.training.request import TrainingRequest
from raf_workspace.audit.kept import read_predictions, write_predictions
from raf_workspace.storage.derived import digest

HABIT_RATE = 0.25


@dataclass(frozen=True)
class Sample:
    """Train rows, with the right frame and the kind of damage of each damaged one, by text."""

    examples: tuple[Example, ...]
    truth: tuple[tuple[str, object, str], ...] = ()


def read(path, split):
    rows = read_paths([path], split=split).contents.examples
    return tuple(replace(row, id=str(index)) for index, row in enumerate(rows))


def plant(options, domain, seed, rate):
    with tempfile.TemporaryDirectory() as folder:
        noisy, truth = Path(folder, "noisy.tsv"), Path(folder, "truth.tsv")
        source = topv2(options.data, domain, options.source)
        command = [sys.executable, options.planter, source, noisy, truth, f"--rate={rate}", f"--seed={seed}"]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        lines = truth.read_text(encoding="utf-8").splitlines()
        rows = csv.DictReader(lines, delimiter="\t", quoting=csv.QUOTE_NONE)
        damage = ((r["utterance"], read_frame(r["original_parse"], r["utterance"]), r["kind"]) for r in rows)
        return Sample(read(noisy, "train"), tuple(damage))


def request(examples, folder, seed=0):
    return TrainingRequest(examples, (), build_bank(examples), seed=seed, cache=folder)


@cache
def out_of_fold(examples, folder):
    """Predictions are kept in the cache folder, so that a change to the checks can be measured without training."""
    content = digest(list(map(identity, examples)))
    path = folder / "folds" / f"{content}.npz"
    if (predictions := read_predictions(path, content)) is None:
        write_predictions(path, content, predictions := cross_validate(request(examples, folder)))
    return predictions


@cache
def audit(examples, folder):
    report = run_audit(examples, out_of_fold(examples, folder))
    if not report.is_complete:
        sys.exit(f"The audit was incomplete: {report.checks}")
    return report.findings


def errors_in(findings):
    return [finding for finding in findings if finding.kind == "annotation_error"]


def average_precision(ranked, wrong):
    """The precision at each wrong text's rank, averaged over all of them; one that is not listed counts 0."""
    ranks = [rank for rank, text in enumerate(ranked, 1) if text in wrong]
    return sum(hits / rank for hits, rank in enumerate(ranks, 1)) / len(wrong)


def cleanlab_rankings(examples, predictions):
    """Every text, worst first, by two ways of combining cleanlab's token and class scores."""
    from cleanlab.rank import get_label_quality_scores as class_scores
    from cleanlab.token_classification.rank import get_label_quality_scores as token_scores

    def widen(names, probabilities, columns):
        # Folds can know different labels.
        wide = np.zeros((*probabilities.shape[:-1], len(columns)))
        wide[..., [columns[name] for name in names]] = probabilities
        return wide

    evidence = [prediction.evidence for prediction in predictions]
    given = [tag_words(one.words, example.gold) for one, example in zip(evidence, examples, strict=True)]
    roots = [example.gold.label for example in examples]
    tags = {tag: at for at, tag in enumerate(sorted(set().union(*given, *(one.tags for one in evidence))))}
    intents = {name: at for at, name in enumerate(sorted(set(roots).union(*(one.intents for one in evidence))))}
    by_token, _ = token_scores(
        [[tags[tag] for tag in row] for row in given],
        [widen(one.tags, one.tag_probabilities, tags) for one in evidence],
    )
    by_class = class_scores(
        np.array([intents[root] for root in roots]),
        np.array([widen(one.intents, one.intent_probabilities, intents) for one in evidence]),
    )
    combined = {"cleanlab min": np.minimum(by_token, by_class), "cleanlab product": by_token * by_class}
    return {name: [examples[index].text for index in np.argsort(quality)] for name, quality in combined.items()}


def compare(sample, options):
    wrong = {text: frame for text, frame, _ in sample.truth}
    errors = errors_in(audit(sample.examples, options.cache))
    rankings = {"audit": [finding.examples[0].text for finding in errors]}
    rankings |= cleanlab_rankings(sample.examples, out_of_fold(sample.examples, options.cache))
    caught = {text: finding for text, finding in zip(rankings["audit"], errors, strict=True) if text in wrong}
    restored = sum(same_frame(text, wrong[text], finding.suggested_frame) for text, finding in caught.items())
    return {f"AP {name}": average_precision(ranked, wrong) for name, ranked in rankings.items()} | {
        "listed": len(caught) / len(wrong),
        "suggestion right": restored / max(1, len(caught)),
    }


def planted(options, domain, seed):
    return compare(plant(options, domain, seed, options.rate), options)


def clean(options, domain, seed):
    examples = plant(options, domain, seed, 0).examples
    findings = audit(examples, options.cache)
    changed = {edit.example.id for finding in findings for fix in finding.fixes[:1] for edit in fix.edits}
    named = {example.id for finding in findings for example in finding.examples}
    shares = {"flagged as wrong": errors_in(findings), "a fix would change": changed, "shown in any finding": named}
    return {name: len(rows) / len(examples) for name, rows in shares.items()}


def with_habits(examples, seed):
    """The rows as left by an annotator who has three habits, and who did a quarter of the rows that each concerns.

    They overlook the third commonest slot value, write the fifth commonest slot's label for the fourth's, and leave
    out the second commonest word that a longer slot starts with.
    """
    leaves = [(leaf.label, leaf.text_in(row.text).lower()) for row in examples for leaf in row.gold.leaves()]
    overlooked = Counter(leaves).most_common(3)[-1][0]
    (confused, _), (written, _) = Counter(label for label, _ in leaves).most_common(5)[-2:]
    opening = Counter((label, words.split()[0]) for label, words in leaves if " " in words).most_common(2)[-1][0]

    def damage(node, text):
        children = []
        for child in node.children:
            words = child.text_in(text).lower()
            if not child.is_leaf:
                children.append(damage(child, text))
            elif " " in words and (child.label, words.split()[0]) == opening:
                children.append(replace(child, start=child.start + len(opening[1])))
            elif (child.label, words) != overlooked:
                children.append(relabel(child, {confused: written}))
        return replace(node, children=tuple(children))

    chance, rows, truth = random.Random(seed), [], []
    for row in examples:
        frame = make_example(row.text, damage(row.gold, row.text)).gold if chance.random() < HABIT_RATE else row.gold
        rows.append(replace(row, frame=frame))
        if not same_frame(row.text, frame, row.gold):
            truth.append((row.text, row.gold, "habit"))
    return Sample(tuple(rows), tuple(truth))


def systematic(options, domain, seed):
    sample = with_habits(plant(options, domain, seed, 0).examples, seed)
    wrong = {text: frame for text, frame, _ in sample.truth}
    findings = audit(sample.examples, options.cache)

    def put_right(some):
        edits = (edit for finding in some for fix in finding.fixes[:1] for edit in fix.edits)
        texts = {e.example.text for e in edits if same_frame(e.example.text, wrong.get(e.example.text), e.frame)}
        return len(texts) / len(wrong)

    queue = dict.fromkeys(edit.example.text for finding in findings for fix in finding.fixes[:1] for edit in fix.edits)
    figures = compare(sample, options)
    return {
        "rows damaged": len(wrong) / len(sample.examples),
        "AP all fixes": average_precision(queue, wrong),
        **{name: value for name, value in figures.items() if name.startswith("AP")},
        "put right by top 20": put_right(findings[:20]),
        "by all": put_right(findings),
    }


def repair(options, domain, seed):
    """As many suggestions are accepted, unread, as errors were planted."""
    noisy = plant(options, domain, seed, options.rate).examples
    rows = {example.id: example for example in noisy}
    for finding in errors_in(audit(noisy, options.cache))[: round(options.rate * len(noisy))]:
        rows |= {example.id: example for example in plan_fix(finding.fixes[0], rows).changed}
    test = read(topv2(options.data, domain, "test"), "test")

    def exact_match(examples):
        with tempfile.TemporaryDirectory() as folder:
            engine = train(request(examples, options.cache, seed), Path(folder, "model")).engine
            return score(test, predict(engine, [example.text for example in test])).exact_match

    sets = {
        "test EM before": noisy,
        "after": tuple(rows.values()),
        "undamaged": plant(options, domain, seed, 0).examples,
    }
    return {name: exact_match(examples) for name, examples in sets.items()}


def growth(options):
    """Whole `raf audit` processes on alarm and music rows. Encoding is included unless RAF_CACHE holds the rows."""
    rows = [row for domain in ("alarm", "music") for row in read(topv2(options.data, domain, "train"), "train")]
    random.Random(0).shuffle(rows)
    for size in options.sizes:
        with tempfile.TemporaryDirectory() as folder:
            write_path(Path(folder, "rows.jsonl"), Contents(rows[:size]))
            raf(Path(folder, "workspace"), "import", Path(folder, "rows.jsonl"))
            done = raf(Path(folder, "workspace"), "audit")
        show(f"{size:,} rows", {"CPU seconds": done.cpu, "peak MB": done.peak})


def show(title, figures):
    print(f"{title:24}", "  ".join(f"{name} {value:.3f}" for name, value in figures.items()), flush=True)


def main():
    measures = {measure.__name__: measure for measure in (planted, clean, systematic, repair)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder that holds topv2/")
    parser.add_argument("measures", nargs="+", choices=[*measures, "growth"])
    parser.add_argument("--domains", nargs="+", default=["music", "timer", "reminder"])
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    parser.add_argument("--rate", type=float, default=0.05, help="the share of rows to damage")
    parser.add_argument("--source", choices=["train", "eval"], default="train", help="the file to sample")
    parser.add_argument("--sizes", nargs="+", type=int, default=[2000, 20_000])
    parser.add_argument("--planter", type=Path, help="default: DATA/../tools/plant_errors.py")
    parser.add_argument("--cache", type=Path, help="a folder in which to keep encoder features and predictions")
    options = parser.parse_args()
    options.planter = options.planter or options.data.resolve().parent / "tools" / "plant_errors.py"
    with tempfile.TemporaryDirectory() as folder:
        options.cache = options.cache or Path(folder)
        for name in options.measures:
            if name == "growth":
                growth(options)
                continue
            results = []
            for domain in options.domains:
                for seed in options.seeds:
                    results.append(measures[name](options, domain, seed))
                    show(f"{name} {domain} {seed}", results[-1])
            show(f"{name}, mean", {key: mean(result[key] for result in results) for key in results[0]})


if __name__ == "__main__":
    main()
