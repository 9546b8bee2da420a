"""What each threshold would cost and catch: good requests declined, against others let through."""

from __future__ import annotations

import heapq
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from raf_core.data.examples import Example, check_text
from raf_core.data.frames import same_frame
from raf_core.errors import FrameError
from raf_core.pipeline.decide import served
from raf_workspace.data.examples import ExampleFilter, example_ids, get_examples
from raf_workspace.errors import WorkspaceError
from raf_workspace.evaluation.predictions import evaluation_context, stored_predictions
from raf_workspace.evaluation.refreshing import Wanted
from raf_workspace.storage.derived import digest
from raf_workspace.storage.settings import get_setting, set_setting
from raf_workspace.storage.store import Store

MAX_OFF_TOPIC = 500
OFF_TOPIC = (
    "xkq zzv plf",
    "asdfasdf",
    "brrrp ggg 0o0",
    "the of and but",
    "who painted the ceiling of the sistine chapel",
    "how do I get red wine out of a carpet",
    "what is the square root of 289",
    "my knee hurts when I climb stairs",
    "translate good evening into Hungarian",
    "is a tomato a fruit",
    "file my tax return",
    "why do cats purr",
    "explain the offside rule",
    "I think the printer is out of toner",
    "how many moons does Jupiter have",
    "recommend a novel about sailing",
)
"""Model-written stand-ins, until the user lists what their own assistant should decline."""

_SAMPLE = 400


@dataclass(frozen=True)
class Probe:
    """``right`` says whether the best frame matches the annotation, and is None for a request to decline.

    One that ``is_off_topic`` has only off-topic frames, or none, and is declined at any threshold.
    """

    text: str
    familiarity: float
    right: bool | None
    count: int = 1
    is_off_topic: bool = False

    def is_declined(self, threshold: float) -> bool:
        return self.is_off_topic or self.familiarity < threshold


@dataclass(frozen=True)
class Outcome:
    """At one threshold: the shares of good and of other requests declined, and the EM of the good ones answered."""

    good_declined: float | None
    others_declined: float | None
    exact_match: float | None


@dataclass(frozen=True)
class TradeOff:
    """``good`` samples the examples of ``split``: eval, or else train, each parsed as if it had been left out.

    ``others`` holds the examples of off-topic intents, and the off-topic list. Only those that have a stored
    prediction are here; ``wanted`` has them all, for ``keep_rows_current``.
    """

    good: tuple[Probe, ...]
    others: tuple[Probe, ...]
    split: str = "eval"
    wanted: Wanted = field(default_factory=Wanted)

    def at(self, threshold: float) -> Outcome:
        return Outcome(
            _share([(probe, probe.is_declined(threshold)) for probe in self.good]),
            _share([(probe, probe.is_declined(threshold)) for probe in self.others]),
            _share([(probe, bool(probe.right)) for probe in self.good if not probe.is_declined(threshold)]),
        )

    def best(self, thresholds: Sequence[float]) -> float | None:
        """The first threshold that best parts the two kinds (Youden's index); None unless there are both."""

        def parting(threshold: float) -> float:
            outcome = self.at(threshold)
            return (outcome.others_declined or 0) - (outcome.good_declined or 0)

        return max(thresholds, key=parting) if self.good and self.others else None


def off_topic(store: Store) -> list[str]:
    return list(get_setting(store, "off_topic", OFF_TOPIC))


def set_off_topic(store: Store, lines: Sequence[str]) -> None:
    """Keep the requests that should be declined. They are only ever measured, never trained on."""
    for number, line in enumerate(lines, 1):
        try:
            if line.strip():
                check_text(line)
        except FrameError as error:
            raise WorkspaceError(f"Line {number}: {error}") from None
    texts = list(dict.fromkeys(line.strip() for line in lines if line.strip()))
    if len(texts) > MAX_OFF_TOPIC:
        raise WorkspaceError(f"The list has {len(texts):,} requests. Keep {MAX_OFF_TOPIC} at most.")
    set_setting(store, "off_topic", texts)


def read_trade_off(store: Store) -> TradeOff:
    """The live parser's, from its stored predictions."""
    bank = evaluation_context(store, None).bank
    (good, unwanted), (trained, refused) = (_sample(store, split, bank.off_topic) for split in ("eval", "train"))
    split, good = ("eval", good) if good else ("train", trained)
    others = [*unwanted, *map(Example, off_topic(store)), *refused]

    def probes(rows: Sequence[Example], are_good: bool) -> Iterator[Probe]:
        for row, stored in zip(rows, stored_predictions(store, None, rows), strict=True):
            if stored:
                requests = served(stored.prediction, bank, threshold=0)
                familiarities = [
                    one.familiarity for one in requests or [stored.prediction] if one.familiarity is not None
                ]
                right = same_frame(row.text, row.frame, stored.prediction.frame) if are_good else None
                yield Probe(row.text, max(familiarities, default=1.0), right, row.count, not requests)

    return TradeOff(tuple(probes(good, True)), tuple(probes(others, False)), split, Wanted.as_shown([*good, *others]))


def _sample(store: Store, split: str, marked: Sequence[str]) -> tuple[list[Example], list[Example]]:
    """Some on-topic examples of a split, and some of the ``marked`` intents. Edits barely change the sample."""
    wanted = ExampleFilter(split=split, labelled=True)
    off = {id for intent in marked for id in example_ids(store, replace(wanted, label=intent))}
    on = [id for id in example_ids(store, wanted) if id not in off]
    good, others = (get_examples(store, heapq.nsmallest(_SAMPLE, ids, key=digest)) for ids in (on, off))
    return [*good], [row for row in others if row.gold.label in marked]


def _share(flags: Sequence[tuple[Probe, bool]]) -> float | None:
    total = sum(probe.count for probe, _ in flags)
    return sum(probe.count for probe, flag in flags if flag) / total if total else None
