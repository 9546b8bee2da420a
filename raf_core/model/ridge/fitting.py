"""Fitting the ridge."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, compress
from typing import NamedTuple

import numpy as np

from raf_core.config import Config, Fitted, RidgeConfig
from raf_core.data.bank import Bank
from raf_core.data.descriptions import first_sentence, split_examples
from raf_core.data.examples import Example, text_key
from raf_core.data.notation import read_scenario
from raf_core.data.words import Span, WordCutter, count_words, learn_cuts
from raf_core.encoder.features import LAYERS, Encoded, Encoder, on_grid
from raf_core.errors import ModelError
from raf_core.model.decoding.inventory import labels_of, take_inventory
from raf_core.model.listed import ListedEvidence, measure_trust
from raf_core.model.ridge.budget import by_priority, choose_rows
from raf_core.model.ridge.contrasts import count_marks
from raf_core.model.ridge.instances import Instance, make_instances
from raf_core.model.ridge.prior import ScenarioPrior
from raf_core.model.ridge.regression import Kernel, Points, System
from raf_core.model.ridge.signals import Taught
from raf_core.model.ridge.slot_groups import SlotGroups
from raf_core.model.ridge.tagger import Ridge, Targets
from raf_core.model.ridge.views import sentence_point, sentences_in, word_points
from raf_core.pipeline.familiarity import fit_familiarity
from raf_core.pipeline.fillers import Fillers
from raf_core.pipeline.hashed import Hashed
from raf_core.pipeline.normalise import Normaliser, with_cues
from raf_core.pipeline.typos import Speller, common_letters
from raf_core.prior.reader import MARKS, unit_layers
from raf_core.prior.stored import Prior
from raf_core.progress import OnProgress, Progress, ignore_progress


class Key(NamedTuple):
    """All that an instance's points and penalty depend on. ``twin`` tells apart instances that are alike in that."""

    text: str
    words: tuple[Span, ...]
    kind: str
    twin: int


@dataclass(frozen=True, eq=False)
class Fit:
    """A ridge with all that it was fitted on. ``bank`` also has the scenarios of the phrasings.

    ``rows`` are the train rows that it holds, and ``others`` the texts of those for which it had no room.
    ``references`` gives each instance's place among the familiarity's references.
    """

    ridge: Ridge
    bank: Bank
    rows: Sequence[Example]
    others: Sequence[str]
    instances: Mapping[Key, Instance]
    sentences: System
    words: System | None
    references: Mapping[Key, int]
    word_counts: Counter[str]
    is_calibrated: bool = False

    def group(self, text: str) -> list[Key]:
        """The instances made from the examples with this text. Holding the text out leaves out them all."""
        return self._groups.get(text_key(text), [])

    def words_of(self, text: str) -> Counter[str]:
        """What the examples with this text add to ``word_counts``."""
        return _count_words(self.group(text), self._others.get(text_key(text), []))

    @cached_property
    def _groups(self) -> dict[str, list[Key]]:
        groups = defaultdict(list)
        for key, instance in self.instances.items():
            if instance.example:
                groups[text_key(instance.example)].append(key)
        return groups

    @cached_property
    def _others(self) -> dict[str, list[str]]:
        others = defaultdict(list)
        for text in self.others:
            others[text_key(text)].append(text)
        return others


def fit_ridge(
    train: Sequence[Example],
    bank: Bank,
    config: Config,
    encoder: Encoder,
    prior: Prior,
    *,
    cut: WordCutter | None = None,
    corrections: Container[str] = (),
    previous: Fit | None = None,
    on_progress: OnProgress = ignore_progress,
) -> Fit:
    """The result does not depend on the order of the rows, which may be none. ``previous`` only saves time.

    Beside a head, ``cut`` is the head's, and ``corrections`` has texts that the head gets wrong: those come first.
    """
    limits, ordered = config.ridge, choose_rows(train, len(train), corrections)
    rows, others = ordered[: limits.max_rows], [row.text for row in ordered[limits.max_rows :]]
    cut, made = learn_cuts(rows, cut), make_instances(rows, bank, config)
    phrased = {instance.row.gold.scenario for instance in made if instance.kind == "phrasing"}
    bank = replace(bank, scenarios=tuple(sorted({*bank.scenarios, *phrased})))
    if not bank.scenarios:
        raise ModelError("There is nothing to learn from. Add a scenario, a phrasing or an annotated train example.")
    instances = _keyed(made, cut, corrections)
    targets = Targets(take_inventory((instance.row for instance in made), bank.scenarios))
    sentence_keys = sorted(instances, key=lambda key: (key.kind != "description", key.kind != "example"))
    del sentence_keys[limits.max_sentences :]
    word_keys = _within_words(instances, limits) if targets.tags > 1 or len(targets.inventory.contexts) > 1 else []

    fitted, earlier = config.fitted, previous and previous.ridge.normaliser
    if earlier and (earlier.encoder is not encoder or earlier.reader != prior.reader):
        previous = None
    if previous and previous.ridge.config != config:
        previous = None

    def solved(
        keys: list[Key],
        old: System | None,
        kernel: Kernel,
        view: Callable[[Encoded, Fitted], Points],
        penalties: Mapping[str, float],
        wanted: np.ndarray,
    ) -> System:
        points = {}
        if old:
            if list(old.blocks) == keys and np.array_equal(old.targets, wanted):
                return old
            points = {key: old.points[old.blocks[key]] for key in keys if key in old.blocks}
            old.release()
        fresh = [key for key in keys if key not in points]
        for key, features in zip(fresh, encoder.stream([key.text for key in fresh], on_progress), strict=True):
            points[key] = view(with_cues(Encoded.of(key.text, key.words, features), prior.reader), fitted)
        on_progress(Progress("Fitting"))
        loose = [penalties.get(key.kind, penalties["example"]) for key in keys]
        return System(kernel, {key: points[key] for key in keys}, loose, wanted)

    old_sentences, old_words = (previous.sentences, previous.words) if previous else (None, None)
    words = None
    kernel, wanted = Kernel(fitted.sentence_gamma), _intent_targets(sentence_keys, instances, targets, fitted)
    sentences = solved(sentence_keys, old_sentences, kernel, sentence_point, fitted.sentence_penalties, wanted)
    if word_keys:
        kernel, wanted = (
            Kernel(fitted.word_gamma, fitted.word_views),
            _word_targets(word_keys, instances, targets, fitted),
        )
        words = solved(word_keys, old_words, kernel, word_points, fitted.word_penalties, wanted)

    nonsense = encoder.sentences(config.familiarity.nonsense)
    vectors = sentences_in(sentences.points, nonsense.shape[1], fitted)
    off_topic = np.array([instances[key].row.gold.label in bank.off_topic for key in sentence_keys])
    is_reference, is_example = ~off_topic | off_topic.all(), np.array([key.kind == "example" for key in sentence_keys])
    keeping_all = replace(config.familiarity, references=len(vectors))
    familiarity = fit_familiarity(vectors[is_reference], nonsense, keeping_all, vectors[off_topic & is_example])
    references = {key: place for place, key in enumerate(compress(sentence_keys, is_reference))}

    counts, scenario_counts = _count_words(list(instances), others), Counter(row.gold.scenario for row in train)
    listed = ListedEvidence(
        bank, targets.inventory.leaves, measure_trust(bank, rows, cut, config.listed), config.listed
    )
    vocabulary = sorted(counts, key=lambda word: (-counts[word], word))
    speller = Speller(config.normalise, cut, Hashed.of(vocabulary), common_letters(vocabulary), _is_cased(made, config))
    fillers = Fillers.fit(config.normalise, ((key.text, key.words, instances[key].row.gold) for key in sentence_keys))
    taught = _taught(bank, made, targets, sentences, words, encoder)
    ridge = Ridge(
        config,
        Normaliser(encoder, prior.reader, speller, fillers, familiarity.references, listed.matcher),
        targets,
        sentences.fitted,
        words.fitted if words else None,
        ScenarioPrior({each: scenario_counts[each] + fitted.bank_rows for each in bank.scenarios}, fitted),
        listed,
        familiarity,
        prior.weigher,
        taught,
        SlotGroups(bank, targets.inventory, taught, limits),
        _marks(sentences, [instances[key] for key in sentence_keys], taught),
        fitted.outside,
        fitted.confidence,
        has_rows=bool(rows),
        corrections=[place for key, place in references.items() if key.kind == "example" and key.text in corrections],
    )
    return Fit(ridge, bank, rows, others, instances, sentences, words, references, counts)


def _taught(
    bank: Bank, made: Sequence[Instance], targets: Targets, sentences: System, words: System | None, encoder: Encoder
) -> Taught:
    leaves, roots = targets.inventory.leaves, targets.inventory.roots
    rows = [each.row.gold for each in made if each.kind in ("example", "phrasing")]
    uses = Counter(label for frame in rows for label in labels_of(frame.scenario))
    texts = [first_sentence(split_examples(bank.describe(leaf))[0]) for leaf in leaves]
    given = {(each.origin.label, each.origin.text) for each in made if each.kind == "value"}
    values = Counter(label for label, _ in given - set(zip(leaves, texts, strict=True)))
    scenarios = Counter(read_scenario(scenario).label for scenario in bank.scenarios)
    described = [
        (features.sentence, unit_layers(features.by_word([(0, len(text))])).reshape(LAYERS, -1)[0])
        for text, features in zip(texts, encoder.encode(texts), strict=True)
    ]
    return Taught(
        (words.targets[:, : targets.tags].argmax(1) + 1) // 2 if words else np.zeros(0, np.intp),
        sentences.targets.argmax(1),
        np.array([[uses[leaf], values[leaf]] for leaf in leaves], np.float32).reshape(-1, 2),
        on_grid(np.array(described)),
        np.array([[uses[root], scenarios[root]] for root in roots], np.float32),
    )


def _marks(sentences: System, instances: Sequence[Instance], taught: Taught) -> np.ndarray:
    """A description is not worded as a request is, so only an intent's rows show whether it is ever asked about."""
    marks, has_rows = sentences.points.embeddings.copy(), taught.root_counts[taught.sentence_roots, 0] > 0
    marks[has_rows & [not each.example and each.kind != "phrasing" for each in instances], MARKS.index("asks")] = 0
    return count_marks(marks, taught.sentence_roots, len(taught.root_counts))


def _count_words(keys: Sequence[Key], others: Sequence[str]) -> Counter[str]:
    counts = count_words(others)
    counts.update(key.text[start:end].casefold() for key in keys for start, end in key.words)
    return counts


def _keyed(instances: Sequence[Instance], cut: WordCutter, first: Container[str]) -> dict[Key, Instance]:
    """The instances by priority."""
    keyed: dict[Key, Instance] = {}
    for instance in (instances[place] for place in by_priority([each.row for each in instances], first)):
        key = Key(instance.row.text, cut.at_least_one(instance.row.text), instance.kind, 0)
        while key in keyed:
            key = key._replace(twin=key.twin + 1)
        keyed[key] = instance
    return keyed


def _within_words(instances: Mapping[Key, Instance], config: RidgeConfig) -> list[Key]:
    """As many instances as the word regression may hold, with each kind's share of the room."""
    turns: Counter[str] = Counter()
    places = {}
    for key, instance in instances.items():
        share = "made" if key.kind != "example" else "slots" if instance.row.gold.children else "plain"
        places[key] = turns[share] / config.word_shares[share]
        turns[share] += len(key.words)
    keys = sorted(places, key=places.__getitem__)
    totals = accumulate(len(key.words) for key in keys)
    return sorted(key for key, total in zip(keys, totals, strict=True) if total <= config.max_words)


def _intent_targets(keys: list[Key], instances: Mapping[Key, Instance], targets: Targets, config: Fitted) -> np.ndarray:
    columns = {root: column for column, root in enumerate(targets.inventory.roots)}
    ones = np.eye(len(columns))[[columns[instances[key].row.gold.label] for key in keys]]
    balanced: np.ndarray = ones * _balance(ones[[key.kind != "value" for key in keys]].sum(0), config.intent_balance)
    return balanced.astype(np.float32)


def _word_targets(keys: list[Key], instances: Mapping[Key, Instance], targets: Targets, config: Fitted) -> np.ndarray:
    ones = targets.of_words((instances[key].row.gold, key.words) for key in keys)
    if targets.tags > 1:
        ones[:, 1 : targets.tags] *= _balance(ones[:, 1 : targets.tags : 2].sum(0), config.slot_balance).repeat(2)
    return ones


def _balance(counts: np.ndarray, power: float) -> np.ndarray:
    scales: np.ndarray = (counts.clip(min=1) / counts.clip(min=1).mean()) ** -power
    return scales


def _is_cased(instances: Sequence[Instance], config: Config) -> bool:
    """Whether more than a stray instance has a capital after its first word."""
    texts = (each.row.text.split()[1:] for each in instances)
    capitals = sum(any(word[0].isupper() and word[1:2].isalpha() for word in words) for words in texts)
    return capitals > config.normalise.cased_share * len(instances)
