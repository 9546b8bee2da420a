"""A workspace: examples, scenarios and descriptions with their history, and the runs trained on them."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from raf_workspace.workspace import Workspace
else:

    def __getattr__(name: str) -> type:
        """``Workspace`` imports most of the package, which a command or a worker that needs one module should not."""
        if name != "Workspace":
            raise AttributeError(name)
        from raf_workspace.workspace import Workspace

        return Workspace


__all__ = ["Workspace"]
