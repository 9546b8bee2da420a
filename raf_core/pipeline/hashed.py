"""Words of train rows, kept so that a model can recognise them without spelling them out."""

from __future__ import annotations

from base64 import b64decode, b64encode
from collections.abc import Iterable
from hashlib import blake2b

import numpy as np


class Hashed:
    """An ordered set of texts, by their 64-bit ``hashes``. It can confirm a guess, but cannot list its texts."""

    def __init__(self, hashes: np.ndarray) -> None:
        self.hashes, self._places = hashes, {key: place for place, key in enumerate(hashes.tolist())}

    @classmethod
    def of(cls, texts: Iterable[str]) -> Hashed:
        return cls(np.array(list(map(hash_of, texts)), np.uint64))

    def to_text(self) -> str:
        return b64encode(self.hashes.astype("<u8").tobytes()).decode()

    @classmethod
    def from_text(cls, text: str) -> Hashed:
        return cls(np.frombuffer(b64decode(text), "<u8"))

    def __contains__(self, text: object) -> bool:
        return hash_of(str(text)) in self._places

    def first_of(self, texts: Iterable[str]) -> str | None:
        """Whichever of these texts comes first in the set, if any is in it."""
        found = ((place, text) for text in texts if (place := self._places.get(hash_of(text))) is not None)
        return min(found, default=(0, None))[1]


def hash_of(text: str) -> int:
    return int.from_bytes(blake2b(text.encode(), digest_size=8).digest(), "little")
