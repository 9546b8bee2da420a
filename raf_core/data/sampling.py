"""Low-resource samples of a data set."""

from collections import Counter
from collections.abc import Sequence
from random import Random

from raf_core.data.examples import Example, identity
from raf_core.errors import RafError


def sample_spis(examples: Sequence[Example], spis: int, seed: int = 0) -> list[Example]:
    """Rows in which each label occurs at least ``spis`` times, or as often as it does at all, in their given order.

    SPIS is samples per intent and slot (Chen et al. 2020): go through the rows at random, and keep each one that
    has a label still short of its share. Unlabelled rows are left out. The rows' order does not affect the choice.
    """
    if spis < 1:
        raise RafError(f"SPIS is {spis}, but a sample needs at least 1 example of each intent and slot.")
    order = sorted((index for index, row in enumerate(examples) if row.frame), key=lambda i: identity(examples[i]))
    Random(seed).shuffle(order)
    seen: Counter[str] = Counter()
    kept = []
    for index in order:
        labels = {node.label for node in examples[index].gold.walk()}
        if any(seen[label] < spis for label in labels):
            seen.update(labels)
            kept.append(index)
    return [examples[index] for index in sorted(kept)]
