"""What a sync costs, beside the import of the same rows. Every command is a whole process.

    python benchmarks/sync.py DATA [--rows 100000]

The examples are TOPv2's, numbered so that there are enough distinct ones.
"""

import argparse
import json
import tempfile
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path

from common import heading, raf, read, row

from raf_core.formats import Contents, write_path
from raf_workspace.data.edits import update_examples
from raf_workspace.data.examples import get_examples
from raf_workspace.storage.store import Store


def measure_sync(data, rows, home):
    sources = read(*sorted((data / "topv2").glob("*_test.tsv")))
    numbered = enumerate(islice(cycle(sources), rows))
    write_path(home / "rows.jsonl", Contents([replace(one, text=f"{one.text} {at}") for at, one in numbered]))
    workspace, folder = home / "workspace", home / "domain"
    imported, first = raf(workspace, "import", home / "rows.jsonl"), raf(workspace, "sync", folder)
    store = Store.open(workspace)
    update_examples(store, [replace(one, count=99) for one in get_examples(store, "12345")])
    store.close()
    for file in sorted((folder / "intents").iterdir(), key=lambda file: -file.stat().st_size)[:5]:
        *others, last = file.read_text(encoding="utf-8").split("\n\n")
        file.write_text("\n\n".join([*others, json.dumps(json.loads(last) | {"count": 77})]), encoding="utf-8")
    again = raf(workspace, "sync", folder)
    assert (again.json["changed"], again.json["conflicts"]) == (5, [])
    heading("Work", "Seconds", "Of the import's", "Peak MB")
    steps = {
        f"Import {imported.json['added']:,} rows": imported,
        "First sync": first,
        "Sync, five changes a side": again,
    }
    for name, step in steps.items():
        row(name, f"{step.wall:.1f}", f"{step.wall / imported.wall:.2f}", round(step.peak))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--rows", type=int, default=100_000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        measure_sync(options.data, options.rows, Path(scratch))
