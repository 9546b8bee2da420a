"""Choosing a recipe for the data, by what measured best on eval splits."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from raf_core.wording import plural

_FEW_ROWS, _MANY_ROWS, _MANY_INTENT_ROWS, _ROWS_TO_TUNE = 100, 1_500, 2_400, 4_000
_FEWEST_UNLABELLED = 200


@dataclass(frozen=True)
class Choice:
    recipe: str
    reason: str


def choose_recipe(
    train_rows: int, *, has_slots: bool, unlabelled: int = 0, has_gpu: Callable[[], bool] = bool
) -> Choice:
    """Finding a GPU takes seconds, so ``has_gpu`` is asked only where the answer matters."""
    rows = plural(train_rows, "train example")
    if has_slots and 0 < train_rows <= _MANY_ROWS and unlabelled >= _FEWEST_UNLABELLED:
        inbox = plural(unlabelled, "unlabelled utterance")
        return Choice("blend", f"With {rows}, a head can also learn from the ridge's surest parses of {inbox}.")
    if train_rows < _FEW_ROWS:
        return Choice("live", f"With {rows}, the ridge alone is the most accurate.")
    if not has_slots and train_rows <= _MANY_INTENT_ROWS:
        return Choice("live", "With intents and no slots, the ridge alone is the most accurate.")
    if train_rows <= _MANY_ROWS:
        return Choice("blend", f"With {rows}, a trained head and the ridge together beat either.")
    if has_slots and train_rows >= _ROWS_TO_TUNE and has_gpu():
        return Choice("tuned", f"With {rows} and a GPU, tuning the encoder pays. It is undone if eval rows disagree.")
    return Choice("quick", f"With {rows}, a trained head has outgrown the ridge.")
