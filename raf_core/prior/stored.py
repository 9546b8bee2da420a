"""A model's own copy of the prior's networks, which keeps its parses as they are when the shipped ones change."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from raf_core.encoder.features import Encoder
from raf_core.prior.reader import Reader, shipped_reader
from raf_core.prior.weigher import Weigher, shipped_weigher


@dataclass(frozen=True)
class Prior:
    """Most encoders have no ``reader``, and a model of format 1 or 2 has no ``weigher``."""

    reader: Reader | None
    weigher: Weigher | None

    @classmethod
    def shipped(cls, encoder: Encoder) -> Prior:
        return cls(shipped_reader(encoder), shipped_weigher())

    def to_arrays(self) -> dict[str, np.ndarray]:
        reader, weigher = (part.weights if part else {} for part in (self.reader, self.weigher))
        halved = {f"reader.{name}": array.astype(np.float16) for name, array in reader.items()}
        return halved | {f"weigher.{name}": array for name, array in weigher.items()}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Prior:
        reader, weigher = (
            {name.removeprefix(part): array for name, array in arrays.items() if name.startswith(part)}
            for part in ("reader.", "weigher.")
        )
        return cls(Reader.from_arrays(reader) if reader else None, Weigher(weigher) if weigher else None)
