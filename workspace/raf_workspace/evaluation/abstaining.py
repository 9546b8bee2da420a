"""What each threshold would cost and catch: good requests declined, against others let through."""

from __future__ import annotations

import random
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from raf_core.data.examples import check_text
from raf_core.data.frames import same_frame
from raf_core.errors import FrameError
from raf_core.inference.engine import predict
from raf_core.progress import OnProgress, Progress
from raf_workspace.data.examples import ExampleFilter, example_ids, get_examples
from raf_workspace.errors import WorkspaceError
from raf_workspace.jobs.queue import Job, list_jobs, submit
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
    """``right`` says whether the best frame matches the annotation, and is None for a request to decline."""

    text: str
    familiarity: float
    right: bool | None


@dataclass(frozen=True)
class Outcome:
    """At one threshold: the shares of good and of other requests declined, and the EM of the good ones answered."""

    good_declined: float | None
    others_declined: float | None
    exact_match: float | None


@dataclass(frozen=True)
class TradeOff:
    """``good`` samples the run's eval rows; ``others`` holds the off-topic list and domains that it does not cover."""

    good: tuple[Probe, ...]
    others: tuple[Probe, ...]

    @classmethod
    def of(cls, job: Job) -> TradeOff:
        return cls(*(tuple(Probe(*row) for row in job.result[kind]) for kind in ("good", "others")))

    def at(self, threshold: float) -> Outcome:
        return Outcome(
            _share([probe.familiarity < threshold for probe in self.good]),
            _share([probe.familiarity < threshold for probe in self.others]),
            _share([bool(probe.right) for probe in self.good if probe.familiarity >= threshold]),
        )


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


def trade_off_job(store: Store, run: Run) -> Job:
    """The job that measures this run on today's data, queued now if there has been none."""
    params = {"run": run.id, "off_topic": off_topic(store), "strict": parser_settings(store).strict}
    today = (job for job in list_jobs(store, "abstaining") if job.revision == store.revision())
    return next((job for job in today if job.params == params), None) or submit(store, "abstaining", params)


def run_job(store: Store, job: Job, on_progress: OnProgress) -> dict[str, Any]:
    on_progress(Progress("Loading the run"))
    run = get_run(store, job.params["run"])
    engine, own, other = todays_engine(store, run), [], []
    for domain in status(store).domains:
        if run.options.domains is None or domain in run.options.domains:
            own += example_ids(store, ExampleFilter(split="eval", domain=domain, labelled=True))
        else:
            other += example_ids(store, ExampleFilter(domain=domain, labelled=True))
    good, others = (get_examples(store, random.Random(0).sample(ids, min(len(ids), _SAMPLE))) for ids in (own, other))
    texts = [*(row.text for row in good), *job.params["off_topic"], *(row.text for row in others)]
    predictions = predict(engine, texts, strict=job.params["strict"], on_progress=on_progress)
    rights = [same_frame(row.text, row.gold, each.frame) for row, each in zip(good, predictions, strict=False)]
    rows = [
        [each.text, 1.0 if each.familiarity is None else each.familiarity, rights[at] if at < len(good) else None]
        for at, each in enumerate(predictions)
    ]
    return {"good": rows[: len(good)], "others": rows[len(good) :]}


def _share(flags: Sequence[bool]) -> float | None:
    return sum(flags) / len(flags) if flags else None
