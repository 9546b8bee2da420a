"""What is waiting in the inbox now, and in which order."""

from __future__ import annotations

import json
from dataclasses import dataclass

import numpy as np
from sqlalchemy import select

from raf_core.data.descriptions import automatic_description
from raf_core.data.examples import Example
from raf_core.data.notation import read_scenario
from raf_core.inbox.groups import SMALLEST_GROUP
from raf_core.inbox.likeness import Space, likeness_to
from raf_workspace.data.examples import ExampleFilter, find_examples
from raf_workspace.data.labels import list_labels
from raf_workspace.data.scenarios import find_scenarios
from raf_workspace.inbox.agreement import agreements, with_proposals
from raf_workspace.inbox.drafts import drafting_parser
from raf_workspace.inbox.job import Parsed, read_parsed
from raf_workspace.jobs.queue import Job, latest_job, submit
from raf_workspace.live.parser import live_inputs, live_stamp
from raf_workspace.predictions.table import read_confidences
from raf_workspace.storage.derived import digest
from raf_workspace.storage.rows import fold
from raf_workspace.storage.store import Store, current_revision
from raf_workspace.storage.tables import UNLABELLED, examples

ROUND = 25
"""The inbox is ordered anew after so many changes: at each one, it would shuffle under its reader."""
_SEEDS = 30


@dataclass(frozen=True)
class Offer:
    """A scenario that the bank may lack, with the waiting utterances that call for it."""

    key: str
    scenario: str
    ids: tuple[str, ...]
    is_new_intent: bool


@dataclass(frozen=True, eq=False)
class Inbox:
    """``texts`` has every waiting utterance by id: in teaching order, and then those that no job has parsed.

    ``ordered`` has the ids of those that the last job saw, and that job has not seen ``edits_since`` changes.
    ``confidences`` has that of each stored draft, by id. ``agreed`` says whether the teacher's frame is the
    parser's, and the utterances on which they differ come before all others.
    """

    texts: dict[str, str]
    ordered: frozenset[str]
    confidences: dict[str, float]
    parsed: Parsed | None
    edits_since: int
    agreed: dict[str, bool]

    @property
    def is_current(self) -> bool:
        return not (self.unparsed or self.edits_since)

    @property
    def unparsed(self) -> int:
        return len(self.texts) - len(self.ordered)

    def arranged(self, ids: list[str], search: str, order: str | None) -> list[str]:
        """Those that hold ``search``: in their own order, or with the ``sure`` or the ``newest`` first."""
        piece = fold(search)
        ids = [id for id in ids if piece in fold(self.texts[id])] if piece else ids
        if order == "sure":
            return sorted(ids, key=lambda id: -self.confidences.get(id, -1))
        return sorted(ids, key=int, reverse=True) if order == "newest" else ids

    @property
    def groups(self) -> list[Offer]:
        """Every group of the last job, down to those with one utterance left."""
        if self.parsed is None:
            return []
        ids = list(self.parsed.texts)
        return [
            Offer(digest(group.scenario), group.scenario, left, group.is_new_intent)
            for group in self.parsed.groups
            if (left := tuple(ids[row] for row in group.members if ids[row] in self.ordered))
        ]


def open_inbox(store: Store) -> Inbox:
    """The inbox as it stands. This loads no model."""
    columns = examples.c.id, examples.c.text, examples.c.meta
    with store.read() as db:
        rows = db.execute(select(*columns).where(examples.c.shape_id == UNLABELLED).order_by(examples.c.id)).all()
        texts, revision = {str(id): text for id, text, _ in rows}, current_revision(db)
    asked = {str(id): Example(text, meta=json.loads(meta)).asked if meta else text for id, text, meta in rows}
    stored = read_confidences(store, live_inputs(store).version, list(asked.values()))
    confidences, parsed = {id: stored[key] for id, key in asked.items() if key in stored}, read_parsed(store)
    agreed = agreements(store, with_proposals(store))
    first = {id: texts[id] for id, agrees in agreed.items() if not agrees and id in texts}
    if parsed is None or parsed.encoder != live_stamp(store).encoder or parsed.revision > revision:
        return Inbox(first | texts, frozenset(), confidences, None, 0, agreed)
    ordered = {id: text for id, text in parsed.texts.items() if texts.get(id) == text}
    return Inbox(first | ordered | texts, frozenset(ordered), confidences, parsed, revision - parsed.revision, agreed)


def keep_parsed(store: Store, inbox: Inbox, *, again: bool = False, reorder: bool = True) -> Job | None:
    """Start parsing if anything is unparsed, if a ``ROUND`` of edits calls for a new order, or ``again``.

    Returns the job that the user should know of, if any. One that failed or was cancelled is not started again for
    the same utterances unless ``again`` says so.
    """
    if not inbox.texts or store.read_only:
        return None
    latest, newest = latest_job(store, "inbox"), max(map(int, inbox.texts))
    if latest and (latest.active or (latest.params["newest"] >= newest and latest.state != "done" and not again)):
        return latest
    is_due = inbox.unparsed or again or (reorder and inbox.edits_since >= ROUND)
    return submit(store, "inbox", {"newest": newest}) if is_due else None


def offers(store: Store, inbox: Inbox) -> list[Offer]:
    """The groups that are still worth a new scenario, largest first."""
    groups = [group for group in inbox.groups if len(group.ids) >= SMALLEST_GROUP]
    known = {info.scenario for info in find_scenarios(store, limit=None).items if info.in_bank} if groups else set()
    return sorted((group for group in groups if group.scenario not in known), key=lambda group: -len(group.ids))


def scenario_seeds(store: Store, scenario: str) -> list[str]:
    """Utterances that stand for a scenario: its train examples or, without any, its labels in words."""
    if trained := find_examples(store, ExampleFilter(split="train", scenario=scenario), limit=_SEEDS).items:
        return [example.text for example in trained]
    known, words = {info.label: info for info in list_labels(store)}, []
    for node in read_scenario(scenario).walk():
        info = known.get(node.label)
        words += [*info.values[:1], info.description or info.automatic] if info else [automatic_description(node.label)]
    return [" ".join(words)]


def likeness(store: Store, inbox: Inbox, seeds: list[str]) -> dict[str, float]:
    """How like the seeds each waiting utterance is, likest first. Until all are parsed, only their wording counts."""
    if not inbox.texts:
        return {}
    if inbox.parsed and not inbox.unparsed and (parser := drafting_parser(store)):
        places = {id: at for at, id in enumerate(inbox.parsed.texts)}
        space, points = inbox.parsed.space, inbox.parsed.points[[places[id] for id in inbox.texts]]
        vectors = parser.sentence_vectors(seeds)
    else:
        texts, vectors = list(inbox.texts.values()), np.zeros((len(seeds), 1))
        space = Space.fit(texts, np.zeros((len(texts), 1)))
        points = space.place(texts, np.zeros((len(texts), 1)))
    scores = likeness_to(space.place(seeds, vectors), points).tolist()
    return dict(sorted(zip(inbox.texts, scores, strict=True), key=lambda pair: -pair[1]))
