"""Fitting the live model, taking over from the fit before it whatever still holds."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from raf_core.data.examples import text_key
from raf_core.data.bank import Bank
from raf_core.data.examples import Example
from raf_core.data.words import Span, WordCutter, learn_cuts
from raf_core.errors import ModelError
from raf_core.model.decoding.inventory import take_inventory
from raf_core.pipeline.familiarity import NONSENSE, Familiarity, fit_familiarity
from raf_core.encoder.features import Encoded, Encoder
from raf_core.pipeline.listed import ListedEvidence, measure_trust
from raf_core.progress import OnProgress, Progress, ignore_progress
from raf_core.model.ridge.budget import MAX_SENTENCES, MAX_WORDS, by_priority, choose_rows
from raf_core.pipeline.fillers import SEEDS, Chatter, slot_words
from raf_core.model.ridge.contrasts import negation_scores
from raf_core.model.ridge.instances import Lesson, make_lessons
from raf_core.model.ridge.tagger import LiveModel, Targets
from raf_core.model.ridge.prior import ScenarioPrior
from raf_core.model.ridge.regression import Regression, Ridge
from raf_core.pipeline.typos import Speller
from raf_core.model.ridge.views import sentence_vector, sentences_in, word_vectors

SENTENCE_SHARPNESS, WORD_SHARPNESS = 2.4, 2.0
SENTENCE_PENALTIES = {"example": 0.04, "description": 0.01, "phrasing": 0.1, "value": 0.5}
WORD_PENALTIES = {"example": 0.05, "description": 0.2, "phrasing": 0.1, "value": 0.1, "chatter": 0.1, "talk": 6.0}
"""How loosely each kind of lesson is fitted. Made rows give way to real ones."""
INTENT_BALANCE, SLOT_BALANCE = 0.25, 0.12
"""A label's targets shrink by this power of its count, so that one with many rows does not swamp the rest."""
_WORD_SHARES = {"slots": 0.6, "plain": 0.2, "made": 0.2}
_BANK_WEIGHT = 0.5  # What being in the bank counts for in a scenario's prior, beside each of its rows.


class Key(NamedTuple):
    """All that a lesson's vectors and penalty depend on. ``twin`` tells apart lessons that are alike in that."""

    text: str
    words: tuple[Span, ...]
    kind: str
    twin: int


@dataclass(frozen=True, eq=False)
class System:
    """A ridge system with its ``[points, columns]`` targets."""

    ridge: Ridge
    targets: np.ndarray


@dataclass(frozen=True, eq=False)
class Fit:
    """A model with all that it was fitted on. ``bank`` also has the scenarios of the phrasings."""

    model: LiveModel
    bank: Bank
    rows: Sequence[Example]
    lessons: Mapping[Key, Lesson]
    sentences: System
    words: System | None
    nonsense: np.ndarray

    @cached_property
    def groups(self) -> dict[str, list[Key]]:
        """The lessons made from the examples with each ``text_key``."""
        groups = defaultdict(list)
        for key, lesson in self.lessons.items():
            if lesson.example:
                groups[text_key(lesson.example)].append(key)
        return dict(groups)

    @cached_property
    def word_counts(self) -> Counter[str]:
        return count_words(self.lessons)


def fit(
    rows: Sequence[Example],
    bank: Bank,
    encoder: Encoder,
    previous: Fit | None = None,
    on_progress: OnProgress = ignore_progress,
) -> Fit:
    """The result depends only on the labelled ``rows``, the bank and the encoder. ``previous`` saves time."""
    previous = previous if previous and previous.model.encoder is encoder else None
    scenario_counts, rows = Counter(row.gold.scenario for row in rows), choose_rows(rows)
    cut, made = learn_cuts(rows), make_lessons(rows, bank)
    phrased = {lesson.row.gold.scenario for lesson in made if lesson.kind == "phrasing"}
    bank = replace(bank, scenarios=tuple(sorted({*bank.scenarios, *phrased})))
    if not bank.scenarios:
        raise ModelError("There is nothing to learn from. Add a scenario, a phrasing or an annotated train example.")
    lessons = _keyed(made, cut)
    targets = Targets(take_inventory((lesson.row for lesson in made), bank.scenarios))
    has_words = targets.tags > 1 or len(targets.inventory.contexts) > 1
    sentence_keys = [key for key in lessons if key.kind in SENTENCE_PENALTIES]
    sentence_keys = sorted(sentence_keys, key=lambda key: (key.kind != "description", key.kind != "example"))[
        :MAX_SENTENCES
    ]
    word_keys = _within_words(lessons) if has_words else []

    sentences = previous.sentences.ridge if previous else Ridge.empty(SENTENCE_SHARPNESS)
    words = previous.words.ridge if previous and previous.words else Ridge.empty(WORD_SHARPNESS)
    fresh = {
        key.text
        for keys, ridge in ((sentence_keys, sentences), (word_keys, words))
        for key in keys
        if key not in ridge.blocks
    }
    texts = sorted(fresh.union(() if previous else (*NONSENSE, *SEEDS)))
    features = dict(zip(texts, encoder.encode(texts, on_progress), strict=True))
    nonsense = previous.nonsense if previous else np.stack([features[text].sentence for text in NONSENSE])
    chatter = previous.model.chatter if previous else Chatter.of([features[text] for text in SEEDS], nonsense)
    values, openers = slot_words((key.text, key.words, lessons[key].row.gold) for key in sentence_keys)

    def read(key: Key) -> Encoded:
        return Encoded.of(key.text, key.words, features[key.text])

    on_progress(Progress("Fitting"))
    sentences = sentences.over(
        {k: SENTENCE_PENALTIES[k.kind] for k in sentence_keys}, lambda k: sentence_vector(read(k))
    )
    sentence_system, word_system = System(sentences, _intent_targets(sentences, lessons, targets)), None
    if has_words:
        words = words.over({key: WORD_PENALTIES[key.kind] for key in word_keys}, lambda key: word_vectors(read(key)))
        word_system = System(words, _word_targets(words, lessons, targets))
    counts, intents = count_words(lessons), sentences.solve(sentence_system.targets)
    model = LiveModel(
        encoder,
        Speller(cut, sorted(counts, key=lambda word: (-counts[word], word)), _is_cased(made)),
        replace(chatter, values=values, openers=openers),
        targets,
        intents,
        words.solve(word_system.targets) if word_system else None,
        ScenarioPrior({scenario: scenario_counts[scenario] + _BANK_WEIGHT for scenario in bank.scenarios}),
        ListedEvidence(bank, targets.inventory.leaves, measure_trust(bank, rows, cut)),
        _familiarity(sentences, {key: lessons[key] for key in sentence_keys}, bank, nonsense),
        _negations(sentence_system, intents, nonsense.shape[1]),
    )
    return Fit(model, bank, rows, lessons, sentence_system, word_system, nonsense)


def count_words(keys: Iterable[Key]) -> Counter[str]:
    return Counter(key.text[start:end].casefold() for key in keys for start, end in key.words)


def _keyed(lessons: Sequence[Lesson], cut: WordCutter) -> dict[Key, Lesson]:
    """The lessons by priority."""
    keyed: dict[Key, Lesson] = {}
    for lesson in (lessons[place] for place in by_priority([lesson.row for lesson in lessons])):
        text = lesson.row.text
        key = Key(text, tuple(cut(text) or [(0, len(text))]), lesson.kind, 0)
        while key in keyed:
            key = key._replace(twin=key.twin + 1)
        keyed[key] = lesson
    return keyed


def _within_words(lessons: Mapping[Key, Lesson]) -> list[Key]:
    """As many lessons as the tagger may hold. Examples with slots teach it most, so they get most of the room."""
    turns: Counter[str] = Counter()
    places = {}
    for key, lesson in lessons.items():
        share = "made" if key.kind != "example" else "slots" if lesson.row.gold.children else "plain"
        places[key] = turns[share] / _WORD_SHARES[share]
        turns[share] += len(key.words)
    keys = sorted(places, key=places.__getitem__)
    totals = accumulate(len(key.words) for key in keys)
    return [key for key, total in zip(keys, totals, strict=True) if total <= MAX_WORDS]


def _intent_targets(ridge: Ridge, lessons: Mapping[Key, Lesson], targets: Targets) -> np.ndarray:
    columns = {root: column for column, root in enumerate(targets.inventory.roots)}
    ones = np.eye(len(columns))[[columns[lessons[key].row.gold.label] for key in ridge.blocks]]
    balanced: np.ndarray = ones * _balance(ones[[key.kind != "value" for key in ridge.blocks]].sum(0), INTENT_BALANCE)
    return balanced


def _word_targets(ridge: Ridge, lessons: Mapping[Key, Lesson], targets: Targets) -> np.ndarray:
    ones = targets.of_words((lessons[key].row.gold, key.words) for key in ridge.blocks)
    if targets.tags > 1:
        ones[:, 1 : targets.tags] *= _balance(ones[:, 1 : targets.tags : 2].sum(0), SLOT_BALANCE).repeat(2)
    return ones


def _balance(counts: np.ndarray, power: float) -> np.ndarray:
    scales: np.ndarray = (counts.clip(min=1) / counts.clip(min=1).mean()) ** -power
    return scales


def _is_cased(lessons: Sequence[Lesson]) -> bool:
    """Whether more than a stray lesson has a capital after its first word."""
    capitals = (
        any(word[0].isupper() and word[1:2].isalpha() for word in each.row.text.split()[1:]) for each in lessons
    )
    return sum(capitals) > len(lessons) / 50


def _familiarity(ridge: Ridge, lessons: Mapping[Key, Lesson], bank: Bank, nonsense: np.ndarray) -> Familiarity:
    off_topic = np.array([lesson.row.gold.label in bank.off_topic for lesson in lessons.values()])
    is_example = np.array([key.kind == "example" for key in lessons])
    sentences = sentences_in(ridge.points[ridge.places(list(lessons))], nonsense.shape[1])
    return fit_familiarity(sentences[~off_topic | off_topic.all()], nonsense, sentences[off_topic & is_example])


def _negations(system: System, intents: Regression, width: int) -> np.ndarray:
    ridge, texts = system.ridge, [key.text for key in system.ridge.blocks]
    held_out = system.targets - intents.weights / ridge.inverse.diagonal()[:, None]
    return negation_scores(texts, system.targets.argmax(1), held_out, sentences_in(ridge.points, width))
