"""How long work reports on itself, and how it is stopped."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Progress:
    """``done`` of ``total`` steps of a stage; ``total`` is 0 where it is not known.

    ``metrics`` is empty except when there is a new point for the curves: ``epoch`` and ``loss``, and
    ``eval_exact_match`` and ``eval_scenario_match`` where eval rows were scored.
    """

    stage: str
    done: int = 0
    total: int = 0
    metrics: Mapping[str, float] = field(default_factory=dict)


OnProgress = Callable[[Progress], None]
"""Called often, from the working thread. It cancels the work by raising ``Cancelled``."""


def ignore_progress(progress: Progress) -> None:
    """The callback for callers that do not watch."""
