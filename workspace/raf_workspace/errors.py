"""Errors of the workspace. After any of them, the workspace is as it was."""

from raf_core.errors import RafError
from raf_core.wording import quoted


class WorkspaceError(RafError):
    """The workspace cannot be opened, read or written, or cannot do what was asked."""


class NotFound(WorkspaceError):
    """An example, scenario, label, change, run or job is not in the workspace."""


class Conflict(WorkspaceError):
    """An edit clashes with what the workspace holds."""


class StaleEdit(Conflict):
    """An edit was made on a copy that has changed since it was read."""


class HeldOut(Conflict):
    """A train example would have the text of example ``id``, which is held out in ``split``."""

    def __init__(self, text: str, id: str, split: str) -> None:
        self.text, self.id, self.split = text, id, split
        super().__init__(
            f"{quoted(text)} is held out in {split}, as example {id}, so nothing was saved: training on it would "
            f"flatter the {split} score. Edit that example, or move it to train."
        )


class Damaged(WorkspaceError):
    """The database file is not what SQLite wrote."""
