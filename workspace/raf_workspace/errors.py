"""Errors of the workspace. After any of them, the workspace is as it was."""

from raf_core.errors import RafError


class WorkspaceError(RafError):
    """The workspace cannot be opened, read or written, or cannot do what was asked."""


class NotFound(WorkspaceError):
    """An example, scenario, label, change, run or job is not in the workspace."""


class Conflict(WorkspaceError):
    """An edit clashes with what the workspace holds."""


class StaleEdit(Conflict):
    """An edit was made on a copy that has changed since it was read."""


class Damaged(WorkspaceError):
    """The database file is not what SQLite wrote."""
