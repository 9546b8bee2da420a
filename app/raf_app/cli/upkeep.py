"""``raf backup``, ``raf restore`` and ``raf cache``."""

from pathlib import Path
from typing import Annotated

import typer

from raf_app.cli.session import emit, open_store, session, table

commands = typer.Typer()
cache = typer.Typer(help="Measure and clear what can be made again.", no_args_is_help=True)
commands.add_typer(cache, name="cache")


@commands.command()
def backup(
    path: Annotated[
        Path | None, typer.Argument(metavar="[PATH]", help="A new file, or a folder; else the workspace's backups/.")
    ] = None,
    no_runs: Annotated[bool, typer.Option("--no-runs", help="Leave out the runs' weights.")] = False,
) -> None:
    """Write the workspace to one zip. It is safe while others are working."""
    from raf_workspace.upkeep.backups import backup

    written = backup(open_store(), path, runs=not no_runs)
    size = written.stat().st_size
    emit({"path": str(written), "bytes": size}, f"Backed up to {written} ({_size(size)}).")


@commands.command()
def restore(path: Annotated[Path, typer.Argument(metavar="PATH", help="A file that `raf backup` wrote.")]) -> None:
    """Make the workspace what a backup holds, keeping a copy of what it replaces."""
    from raf_core.wording import plural
    from raf_workspace.status import status
    from raf_workspace.upkeep.backups import restore

    restored = restore(session.folder, path)
    counts, previous = status(restored.store), restored.previous
    emit(
        {"examples": counts.examples, "runs": counts.runs, "previous": previous and str(previous)},
        f"Restored {plural(counts.examples, 'example')} and {plural(counts.runs, 'run')} to {restored.store.folder}.",
        *([f"The database that was there is kept as {previous}."] if previous else []),
    )


@cache.command()
def size() -> None:
    """Show how much room each cache takes."""
    from raf_workspace.upkeep.caches import list_caches

    caches = list_caches(open_store())
    data = [
        {"name": item.name, "folder": str(item.folder), "bytes": item.size, "shared": item.shared} for item in caches
    ]
    rows = [(item.name, _size(item.size), f"{item.folder}{' (shared)' * item.shared}") for item in caches]
    emit(data, *table(["Cache", ">Size", "Folder"], rows))


@cache.command()
def clear() -> None:
    """Delete the workspace's caches. A shared RAF_CACHE folder is left alone."""
    from raf_workspace.upkeep.caches import clear_caches

    freed = clear_caches(open_store())
    emit({"bytes": freed}, f"Freed {_size(freed)}.")


def _size(count: int) -> str:
    return f"{count / 1e9:,.1f} GB" if count >= 1e9 else f"{count / 1e6:,.1f} MB"
