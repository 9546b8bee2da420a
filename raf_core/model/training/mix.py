"""Correcting for a mix of intents in the train rows that is not the mix in use.

People write about as many train rows for a rare intent as for a common one, and the model then expects the rare one
too often. Eval rows stand for real use, so they tell how far off it is.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable

from raf_core.data.examples import Example

_STANDARD_ERRORS = 2.5
_MOST = math.log(10)


def intent_shifts(train: Iterable[Example], held_out: Iterable[Example]) -> dict[str, float]:
    """For each root intent, the log of how much commoner it is in eval rows than in train rows.

    Only the part that chance cannot explain is kept. An intent that either split lacks is left out, and has no say in
    the others' shares, since eval rows may cover only some of the domains.
    """
    taught, met = (Counter(example.gold.label for example in rows) for rows in (train, held_out))
    shared = sorted(taught.keys() & met.keys())
    scale = sum(met[label] for label in shared) / max(sum(taught[label] for label in shared), 1)
    shifts = {}
    for label in shared:
        shift = math.log(met[label] / (scale * taught[label]))
        size = abs(shift) - _STANDARD_ERRORS * math.sqrt(1 / met[label] + 1 / taught[label])
        if size > 0:
            shifts[label] = math.copysign(min(size, _MOST), shift)
    return shifts
