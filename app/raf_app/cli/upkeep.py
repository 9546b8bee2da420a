"""``raf backup``, ``raf restore``, ``raf shrink`` and ``raf cache``."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from raf_app.cli.session import emit, open_store, progress, session, table, tell
from raf_core.wording import plural
from raf_workspace.status import status
from raf_workspace.upkeep.backups import backup, restore
from raf_workspace.upkeep.caches import clear_caches, list_caches, size_text
from raf_workspace.upkeep.shrinking import shrink

commands = typer.Typer()
cache = typer.Typer(help="Measure and clear what can be made again.", no_args_is_help=True)
commands.add_typer(cache, name="cache")


@commands.command("backup")
def backup_command(
    path: Annotated[
        Path | None, typer.Argument(metavar="[PATH]", help="A new file, or a folder; else the workspace's backups/.")
    ] = None,
    no_runs: Annotated[bool, typer.Option("--no-runs", help="Leave out the runs' weights.")] = False,
) -> None:
    """Write the workspace to one zip. It is safe while others are working."""
    with progress() as report:
        written = backup(open_store(), path, runs=not no_runs, on_progress=report)
    size = written.path.stat().st_size
    data = {"path": str(written.path), "bytes": size, "problems": written.problems}
    emit(data, f"Backed up to {written.path} ({size_text(size)}).")
    for problem in written.problems:
        tell(f"Warning: {problem}")


@commands.command("restore")
def restore_command(
    path: Annotated[Path, typer.Argument(metavar="PATH", help="A file that `raf backup` wrote.")],
) -> None:
    """Make the workspace what a backup holds, keeping a copy of what it replaces."""
    restored = restore(session.folder, path)
    counts, previous = status(restored.store), restored.previous
    emit(
        {
            "examples": counts.examples,
            "runs": counts.runs,
            "previous": previous and str(previous),
            "problems": restored.problems,
        },
        f"Restored {plural(counts.examples, 'example')} and {plural(counts.runs, 'run')} to {restored.store.folder}.",
        *([f"The database that was there is kept as {previous}."] if previous else []),
    )
    for problem in restored.problems:
        tell(f"Warning: {problem}")


@commands.command("shrink")
def shrink_command(
    forget_history: Annotated[
        bool, typer.Option("--forget-history", help="Also drop the history, so that no change so far can be undone.")
    ] = False,
) -> None:
    """Make the database smaller, by giving its free room back to the disk."""
    with progress() as report:
        shrunk = shrink(open_store(), forget_history=forget_history, on_progress=report)
    history = f"Forgot {plural(shrunk.forgotten, 'change')}." if forget_history else "The history is kept."
    emit(asdict(shrunk), f"The database went from {size_text(shrunk.before)} to {size_text(shrunk.after)}. {history}")


@cache.command()
def size() -> None:
    """Show how much room each cache takes."""
    caches = list_caches(open_store())
    data = [
        {"name": item.name, "folder": str(item.folder), "bytes": item.size, "shared": item.shared} for item in caches
    ]
    rows = [(item.name, size_text(item.size), f"{item.folder}{' (shared)' * item.shared}") for item in caches]
    emit(data, *table(["Cache", ">Size", "Folder"], rows))


@cache.command()
def clear() -> None:
    """Delete the workspace's caches. A shared RAF_CACHE folder is left alone."""
    freed = clear_caches(open_store())
    emit({"bytes": freed}, f"Freed {size_text(freed)}.")
