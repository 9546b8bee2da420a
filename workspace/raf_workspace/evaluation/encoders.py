"""What the larger encoder gains and costs, on the workspace's own rows."""

from __future__ import annotations

import time
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from statistics import median
from typing import Any

from raf_core.data.examples import Example, unlabelled
from raf_core.data.frames import same_frame
from raf_core.encoder.choice import SIZES, encoder_for
from raf_core.model.ridge.instances import rank
from raf_core.parser import Parser
from raf_core.progress import OnProgress, ignore_progress
from raf_core.wording import plural
from raf_workspace.data.examples import ExampleFilter, list_examples
from raf_workspace.data.locales import current_locale
from raf_workspace.errors import WorkspaceError
from raf_workspace.jobs.queue import Job, submit
from raf_workspace.jobs.running import run_here
from raf_workspace.live.parser import TRAIN, fit_parser, live_inputs
from raf_workspace.storage.store import Store

KIND = "encoders"
_FEWEST, _SCORED, _TIMED = 10, 500, 30


@dataclass(frozen=True)
class Trial:
    """One size of encoder under the ridge alone. ``milliseconds`` is the median time of one parse on this machine."""

    size: str
    encoder: str
    exact_match: float
    milliseconds: float


@dataclass(frozen=True)
class EncoderComparison:
    """Of ``n`` held-out rows, the larger encoder ``mended`` some and ``broke`` others."""

    fast: Trial
    accurate: Trial
    n: int
    mended: int
    broke: int

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> EncoderComparison:
        return cls(Trial(**data["fast"]), Trial(**data["accurate"]), data["n"], data["mended"], data["broke"])

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    @property
    def sentence(self) -> str:
        gain, times = 100 * (self.mended - self.broke) / self.n, self.accurate.milliseconds / self.fast.milliseconds
        # A sign test: changes that were mere chance would differ by two standard deviations one time in twenty.
        doubt = "" if (self.mended - self.broke) ** 2 > 4 * (self.mended + self.broke) else ", which may be chance"
        return (
            f"On {plural(self.n, 'held-out row')}, the larger encoder {'gains' if gain >= 0 else 'loses'} "
            f"{abs(gain):.1f} points{doubt}: it mends {self.mended:,} and breaks {self.broke:,}. "
            f"A parse takes {times:.1f} times as long."
        )


def queue_comparison(store: Store) -> Job:
    return submit(store, KIND)


def compare_encoders(store: Store, on_progress: OnProgress = ignore_progress) -> EncoderComparison:
    """Fit the live parser over both sizes, in this process. It may first have to download them."""
    return EncoderComparison.from_dict(run_here(store, KIND, {}, on_progress).result)


def run_job(store: Store, job: Job, on_progress: OnProgress) -> dict[str, Any]:
    """Eval rows are scored first. Train rows, each left out in turn, make up the number."""
    inputs, train = live_inputs(store), list_examples(store, TRAIN)
    splits = list_examples(store, ExampleFilter(split="eval", labelled=True)), train
    rows = [row for split in splits for row in sorted(split, key=lambda row: rank(KIND, row.text))][:_SCORED]
    if len(rows) < _FEWEST or inputs.is_empty:
        raise WorkspaceError(f"Comparing encoders takes at least {_FEWEST} annotated examples. Add some more.")
    trials, outcomes = [], []
    for size in SIZES:
        stamp = inputs.stamp._replace(encoder=encoder_for(current_locale(store), size))
        parser = fit_parser(store, replace(inputs, run=None, stamp=stamp), train, on_progress=on_progress)
        predictions = parser.predict(unlabelled(rows), held_out=True, on_progress=on_progress)
        right = [same_frame(row.text, row.gold, each.frame) for row, each in zip(rows, predictions, strict=True)]
        trials.append(Trial(size, stamp.encoder, sum(right) / len(rows), _milliseconds(parser, rows[:_TIMED])))
        outcomes.append(right)
    changes = [after - before for before, after in zip(*outcomes, strict=True)]
    return EncoderComparison(trials[0], trials[1], len(rows), changes.count(1), changes.count(-1)).to_dict()


def _milliseconds(parser: Parser, rows: Sequence[Example]) -> float:
    times = []
    for row in rows:
        began = time.perf_counter()
        parser.parse(f"{row.text} ...")  # A new text, which neither an example nor the cache can answer.
        times.append(time.perf_counter() - began)
    return 1000 * median(times)
