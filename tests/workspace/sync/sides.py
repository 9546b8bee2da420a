"""Short ways to edit and compare workspaces that sync."""

from dataclasses import replace

from raf_core.data.examples import identity
from raf_workspace.audit.decisions import list_decisions
from raf_workspace.data.contents import read_contents
from raf_workspace.data.edits import update_examples
from raf_workspace.data.examples import ExampleFilter, list_examples
from raf_workspace.sync.syncing import sync

CITIES = ("Bern", "Lima", "Oslo", "Rome")


def held(store):
    """All that a sync carries, with no ids."""
    contents = read_contents(store)
    examples = {identity(row): (row.frame, row.count, row.meta, row.pinned) for row in contents.examples}
    return examples, replace(contents, examples=[]), {decision.key for decision in list_decisions(store)}


def row(store, piece):
    (example,) = list_examples(store, ExampleFilter(search=piece))
    return example


def change(store, piece, **parts):
    update_examples(store, [replace(row(store, piece), **parts)])


def settle(first, second, folder):
    """Sync until both agree. Returns the conflicts."""
    conflicts = [conflict for store in (first, second, first) for conflict in sync(store, folder).conflicts]
    assert held(first) == held(second)
    return conflicts


def files(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def retype(folder, old, new):
    """Edit the folder as a person would."""
    (path,) = (path for path in folder.rglob("*.jsonl") if old in path.read_text())
    path.write_text(path.read_text().replace(old, new))


def texts(store):
    return sorted(one.text for one in list_examples(store))
