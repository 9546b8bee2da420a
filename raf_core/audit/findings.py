"""What an audit reports: findings with their fixes, and how each check fared."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from raf_core.data.examples import Example
from raf_core.data.frames import Frame
from raf_core.data.words import Span

KINDS = {
    "annotation_error": "Wrong annotation",
    "slot_ambiguity": "Ambiguous slot",
    "underfit_scenario": "Underfit scenario",
    "conflicting_frames": "One text, several frames",
    "phrasing_overlap": "Overlapping phrasings",
    "phrasing_conflict": "Example against phrasing",
    "split_leak": "Held-out rows also in train",
    "label_typo": "Near-identical labels",
    "rare_label": "Label used once",
    "empty_scenario": "Scenario with no example",
}
"""Each kind of finding with its title. A check is named after the kind that it finds."""


@dataclass(frozen=True)
class Edit:
    """Give an example, as the audit saw it, another frame; or delete it, if ``frame`` is None."""

    example: Example
    frame: Frame | None


@dataclass(frozen=True)
class Fix:
    """One way to settle a finding. ``rename`` is the (old, new) label where that is all the edits do."""

    title: str
    edits: tuple[Edit, ...]
    rename: tuple[str, str] | None = None


@dataclass(frozen=True)
class Side:
    """Those of a finding's examples that share a reading, or a predicted scenario.

    For a reading, ``spans`` has the words in doubt of each example.
    """

    title: str
    examples: tuple[Example, ...]
    spans: tuple[Span, ...] = ()


class Dot(NamedTuple):
    """An example in a finding's picture, at a place from 0 to 1.

    ``group`` is a label, a scenario or a side's title, with any remark on a second line. ``span`` has the words that
    put it in that group. ``role`` is ``suspect``; or beside an underfit scenario ``train``, ``missed``, ``found`` or
    ``rival``; or empty. ``to`` is the id of an example of the scenario that the parser took this one for.
    """

    id: str
    x: float
    y: float
    group: str
    role: str = ""
    span: Span | None = None
    to: str | None = None


@dataclass(frozen=True)
class Phrased:
    """An utterance with the frame that a template gives it."""

    text: str
    frame: Frame
    template: str


@dataclass(frozen=True)
class Finding:
    """Something the audit suspects. ``reason`` and ``suggestion`` are plain sentences that quote users' text.

    ``key`` names the suspicion, not the evidence, so it is the same in the next audit. ``score`` runs from 0 to 1.
    ``fixes`` holds the suggested one first, and is empty where only a person can help. ``scenario`` is the one
    whose map shows the problem best. ``guess`` is the parser's other frame for a first example that looks wrong,
    whether or not it is likely enough to be a fix. ``phrasings`` has the reading that examples contradict, or the
    overlapping readings in consecutive pairs. ``audited`` is the audit's own score, where verdicts have changed it.
    """

    kind: str
    key: str
    score: float
    reason: str
    suggestion: str
    examples: tuple[Example, ...] = ()
    fixes: tuple[Fix, ...] = ()
    sides: tuple[Side, ...] = ()
    scenario: str | None = None
    guess: Frame | None = None
    phrasings: tuple[Phrased, ...] = ()
    picture: tuple[Dot, ...] = field(default=(), compare=False)
    audited: float | None = field(default=None, compare=False)

    @property
    def suggested_frame(self) -> Frame | None:
        """The frame that the first fix gives, for a finding about one example."""
        return self.fixes[0].edits[0].frame if len(self.examples) == 1 and self.fixes else None

    def to_dict(self) -> dict[str, Any]:
        """The JSON form, in which sides and edits point into ``examples`` by position. It leaves out the picture."""
        place = {(example.id, example): index for index, example in enumerate(self.examples)}

        def edit(edit: Edit) -> dict[str, Any]:
            return {"example": place[edit.example.id, edit.example], "frame": edit.frame and edit.frame.to_dict()}

        return {
            "kind": self.kind,
            "key": self.key,
            "score": self.score,
            "reason": self.reason,
            "suggestion": self.suggestion,
            "scenario": self.scenario,
            "guess": self.guess and self.guess.to_dict(),
            "examples": [row.to_dict() | ({"meta": dict(row.meta)} if row.meta else {}) for row in self.examples],
            "phrasings": [
                {"text": each.text, "frame": each.frame.to_dict(), "template": each.template} for each in self.phrasings
            ],
            "sides": [
                {"title": side.title, "examples": [place[example.id, example] for example in side.examples]}
                | {"spans": list(map(list, side.spans))}
                for side in self.sides
            ],
            "fixes": [
                {"title": fix.title, "edits": list(map(edit, fix.edits)), "rename": fix.rename and list(fix.rename)}
                for fix in self.fixes
            ],
        }

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Finding:
        examples = tuple(_read_example(row) for row in data["examples"])

        def edit(edit: Mapping[str, Any]) -> Edit:
            return Edit(examples[edit["example"]], edit["frame"] and Frame.from_dict(edit["frame"]))

        fixes = tuple(
            Fix(fix["title"], tuple(map(edit, fix["edits"])), fix["rename"] and tuple(fix["rename"]))
            for fix in data["fixes"]
        )
        sides = tuple(
            Side(it["title"], tuple(examples[at] for at in it["examples"]), tuple(map(tuple, it.get("spans", ()))))
            for it in data["sides"]
        )
        picture = tuple(Dot(*dot)._replace(span=dot[5] and tuple(dot[5])) for dot in data.get("picture", ()))
        kind, key, score, reason, suggestion = (data[name] for name in ("kind", "key", "score", "reason", "suggestion"))
        guess = Frame.from_dict(data["guess"]) if data.get("guess") else None
        readings = data.get("phrasings", ())
        phrasings = tuple(Phrased(each["text"], Frame.from_dict(each["frame"]), each["template"]) for each in readings)
        return cls(
            kind, key, score, reason, suggestion, examples, fixes, sides, data["scenario"], guess, phrasings, picture
        )


@dataclass(frozen=True)
class CheckResult:
    """How a check fared. Only ``ran`` with no findings means clean; any other status has a ``note`` that says why."""

    kind: str
    status: Literal["ran", "partial", "skipped", "failed"]
    findings: int = 0
    note: str = ""


@dataclass(frozen=True)
class Report:
    """Findings, worst first, and a result for every check.

    ``unlisted`` is how many wrong annotations are expected among the rows that have no finding.
    """

    findings: tuple[Finding, ...]
    checks: tuple[CheckResult, ...]
    unlisted: float = 0.0

    @property
    def is_complete(self) -> bool:
        """Whether every check looked at every row."""
        return all(check.status == "ran" for check in self.checks)


def finding_key(kind: str, *subject: str) -> str:
    """A key made of what a finding is about. Workspaces store these with decisions: changing one forgets them."""
    return f"{kind}:{hashlib.blake2b(json.dumps(subject).encode(), digest_size=10).hexdigest()}"


def severity(rows: float) -> float:
    """The score of a finding that is expected to put this many rows right: 0.9 for one, and nearer 1 for more."""
    return round(0.9 * rows if rows <= 1 else 1 - 0.1 / rows, 6)


def chance_of(finding: Finding) -> float:
    """The chance that a suspected row is wrong, from its score."""
    return min(finding.score / severity(1), 0.99)


def _read_example(row: Mapping[str, Any]) -> Example:
    frame = row["frame"] and Frame.from_dict(row["frame"])
    return Example(row["text"], frame, row["split"], row["domain"], row["count"], row.get("meta"), row["id"])
