"""A frozen encoder's features, and their cache on disk."""

from __future__ import annotations

import sqlite3
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np
from tokenizers import Encoding, Tokenizer

from raf_core.data.words import Span, pooling_weights
from raf_core.progress import OnProgress, ignore_progress

LAYERS = 3
"""Features join the encoder's embeddings, middle layer and last layer."""

SHAPES = 10


@dataclass(frozen=True, eq=False)
class Features:
    """One text: ``offsets`` is ``[tokens, 2]``, ``tokens`` ``[tokens, 3 * width]``, ``sentence`` unit ``[width]``."""

    offsets: np.ndarray
    tokens: np.ndarray
    sentence: np.ndarray

    def by_word(self, words: Sequence[Span]) -> np.ndarray:
        """``[words, 3 * width]``"""
        pooled: np.ndarray = pooling_weights(words, self.offsets) @ self.tokens.astype(np.float32)
        return pooled


class Encoder(Protocol):
    """A frozen encoder, whichever runtime runs it."""

    @property
    def name(self) -> str: ...

    @property
    def tokenizer(self) -> Tokenizer: ...

    def encode(self, texts: Sequence[str], on_progress: OnProgress = ignore_progress) -> list[Features]: ...


@dataclass(frozen=True, eq=False)
class Encoded:
    """An utterance as a model reads it: the spans of its ``words``, each as it was ``spelled`` for the encoder,
    their ``vectors``, ``[words, 3 * width]``, and ``shapes``, and the unit vector of the ``sentence``.
    """

    text: str
    words: Sequence[Span]
    spelled: Sequence[str]
    vectors: np.ndarray
    shapes: Sequence[int]
    sentence: np.ndarray

    @classmethod
    def of(cls, text: str, words: Sequence[Span], features: Features) -> Encoded:
        spelled, sentence = [text[start:end].casefold() for start, end in words], features.sentence.astype(np.float32)
        return cls(text, words, spelled, features.by_word(words), word_shapes(text, words), sentence)


def token_inputs(encodings: Sequence[Encoding], shape: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
    """An encoder's ids and mask, padded to this shape."""
    ids, mask = np.zeros(shape, np.int64), np.zeros(shape, np.int64)
    mask[:, 0] = 1
    for row, encoding in enumerate(encodings):
        ids[row, : len(encoding)], mask[row, : len(encoding)] = encoding.ids, 1
    return ids, mask


def split_features(encodings: Sequence[Encoding], tokens: np.ndarray, sentences: np.ndarray) -> list[Features]:
    """Each text's share of an encoder's outputs, without padding or special tokens."""
    features = []
    for row, encoding in enumerate(encodings):
        offsets = np.array(encoding.offsets, np.int32).reshape(-1, 2)
        spoken = np.flatnonzero(offsets[:, 0] < offsets[:, 1])
        features.append(Features(offsets[spoken], tokens[row, spoken], sentences[row].copy()))
    return features


def word_shapes(text: str, words: Sequence[Span]) -> list[int]:
    """Each word's case, which an uncased encoder cannot see, and whether a space comes before it."""
    shapes = []
    for start, end in words:
        word = text[start:end]
        kind = 0 if word.islower() else 1 if word.istitle() else 2 if word.isupper() else 3 if word.isdigit() else 4
        shapes.append(2 * kind + (start > 0 and not text[start - 1].isspace()))
    return shapes


class FeatureCache:
    """Features by text, in a SQLite file for one encoder, shared safely between processes.

    It only saves time: a damaged file is started again, and a locked or full one is passed over.
    """

    def __init__(self, path: Path) -> None:
        self.path = path

    def get(self, texts: Sequence[str]) -> dict[str, Features]:
        """The features of those texts that are stored."""
        stored: dict[str, Features] = {}

        def read(database: sqlite3.Connection) -> None:
            for text in texts:
                query = "SELECT offsets, tokens, sentence FROM features WHERE text = ?"
                if row := database.execute(query, (text,)).fetchone():
                    offsets, sentence = np.frombuffer(row[0], "<i4").reshape(-1, 2), np.frombuffer(row[2], "<f2")
                    tokens = np.frombuffer(row[1], "<f2").reshape(len(offsets), LAYERS * len(sentence))
                    stored[text] = Features(offsets, tokens, sentence)

        self._attempt(read)
        return stored

    def put(self, features: Mapping[str, Features]) -> None:
        rows = [
            (
                text,
                *(
                    array.astype(kind).tobytes()
                    for array, kind in ((f.offsets, "<i4"), (f.tokens, "<f2"), (f.sentence, "<f2"))
                ),
            )
            for text, f in features.items()
        ]
        self._attempt(lambda database: database.executemany("INSERT OR IGNORE INTO features VALUES (?, ?, ?, ?)", rows))

    def _attempt(self, work: Callable[[sqlite3.Connection], object]) -> None:
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with closing(sqlite3.connect(self.path, timeout=20)) as database, database:
                database.execute("PRAGMA page_size = 8192")
                database.execute("PRAGMA journal_mode = WAL")
                database.execute("PRAGMA synchronous = NORMAL")
                database.execute(
                    "CREATE TABLE IF NOT EXISTS features (text TEXT PRIMARY KEY, offsets, tokens, sentence)"
                )
                work(database)
        except (sqlite3.OperationalError, OSError):
            pass
        except (sqlite3.DatabaseError, ValueError, TypeError):
            for suffix in ("", "-wal", "-shm"):
                with suppress(OSError):
                    Path(f"{self.path}{suffix}").unlink()
