"""What each threshold would cost and catch: good requests declined, against others let through."""

from __future__ import annotations

import random
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from raf_core.data.examples import Example, check_text
from raf_core.data.frames import same_frame
from raf_core.errors import FrameError
from raf_core.pipeline.scorer import predict
from raf_core.progress import OnProgress, Progress
from raf_workspace.data.examples import ExampleFilter, example_ids, get_examples
from raf_workspace.data.phrasings import off_topic_intents
from raf_workspace.errors import WorkspaceError
from raf_workspace.jobs.queue import Job, find_job, submit
from raf_workspace.live.parser import live_engine, live_stamp
from raf_workspace.runs.parsing import todays_engine
from raf_workspace.runs.records import Run, get_run
from raf_workspace.status import status
from raf_workspace.storage.settings import get_setting, parser_settings, set_setting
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

    One whose best frame ``is_off_topic`` is declined at any threshold.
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

    ``others`` holds the examples of off-topic intents, the off-topic list, and domains that a run does not cover.
    """

    good: tuple[Probe, ...]
    others: tuple[Probe, ...]
    split: str = "eval"

    @classmethod
    def of(cls, job: Job) -> TradeOff:
        good, others = (tuple(Probe(*row) for row in job.result[kind]) for kind in ("good", "others"))
        return cls(good, others, job.result["split"])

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


def trade_off_params(store: Store, run: Run | None) -> dict[str, Any]:
    """All that a measurement depends on. None is the live parser."""
    strict, stamp = parser_settings(store).strict, live_stamp(store)
    return {"run": run and run.id, "off_topic": off_topic(store), "strict": strict, "stamp": stamp}


def trade_off_job(store: Store, run: Run | None) -> Job:
    """The job that measures this parser on today's data, queued now if there has been none."""
    params = trade_off_params(store, run)
    return find_job(store, "abstaining", params) or submit(store, "abstaining", params)


def run_job(store: Store, job: Job, on_progress: OnProgress) -> dict[str, Any]:
    on_progress(Progress("Loading the parser"))
    run = job.params["run"] and get_run(store, job.params["run"])
    live = None if run else live_engine(store, on_progress)
    engine, strict, marked = live or todays_engine(store, run), job.params["strict"], off_topic_intents(store)
    domains = status(store).domains
    own = [name for name in domains if not run or name in (run.options.domains or domains)]
    good, unwanted = _sample(store, "eval", own, marked)
    foreign = [row for part in _sample(store, None, [name for name in domains if name not in own], ()) for row in part]
    listed = [Example(text) for text in job.params["off_topic"]]
    rows = [*good, *unwanted, *listed, *foreign]
    predictions = predict(engine, [row.text for row in rows], strict=strict, on_progress=on_progress)
    split = "train" if live and not good else "eval"
    if live:
        trained, refused = _sample(store, "train", own, marked)
        before = [] if good else trained
        held_out = live.held_out([*before, *refused], on_progress)
        good, rows = good or before, [*before, *rows, *refused]
        predictions = [*held_out[: len(before)], *predictions, *held_out[len(before) :]]
    probes = [
        [
            row.text,
            1.0 if each.familiarity is None else float(each.familiarity),
            same_frame(row.text, row.frame, each.frame) if at < len(good) else None,
            row.count,
            each.frame is None or each.frame.label in marked,
        ]
        for at, (row, each) in enumerate(zip(rows, predictions, strict=True))
    ]
    return {"good": probes[: len(good)], "others": probes[len(good) :], "split": split}


def _sample(
    store: Store, split: str | None, domains: Sequence[str], marked: Sequence[str]
) -> tuple[list[Example], list[Example]]:
    """Some on-topic examples of the domains, and some of the ``marked`` intents."""
    wanted = [ExampleFilter(split=split, domain=domain, labelled=True) for domain in domains]
    off = {id for each in wanted for intent in marked for id in example_ids(store, replace(each, label=intent))}
    on = [id for each in wanted for id in example_ids(store, each) if id not in off]
    good, others = (
        get_examples(store, random.Random(0).sample(ids, min(len(ids), _SAMPLE))) for ids in (on, sorted(off))
    )
    return [*good], [row for row in others if row.gold.label in marked]


def _share(flags: Sequence[tuple[Probe, bool]]) -> float | None:
    total = sum(probe.count for probe, _ in flags)
    return sum(probe.count for probe, flag in flags if flag) / total if total else None
