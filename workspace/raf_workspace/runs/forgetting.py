"""Which runs learned from something that has since been deleted. Weights cannot forget, so those are not passed on."""

from __future__ import annotations

from collections import Counter

from sqlalchemy import Connection, select

from raf_core.wording import listed, plural
from raf_workspace.runs.records import Run, list_runs
from raf_workspace.storage.rows import Row
from raf_workspace.storage.store import Store
from raf_workspace.storage.tables import CONTENT, examples, past


def why_stale(store: Store, run: Run) -> str:
    """A sentence, if the run or its ancestors learned from train examples, phrasings or rules that are gone.

    An example that was reworded, unlabelled or moved out of train is gone. One that was only relabelled is not.
    An unlabelled one counts if the run learned from the inbox. A phrasing or a rule that was rewritten is gone.
    """
    gone = set()
    with store.read() as db:
        for each in lineage(run, list_runs(store)):
            then = past.c.since <= each.revision, past.c.until > each.revision
            for kind, row in db.execute(select(past.c.kind, past.c.content).where(*then)).all():
                if (
                    kind in ("example", "phrasing", "rule")
                    and learns_from(each, kind, row)
                    and not _remains(db, kind, row)
                ):
                    gone.add((kind, row["id"]))
    kinds = Counter(kind for kind, _ in gone)
    counts = listed([plural(count, kind) for kind, count in sorted(kinds.items())]) if gone else ""
    return counts and f"{run.title} learned from {counts} that the train data no longer has."


def lineage(run: Run, runs: list[Run]) -> list[Run]:
    """The run, the one that it started from, and so on, as far as ``runs`` has them."""
    parent = next((each for each in runs if each.id == run.options.parent and int(each.id) < int(run.id)), None)
    return [run, *(lineage(parent, runs) if parent else ())]


def learns_from(run: Run, kind: str, row: Row) -> bool:
    """Whether a row of the run's snapshot is in its model. A run that starts from another may know any domain."""
    if run.imported or kind != "example":
        return not run.imported and kind != "extra"
    domains = None if run.options.parent else run.options.domains
    is_taught = bool(row["frame"] or run.settings.get("inbox_rows"))
    return row["split"] == "train" and is_taught and (not domains or row["domain"] in domains)


def _remains(db: Connection, kind: str, row: Row) -> bool:
    if kind != "example":
        table = CONTENT[kind].c
        return bool(db.scalar(select(table.template).where(table.id == row["id"])) == row["template"])
    is_same = (examples.c.identity == row["identity"]) | (examples.c.id == row["id"])
    taught = [examples.c.text == row["text"], examples.c.split.concat("") == "train"]
    if row["frame"]:
        taught.append(examples.c.frame.is_not(None))
    return db.scalar(select(examples.c.id).where(is_same, *taught)) is not None
