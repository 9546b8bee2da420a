"""Examples whose frame is probably wrong.

No weights are set by hand. The check damages the user's own frames and fits a classifier to tell damaged frames
from given ones. A given frame that it takes for damaged is a suspect.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from random import Random

import numpy as np

from raf_core.audit.calibration import fit_detector
from raf_core.audit.differences import Difference, apply_differences, compare_frames
from raf_core.audit.findings import Edit, Finding, Fix, finding_key, severity
from raf_core.audit.noise import Noise
from raf_core.audit.rows import Row
from raf_core.audit.signals import Judge, Usage
from raf_core.data.frames import Frame, same_frame
from raf_core.data.notation import write_frame
from raf_core.progress import OnProgress, Progress
from raf_core.wording import listed, plural

KIND = "annotation_error"
THRESHOLD = 0.07
"""Rows less likely than this to be wrong are not listed."""

_DAMAGED = 8_000
_MOST_PER_ROW = 8
_CANDIDATES = 4
_STAGE = "Looking for wrong annotations"


def find(
    rows: Sequence[Row], explained: Callable[[Row, Sequence[Difference], float], bool], on_progress: OnProgress
) -> Iterator[Finding]:
    """``explained`` says that another finding already covers these differences of a row with this chance."""
    usage = Usage(rows)
    given, damaged, sources = measure(rows, usage, on_progress)
    if not len(damaged):
        return  # One intent and no slots: there is no other frame that a row could have.
    chances, detector = fit_detector(given, damaged, sources)
    suspects = np.flatnonzero(chances >= THRESHOLD).tolist()
    for done, index in enumerate(suspects):
        on_progress(Progress("Choosing suggestions", done, len(suspects)))
        row, judge = rows[index], Judge(rows[index], usage)
        repairs = _repairs(row)
        if not repairs:
            continue
        doubts = detector(np.array([judge.signals(frame) for frame, _ in repairs]))
        frame = repairs[int(np.argmax([weight for _, weight in repairs] * (1 - doubts)))][0]
        differences = compare_frames(row.example.text, row.example.gold, frame)
        if not explained(row, differences, chances[index]):
            yield _finding(row, float(chances[index]), frame, differences, judge)


def measure(rows: Sequence[Row], usage: Usage, on_progress: OnProgress) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The signals of every given frame, those of some damaged frames, and the row that each of these came from."""
    noise = Noise(rows)
    draws = list(range(len(rows))) * min(_MOST_PER_ROW, -(-_DAMAGED // len(rows)))
    copies: Mapping[int, int] = Counter(Random(0).sample(draws, min(len(draws), _DAMAGED)))
    given, damaged, sources = [], [], []
    for index, row in enumerate(rows):
        if index % 100 == 0:
            on_progress(Progress(_STAGE, index, len(rows)))
        judge = Judge(row, usage)
        given.append(np.array(judge.signals(row.example.gold), np.float32))
        for frame in filter(None, [noise.damage(row) for _ in range(copies[index])]):
            damaged.append(np.array(judge.signals(frame), np.float32))
            sources.append(index)
    return np.array(given), np.array(damaged), np.array(sources)


def _repairs(row: Row) -> list[tuple[Frame, float]]:
    """The model's other readings, and the given frame with each single thing that they change, with weights."""
    text, given = row.example.text, row.example.gold
    repairs: list[tuple[Frame, float]] = []

    def offer(frame: Frame, weight: float) -> None:
        for index, (known, earlier) in enumerate(repairs):
            if same_frame(text, frame, known):
                repairs[index] = known, earlier + weight
                return
        repairs.append((frame, weight))

    for candidate in row.prediction.candidates[:_CANDIDATES]:
        if not (differences := compare_frames(text, given, candidate.frame)):
            continue
        # Editing the given frame keeps its inner spans, values and metadata, which a prediction lacks.
        edited = apply_differences(text, given, differences)
        whole = edited if edited and same_frame(text, edited, candidate.frame) else candidate.frame
        offer(whole, candidate.probability * 0.3 ** (len(differences) - 1))
        for difference in differences if len(differences) > 1 else ():
            if partial := apply_differences(text, given, [difference]):
                offer(partial, candidate.probability * 0.3 ** (len(differences) - 1))
    return repairs


def _finding(row: Row, chance: float, frame: Frame, differences: Sequence[Difference], judge: Judge) -> Finding:
    example, first = row.example, differences[0]
    reason = listed([difference.description for difference in differences[:3]])
    if len(differences) == 1 and first.suggested and first.suggested.is_leaf and (uses := judge.uses(first.suggested)):
        reason += f", as in {plural(uses, 'other row')}"
    given = write_frame(example.gold, example.text)
    return Finding(
        KIND,
        finding_key(KIND, example.text, given, example.split, example.domain),
        severity(chance),
        f"{reason[0].upper()}{reason[1:]}.",
        f"Change the frame to {write_frame(frame, example.text)}.",
        (example,),
        (Fix("Accept the suggested frame", (Edit(example, frame),)),),
        scenario=example.gold.scenario,
    )
