"""Putting utterances in the inbox and taking them out. Each call is one change that can be undone."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from sqlalchemy import select

from raf_core.data.examples import DEFAULT_DOMAIN, Example, check_text
from raf_core.data.frames import Frame
from raf_core.data.proposals import labelled_by, proposed
from raf_core.errors import FrameError
from raf_core.formats.tables.lists import is_structured, utterance_on
from raf_core.progress import OnProgress, ignore_progress
from raf_core.wording import plural, quoted
from raf_workspace.data.drafts import Edited
from raf_workspace.data.edits import delete_examples, editing
from raf_workspace.data.examples import StoredExample
from raf_workspace.data.scenarios import find_scenarios
from raf_workspace.storage.ledger import Change
from raf_workspace.storage.rows import chunks, fold
from raf_workspace.storage.store import Store
from raf_workspace.storage.tables import UNLABELLED, examples


@dataclass(frozen=True)
class Delivery:
    """How many distinct utterances were added, were ``waiting`` already, or are ``annotated`` examples already."""

    added: int
    waiting: int
    annotated: int
    change: Change | None

    def to_dict(self) -> dict[str, Any]:
        left_out = {"already waiting": self.waiting, "already annotated": self.annotated}
        return {"change": self.change and self.change.id, "left_out": left_out}


def count_lines(pasted: str) -> Counter[str]:
    """How often each utterance occurs in text that has one a line, or in lines of the service's log.

    Raises ``FrameError`` for a line that is neither.
    """
    counts: Counter[str] = Counter()
    plain = []
    for number, line in enumerate(pasted.replace("\r\n", "\n").split("\n"), 1):
        try:
            text = utterance_on(line)
            counts.update([check_text(text)] if text.strip() else [])
        except FrameError as error:
            raise FrameError(f"Line {number}: {error}") from None
        plain.append(line if text == line else "logged")
    if is_structured(plain):
        raise FrameError("This is JSON, YAML or the like, not an utterance a line. Upload it as a file instead.")
    return counts


def add_utterances(
    store: Store,
    counts: Mapping[str, int],
    domain: str = DEFAULT_DOMAIN,
    *,
    on_progress: OnProgress = ignore_progress,
) -> Delivery:
    """Add utterances, each with how often it was said, but none that the workspace has in any case or spacing.

    An utterance that is a test row would otherwise come back as a train row.
    """
    fresh: dict[str, Example] = {}
    for text, count in counts.items():
        first = fresh.get(fold(text), Example(text, domain=domain, count=0))
        fresh[fold(text)] = replace(first, count=first.count + count)
    with editing(store, "", on_progress) as edit:
        query = select(examples.c.folded, examples.c.shape_id)
        known = [row for keys in chunks(fresh) for row in edit.db.execute(query.where(examples.c.folded.in_(keys)))]
        present, annotated = {row.folded for row in known}, {row.folded for row in known if row.shape_id != UNLABELLED}
        added = edit.add(example for key, example in fresh.items() if key not in present)
        edit.summary = f"Add {plural(len(added), 'utterance')} to the inbox"
    return Delivery(len(added), len(present - annotated), len(annotated), edit.change)


def accept(store: Store, annotated: Sequence[tuple[StoredExample, Edited]]) -> Change | None:
    """Give waiting utterances, as they were shown, their frames. Raises ``StaleEdit`` if one has another by now.

    One that came with no domain joins the domain of its intent, where that has just one.
    """
    framed = [replace(row, text=edited.text, frame=edited.frame) for row, edited in annotated]
    for at, (row, edited) in enumerate(annotated):
        if edited.origin == "model" and (proposal := proposed(row)):
            framed[at] = labelled_by(framed[at], proposal.model)
    homes = {label: intent_domain(store, label) for label in {example.gold.label for example in framed}}
    # An update takes one confidence, and rounding keeps thousands of drafts to a hundred updates.
    alike: defaultdict[tuple[str, float | None], list[StoredExample]] = defaultdict(list)
    for example, (_, edited) in zip(framed, annotated, strict=True):
        domain = homes[example.gold.label] if example.domain == DEFAULT_DOMAIN else example.domain
        alike[edited.origin, edited.confidence and round(edited.confidence, 2)].append(replace(example, domain=domain))
    with editing(store, f"Accept {_named(framed)} from the inbox") as edit:
        for (origin, confidence), group in alike.items():
            edit.update(group, origin, confidence)
    return edit.change


def discard(store: Store, unwanted: Sequence[StoredExample]) -> Change | None:
    """Delete waiting utterances. Raises ``StaleEdit`` if one has changed since it was read."""
    return delete_examples(store, unwanted, f"Discard {_named(unwanted)} from the inbox")


def likely_domain(store: Store, frame: Frame, members: Sequence[Example]) -> str:
    """Where a scenario for these utterances belongs: with them if they have a domain, else with its intent."""
    given = Counter(example.domain for example in members if example.domain != DEFAULT_DOMAIN)
    return given.most_common(1)[0][0] if given else intent_domain(store, frame.label)


def intent_domain(store: Store, intent: str) -> str:
    """The domain of an intent's scenarios, if they have just one."""
    users = find_scenarios(store, label=intent, limit=None).items
    root = Frame(intent).scenario.removesuffix("]")
    domains = {domain for info in users if info.scenario.startswith(root) for domain in info.domains}
    return domains.pop() if len(domains) == 1 else DEFAULT_DOMAIN


def _named(utterances: Sequence[Example]) -> str:
    return quoted(utterances[0].text) if len(utterances) == 1 else plural(len(utterances), "utterance")
