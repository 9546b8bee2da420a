"""``raf history`` and ``raf undo``."""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import asdict
from typing import Annotated, Any

import typer

from raf_app.cli.options import Limit
from raf_app.cli.session import emit, open_store, table
from raf_core.data.examples import Example
from raf_core.data.notation import write_frame
from raf_core.wording import plural
from raf_workspace.storage.history import Edit, change_edits, get_change, list_changes, undo
from raf_workspace.storage.ledger import Change

commands = typer.Typer()


@commands.command()
def history(
    change: Annotated[str | None, typer.Argument(metavar="[CHANGE]", help="Show this one's before and after.")] = None,
    limit: Limit = 20,
    author: Annotated[str | None, typer.Option(metavar="NAME", help="Only this person's changes.")] = None,
) -> None:
    """List the changes, newest first, or show what one did."""
    store = open_store()
    if change is not None:
        chosen, edits = get_change(store, change), change_edits(store, change, limit=limit)
        shown = [vars(edit) | {"before": _data(edit.before), "after": _data(edit.after)} for edit in edits.items]
        lines = [line for edit in edits.items for line in _edit_lines(edit)]
        emit(
            _listed_change(chosen) | {"edits": shown}, change_line(chosen), *lines, f"{len(shown):,} of {edits.total:,}"
        )
        return
    page = list_changes(store, author=author, limit=limit)
    rows = [
        (item.id, f"{item.at:%Y-%m-%d %H:%M}", item.source, item.author, item.summary + _remarks(item))
        for item in page.items
    ]
    lines = [*table([">Change", "When", "From", "By", "What"], rows), f"{len(rows):,} of {page.total:,}"]
    emit([_listed_change(item) for item in page.items], *(lines if rows else ["No changes yet."]))


@commands.command("undo")
def undo_command(
    change: Annotated[str | None, typer.Argument(metavar="[CHANGE]", help="Else the newest edit that stands.")] = None,
) -> None:
    """Take back any change. Undoing an undo redoes it."""
    emit_change(undo(open_store(), change), "")


def emit_change(change: Change | None, otherwise: str) -> None:
    """Print the outcome of an edit, which may have changed nothing."""
    emit(change_data(change), change_line(change) if change else otherwise)


def change_data(change: Change | None) -> dict[str, Any]:
    sizes = {name: getattr(change, name, 0) for name in ("added", "changed", "removed", "test_rows")}
    return {"change": change and change.id} | sizes


def change_line(change: Change) -> str:
    return f"Change {change.id}: {change.summary}{_remarks(change)}"


def _remarks(change: Change) -> str:
    sizes = {"added": change.added, "changed": change.changed, "removed": change.removed}
    parts = [f"{size:,} {name}" for name, size in sizes.items() if size] if sum(sizes.values()) > 1 else []
    parts += [plural(change.test_rows, "test row")] if change.test_rows else []
    parts += [f"undone by {change.undone_by}"] if change.undone_by else []
    return f" ({', '.join(parts)})" if parts else ""


def _listed_change(change: Change) -> dict[str, Any]:
    return asdict(change) | {"at": change.at.isoformat(timespec="seconds")}


def _data(state: Example | dict[str, Any] | None) -> dict[str, Any] | None:
    return state.to_dict() | {"meta": state.meta} if isinstance(state, Example) else state


def _edit_lines(edit: Edit) -> Iterator[str]:
    for sign, state in (("-", edit.before), ("+", edit.after)):
        if isinstance(state, Example):
            written = write_frame(state.frame, state.text, all_words=True) if state.frame else state.text
            yield f"{sign} example {state.id} ({state.split}, {state.domain}, ×{state.count}): {written}"
        elif state is not None:
            yield f"{sign} {edit.kind} {edit.name}: {json.dumps(state, ensure_ascii=False)}"
