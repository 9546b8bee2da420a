"""Annotated rows whose wrong frames are known, for fitting and measuring the audit.

Each function gives the rows, and the right frame of each wrong one by id.
"""

import csv
import random
import subprocess
import sys
import tempfile
from collections import defaultdict
from dataclasses import replace
from functools import cache
from itertools import groupby
from pathlib import Path

from common import banking_rows, read, sample, topv2
from sklearn.feature_extraction import DictVectorizer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from raf_core.audit.rows import OUTSIDE, tag_words
from raf_core.data.frames import Frame, same_frame
from raf_core.data.notation import read_frame
from raf_core.data.words import WordCutter

BOTS, DRAFTED = ("powerplay11", "curekart"), ("music", "timer")
_ROWS, _WRONG, _TAUGHT = 1500, 120, 300


def as_train(rows):
    distinct = {(row.text, row.frame): row for row in rows}.values()
    return tuple(replace(row, split="train", id=str(index)) for index, row in enumerate(distinct))


@cache
def real_errors(data, name):
    """Labels that a bot's authors later corrected, or the drafts in ``draft_errors``."""
    if name in BOTS:
        rows, later = (read(*data.glob(f"hint3/{version}/{name}_*.csv")) for version in ("v1", "v2"))
    else:
        rows, later = (read(data / "draft_errors" / f"{name}{suffix}.jsonl") for suffix in ("", "_truth"))
    rows, right = as_train(sorted(rows, key=lambda row: row.text)), defaultdict(list)
    for each in later:
        right[each.text].append(each.frame)
    wrong = [row for row in rows if not any(same_frame(row.text, row.frame, frame) for frame in right[row.text])]
    return rows, {row.id: right[row.text][0] for row in wrong if right[row.text]}


def planted_errors(data, domain, rows=3000):
    """A twentieth of a TOPv2 domain's rows, damaged at random by the script in ``DATA/../tools``."""
    with tempfile.TemporaryDirectory() as folder:
        noisy, truth = Path(folder, "noisy.tsv"), Path(folder, "truth.tsv")
        planter = data.resolve().parent / "tools" / "plant_errors.py"
        command = [sys.executable, planter, topv2(data, domain, "train"), noisy, truth, f"--rows={rows}"]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        lines = csv.DictReader(truth.read_text(encoding="utf-8").splitlines(), delimiter="\t", quoting=csv.QUOTE_NONE)
        frames = {line["utterance"]: read_frame(line["original_parse"], line["utterance"]) for line in lines}
        rows = as_train(read(noisy))
    return rows, {row.id: frames[row.text] for row in rows if row.text in frames}


def drafted_errors(data, name):
    """Flat rows, some of which have the wrong frame of a weak parser that learned from other rows."""
    path = data / "massive" / "en-US_train.jsonl" if name == "massive" else topv2(data, name, "train")
    pool = {
        row.text.casefold(): row for row in (banking_rows(data, "valid") if name == "banking" else read(path))
    }.values()
    flat = [row for row in pool if all(child.is_leaf for child in row.gold.children)]
    chosen = sample(flat, _ROWS + _TAUGHT)
    taught = banking_rows(data, "train_5") if name == "banking" else chosen[_ROWS:]
    rows = list(as_train(chosen[:_ROWS]))
    drafts = _weak_frames(taught, [row.text for row in rows])
    wrong = [at for at, row in enumerate(rows) if not same_frame(row.text, row.gold, drafts[at])]
    truth = {}
    for at in random.Random(0).sample(wrong, min(_WRONG, len(wrong))):
        rows[at], truth[rows[at].id] = replace(rows[at], frame=drafts[at]), rows[at].frame
    return tuple(rows), truth


def _weak_frames(taught, texts):
    """One logistic regression for the intent, and one for each word's slot."""
    cut = WordCutter()

    def features(text):
        words = ["", "", *(text[start:end].casefold() for start, end in cut(text)), "", ""]
        return [{str(step): words[at + step] for step in range(-2, 3)} for at in range(2, len(words) - 2)]

    intents = make_pipeline(TfidfVectorizer(ngram_range=(1, 2)), LogisticRegression(C=30, max_iter=500))
    intents.fit([row.text for row in taught], [row.gold.label for row in taught])
    slots = [tag if tag == OUTSIDE else tag[2:] for row in taught for tag in tag_words(cut(row.text), row.gold)]
    if len(set(slots)) < 2:
        return [Frame(str(intent)) for intent in intents.predict(texts)]
    tagger = make_pipeline(DictVectorizer(), LogisticRegression(C=30, max_iter=500))
    tagger.fit([word for row in taught for word in features(row.text)], slots)
    frames = []
    for text, intent in zip(texts, intents.predict(texts), strict=True):
        pairs = zip(tagger.predict(features(text)), cut(text), strict=True)
        runs = ((slot, [span for _, span in run]) for slot, run in groupby(pairs, key=lambda pair: pair[0]))
        leaves = (Frame(str(slot), (), spans[0][0], spans[-1][1]) for slot, spans in runs if slot != OUTSIDE)
        frames.append(Frame(str(intent), tuple(leaves)))
    return frames
