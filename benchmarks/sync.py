"""What a sync costs, beside the import of the same rows, and what killing one does.

    python benchmarks/sync.py DATA [--rows 100000] [--kills 200]

The examples are TOPv2's, numbered so that there are enough distinct ones.
"""

import argparse
import json
import os
import random
import signal
import tempfile
import time
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path

from common import heading, raf, read, row

from raf_core.data.examples import Example
from raf_core.data.frames import Frame
from raf_core.formats.contents import Contents
from raf_core.formats.writing import write_path
from raf_workspace.data.edits import add_examples, delete_examples, update_examples
from raf_workspace.data.examples import ExampleFilter, get_examples, list_examples
from raf_workspace.storage.store import Store
from raf_workspace.sync.syncing import sync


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


def fork_sync(store, folder):
    if not (child := os.fork()):
        sync(store, folder)
        os._exit(0)
    return child


def measure_kills(kills, home):
    """Each round edits two workspaces, kills a sync of the first at a random moment, and lets both sync again."""
    chance, folder, expected, interrupted = random.Random(0), home / "shared", {}, 0
    stores = [Store.open(home / name) for name in ("first", "second")]
    for turn in range(kills):
        for side, store in enumerate(stores):
            own = list_examples(store, ExampleFilter(domain=str(side)))
            for old in chance.sample(own, min(len(own), 2)):
                if chance.random() < 0.4:
                    delete_examples(store, [old])
                    del expected[old.text]
                else:
                    expected[old.text] = f"IN:i{chance.randrange(8)}"
                    update_examples(store, [replace(old, frame=Frame(expected[old.text]))])
            expected[text := f"row {turn} {side}"] = "IN:i0"
            add_examples(store, [Example(text, Frame("IN:i0"), domain=str(side))])
        for store in stores:
            store.close()
        started = time.perf_counter()
        assert not os.waitpid(fork_sync(stores[1], folder), 0)[1]
        seconds, victim = time.perf_counter() - started, fork_sync(stores[0], folder)
        time.sleep(chance.uniform(0, 1.1 * seconds))
        os.kill(victim, signal.SIGKILL)
        interrupted += os.WIFSIGNALED(os.waitpid(victim, 0)[1])
        for store in (Store.open(stores[0].folder), stores[1]):
            sync(store, folder)
            assert sorted((one.text, one.frame.label) for one in list_examples(store)) == sorted(expected.items())
        assert not list(folder.glob(".*"))
    print(
        f"\n{interrupted} of {kills} kills fell within a sync. None lost or doubled an edit, or left a temporary file."
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--kills", type=int, default=200)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if options.rows:
            measure_sync(options.data, options.rows, Path(scratch))
        measure_kills(options.kills, Path(scratch))
