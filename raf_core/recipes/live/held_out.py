"""Leave-one-out: what the model would make of a row if no row with its text had been taught."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from raf_core.analysis.scoring import text_key
from raf_core.inference.features import Encoded
from raf_core.inference.tokens import stacked
from raf_core.recipes.live.learner import Fit, Key, System, count_words
from raf_core.recipes.live.model import Outputs
from raf_core.recipes.live.ridge import Regression
from raf_core.recipes.live.views import sentence_vector, word_vectors

_SAME_TEXT = 0.995


def held_out_outputs(fit: Fit, batch: Sequence[Encoded]) -> Outputs:
    """The regressions' outputs are exact. The bank and the prior of scenarios still count the row."""
    model, sentences, words, unknown = fit.model, [], [], []
    for utterance in batch:
        group = fit.groups.get(text_key(utterance.text), [])
        own = Key(utterance.text, tuple(utterance.words), "example", 0)
        intents = _left_out(fit.sentences, model.sentences, group, own)
        sentences.append(model.sentences(sentence_vector(utterance)) if intents is None else intents)
        if fit.words and model.words:
            tags = _left_out(fit.words, model.words, group, own)
            words.append(model.words(word_vectors(utterance)) if tags is None else tags)
        else:
            words.append(np.zeros((len(utterance.words), 2), np.float32))
        within_group = count_words(group)
        unknown.append(np.array([fit.word_counts[word] <= within_group[word] for word in utterance.spelled]))
    similarities = np.stack([utterance.sentence for utterance in batch]) @ model.familiarity.references.T
    nearest = np.where(similarities > _SAME_TEXT, -1, similarities).max(1)
    return Outputs(np.concatenate(sentences), stacked(words), nearest, stacked(unknown))


def _left_out(system: System, fitted: Regression, group: Sequence[Key], own: Key) -> np.ndarray | None:
    """The outputs for the lesson ``own`` without its group; None if the system does not hold it."""
    ridge = system.ridge
    if own not in ridge.blocks:
        return None
    places = ridge.places([own, *(key for key in group if key != own and key in ridge.blocks)])
    return ridge.left_out(places, system.targets, fitted)[: len(ridge.blocks[own])]
