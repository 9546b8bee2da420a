"""A workspace: examples, scenarios and descriptions with their history, and the runs trained on them."""

from raf_workspace.workspace import Workspace

__all__ = ["Workspace"]
