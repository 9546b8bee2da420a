"""The teacher's second opinions on annotated rows. They are kept beside the caches, since it can be asked again."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from raf_core.data.frames import Frame
from raf_workspace.storage.derived import read_derived, write_derived
from raf_workspace.storage.store import Store

_FILE = "opinions.npz"


class Opinion(NamedTuple):
    """``frame`` is None where the model found that no intent fits."""

    model: str
    frame: Frame | None


def read_opinions(store: Store) -> dict[str, Opinion]:
    """By ``Example.asked``."""
    record, _ = read_derived(store.derived / _FILE) or ({}, None)
    return {asked: Opinion(model, frame and Frame.from_dict(frame)) for asked, (model, frame) in record.items()}


def add_opinions(store: Store, opinions: Mapping[str, Opinion]) -> None:
    every = {**read_opinions(store), **opinions}
    write_derived(
        store.derived / _FILE, {key: [it.model, it.frame and it.frame.to_dict()] for key, it in every.items()}
    )
