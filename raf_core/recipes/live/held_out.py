"""Leave-one-out: what the model would make of a row if no row with its text had been taught."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from raf_core.data.examples import text_key
from raf_core.encoder.features import Encoded
from raf_core.encoder.tokens import stacked
from raf_core.model.ridge.fitting import Fit, Key, System, count_words
from raf_core.model.ridge.tagger import Outputs
from raf_core.model.ridge.regression import Regression
from raf_core.model.ridge.views import sentence_vector, word_vectors

_SAME_TEXT = 0.995


def held_out_outputs(fit: Fit, batch: Sequence[Encoded]) -> Outputs:
    """The regressions' outputs are exact. The bank and the prior of scenarios still count the row."""
    model, unknown = fit.model, []
    groups = [fit.groups.get(text_key(utterance.text), []) for utterance in batch]
    sentences = _outputs(fit.sentences, model.sentences, sentence_vector, batch, groups)
    if fit.words and model.words:
        words = stacked(_outputs(fit.words, model.words, word_vectors, batch, groups))
    else:
        words = np.zeros((len(batch), max(len(utterance.words) for utterance in batch), 2), np.float32)
    for utterance, group in zip(batch, groups, strict=True):
        within_group = count_words(group)
        unknown.append(np.array([fit.word_counts[word] <= within_group[word] for word in utterance.spelled]))
    similarities = np.stack([utterance.sentence for utterance in batch]) @ model.familiarity.references.T
    nearest = np.where(similarities > _SAME_TEXT, -1, similarities).max(1)
    return Outputs(np.concatenate(sentences), words, nearest, stacked(unknown))


def _outputs(
    system: System,
    fitted: Regression,
    vectors: Callable[[Encoded], np.ndarray],
    batch: Sequence[Encoded],
    groups: Sequence[Sequence[Key]],
) -> list[np.ndarray]:
    """Each utterance's outputs without its group of lessons. Those that the system does not hold share one product."""
    ridge, outputs = system.ridge, {}
    for row, (utterance, group) in enumerate(zip(batch, groups, strict=True)):
        if (own := Key(utterance.text, tuple(utterance.words), "example", 0)) in ridge.blocks:
            places = ridge.places([own, *(key for key in group if key != own and key in ridge.blocks)])
            outputs[row] = ridge.left_out(places, system.targets, fitted)[: len(ridge.blocks[own])]
    if others := {row: vectors(utterance) for row, utterance in enumerate(batch) if row not in outputs}:
        ends = np.cumsum([len(each) for each in others.values()])
        outputs |= zip(others, np.split(fitted(np.concatenate(list(others.values()))), ends[:-1]), strict=True)
    return [outputs[row] for row in range(len(batch))]
