"""What a sync did or would do, and the refusal of one that would delete too much."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from typing import Any

from raf_core.wording import listed, plural
from raf_workspace.errors import Conflict
from raf_workspace.storage.ledger import Change
from raf_workspace.storage.rows import content_id
from raf_workspace.sync.merging import SyncConflict
from raf_workspace.sync.records import Record, kind_of, line_of

WAYS_BACK = "To keep them, check out the right branch, or delete raf-sync.json so that the sync writes them back."
_NOUNS = {
    "text": "example",
    "label": "description",
    "slot": "slot setting",
    "off_topic": "off-topic mark",
    "intent": "signature",
    "extra": "exported item",
    "dismissed": "dismissal",
}


@dataclass(frozen=True)
class Synced:
    """The ``change`` to the workspace, which a dry run lacks, and how many rows it adds, changes and removes.

    ``files`` are those of the folder that are written or removed. ``incoming`` has the first of the records that the
    workspace gains, new or edited, and ``deleted`` all that it loses. ``held_out`` lists the texts that are kept out
    of train. A sync that ``needs_confirmation`` deletes too much to be done without ``allow_deletes``.
    """

    change: Change | None
    added: int
    changed: int
    removed: int
    files: list[str]
    conflicts: list[SyncConflict]
    incoming: list[Record]
    deleted: list[Record]
    deleted_from_folder: int
    held_out: list[str]
    needs_confirmation: bool

    @property
    def losses(self) -> str:
        """What the workspace loses, as in ``12 examples and 1 phrasing``."""
        counts = Counter(map(noun_of, self.deleted))
        return listed([plural(count, noun) for noun, count in counts.most_common()])

    @property
    def receipt(self) -> str:
        """A hash of what is deleted, by which a page confirms just what it has shown."""
        return content_id(*map(line_of, self.deleted))

    def to_dict(self) -> dict[str, Any]:
        """The JSON form that ``raf sync`` prints."""
        return asdict(replace(self, change=None)) | {"change": self.change and self.change.id}


class DeletionRefused(Conflict):
    """A sync would delete too much to be done without asking. ``preview`` says what it would do."""

    def __init__(self, preview: Synced) -> None:
        self.preview = preview
        super().__init__(
            f"Nothing was synced, because it would delete {preview.losses} that the folder no longer has. "
            f"{WAYS_BACK} To go on, sync with allow_deletes=True."
        )


def noun_of(record: Record) -> str:
    return _NOUNS.get(kind_of(record), kind_of(record))


def is_mass_deletion(deleted: Iterable[str], held: Iterable[str]) -> bool:
    """Whether more than ten lines of one kind go, and those are more than a tenth of the kind."""
    lost, sizes = (Counter(line.partition(":")[0] for line in lines) for lines in (deleted, held))
    return any(count > max(10, sizes[kind] / 10) for kind, count in lost.items())
