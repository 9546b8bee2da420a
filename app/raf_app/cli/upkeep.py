"""``raf backup``, ``raf restore``, ``raf erase``, ``raf shrink`` and ``raf cache``."""

import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from raf_app.cli.session import emit, open_store, progress, session, table, tell
from raf_core.wording import listed, plural
from raf_workspace.status import status
from raf_workspace.upkeep.backups import backup, restore
from raf_workspace.upkeep.caches import clear_caches, list_caches, size_text
from raf_workspace.upkeep.erasing import erase, preview_erasure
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


@commands.command("erase")
def erase_command(
    text: Annotated[str, typer.Argument(metavar="TEXT", help="A name, a number or a sentence, in any case.")],
    yes: Annotated[bool, typer.Option("--yes", help="Erase without asking.")] = False,
) -> None:
    """List all that contains a text, deleted examples too, and then remove it for good."""
    store = open_store()
    erasure = preview_erasure(store, text)
    rows = [(each.kind + ", deleted" * each.deleted, each.text) for each in erasure.found]
    lines = table(["What", "Text"], rows) if rows else ["No example or value has this text, now or in the history."]
    if erasure.runs:
        lines.append(f"Weights cannot forget, so erasing deletes {listed([run.title for run in erasure.runs])}.")
    if not yes and not session.json and sys.stdin.isatty():
        tell("\n".join(lines))
        lines, yes = [], typer.confirm("Erase it for good, from the kept backups too?", err=True)
    if yes:
        with progress() as report:
            erasure = erase(store, text, report)
        lines.append(f"Erased. The caches were cleared, and {plural(len(erasure.backups), 'backup')} rewritten.")
        if any(run.active for run in erasure.runs):
            lines.append("The parser has no trained weights until you run `raf train`.")
    else:
        lines.append("Nothing was erased. Add --yes to erase it for good, from the kept backups too.")
    data = {"erased": yes, "found": list(map(asdict, erasure.found)), "runs": [run.id for run in erasure.runs]}
    data |= {"backups": list(map(str, erasure.backups)), "unreached": erasure.unreached}
    emit(data, *lines, "Erasing cannot reach:", *(f"  {place}" for place in erasure.unreached))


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
