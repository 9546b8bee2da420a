"""Kill processes at random moments while they edit, import and train, and check the workspace after each kill.

    python benchmarks/faults.py [--kills 50] [--writes 50] [--encoder NAME]

It needs no data. A victim acknowledges each step through a pipe once the step has returned, and is sent SIGKILL.
Then eight processes write at once. Victims are forked, so that they need not each import torch.
"""

import argparse
import itertools
import multiprocessing
import os
import random
import signal
import sqlite3
import tempfile
import time
from collections import Counter
from contextlib import closing, suppress
from dataclasses import replace

os.environ["OMP_NUM_THREADS"] = "1"  # A thread pool does not survive a fork.
os.environ["CUDA_VISIBLE_DEVICES"] = ""  # Nor does a GPU context.

from raf_core import Parser
from raf_core.data.examples import make_example
from raf_core.data.notation import read_annotated
from raf_core.formats import Contents, ImportedRows
from raf_workspace.data.edits import add_example, add_examples, update_examples
from raf_workspace.data.examples import ExampleFilter, count_examples, get_example, list_examples
from raf_workspace.data.transfer import import_reading
from raf_workspace.errors import StaleEdit
from raf_workspace.jobs.queue import list_jobs
from raf_workspace.runs.records import TrainOptions, get_run, list_runs
from raf_workspace.runs.training import train
from raf_workspace.storage.store import Store

IMPORT_ROWS = 400
FORK = multiprocessing.get_context("fork")


def example(words, **options):
    return make_example(*read_annotated(f"[IN:NOTE write [SL:TEXT {words} ] ]"), **options)


def keep_editing(store, round, say, options):
    for step in itertools.count():
        added = add_example(store, example(f"edit {round} {step}", domain="edits"))
        say((added.text, 1))
        update_examples(store, [replace(added, count=2)])
        say((added.text, 2))


def keep_importing(store, round, say, options):
    for step in itertools.count():
        domain = f"import {round} {step}"
        rows = [example(f"row {index}", domain=domain) for index in range(IMPORT_ROWS)]
        import_reading(store, ImportedRows(Contents(rows), {domain: "jsonl"}))
        say(domain)


def keep_training(store, round, say, options):
    while True:
        say(train(store, options, lambda progress: progress.stage == "Saving" and say(None)).id)


def kill_one(folder, work, round, options, chance):
    """Start a victim, kill it somewhere in the step after its first, and return what it acknowledged."""
    heard, said = FORK.Pipe(duplex=False)
    victim = FORK.Process(target=lambda: work(Store.open(folder), round, said.send, options))
    started = time.monotonic()
    victim.start()
    said.close()
    messages = [heard.recv()]
    step = time.monotonic() - started
    # Every other training is killed while it saves its run, which chance alone would seldom hit.
    time.sleep(chance.uniform(0, 0.03 if work is keep_training and round % 2 else 1.5 * step))
    os.kill(victim.pid, signal.SIGKILL)
    victim.join()
    assert victim.exitcode == -signal.SIGKILL, "the victim failed by itself"
    with suppress(EOFError):
        while True:
            messages.append(heard.recv())
    return [message for message in messages if message is not None]


def check(folder, acknowledged):
    """Raise unless the workspace is sound, holds all that was acknowledged, has nothing half done, and parses."""
    with closing(sqlite3.connect(folder / "workspace.db")) as db:
        assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        assert db.execute("PRAGMA foreign_key_check").fetchall() == []
        sizes = dict(db.execute("SELECT domain, count(*) FROM examples GROUP BY domain"))
        assert db.execute("SELECT sum(added - removed) FROM changes").fetchone() == (sum(sizes.values()),)
    store = Store.open(folder)
    assert {domain: count_examples(store, ExampleFilter(domain=domain)) for domain in sizes} == sizes
    counts = {row.text: row.count for row in list_examples(store, ExampleFilter(domain="edits"))}
    assert all(counts.get(text, 0) >= count for text, count in acknowledged[keep_editing])
    assert set(acknowledged[keep_importing]) <= set(sizes)
    assert all(size == IMPORT_ROWS for domain, size in sizes.items() if domain.startswith("import"))
    assert list_jobs(store, active=True) == []
    assert list((folder / "tmp").iterdir()) == []
    runs = list_runs(store)
    assert set(acknowledged[keep_training]) <= {run.id for run in runs}
    assert all((run.folder / "parser.json").is_file() for run in runs)
    assert Parser.load(get_run(store).folder).parse("write hello", abstain=False).frame.label == "IN:NOTE"
    store.close()  # A connection must not cross a fork.


def survive_kills(folder, kills, encoder, seed=0):
    """The number of kills and of acknowledged steps, by kind of work."""
    store, chance = Store.open(folder), random.Random(seed)
    options = TrainOptions(encoder=encoder, domain="notes", settings={"epochs": 3, "size": 16})
    add_examples(store, [example(f"note {index}", domain="notes") for index in range(20)])
    train(store, options)
    store.close()
    acknowledged = {keep_editing: [], keep_importing: [], keep_training: []}
    killed = Counter()
    for round, work in zip(range(kills), itertools.cycle(acknowledged)):
        acknowledged[work] += kill_one(store.folder, work, round, options, chance)
        killed[work] += 1
        check(store.folder, acknowledged)
    return {work.__name__.removeprefix("keep_"): (killed[work], len(steps)) for work, steps in acknowledged.items()}


def write_at_once(folder, writers, steps):
    """Each writer opens a new workspace, adds examples, and adds to one shared count. Returns (examples, count)."""

    def write(name):
        gate.wait()
        store = Store.open(folder)
        add_examples(store, [example("shared")])
        for step in range(steps):
            add_example(store, example(f"writer {name} step {step}"))
            while True:
                with suppress(StaleEdit):
                    shared = get_example(store, "1")
                    update_examples(store, [replace(shared, count=shared.count + 1)])
                    break

    gate = FORK.Barrier(writers)
    processes = [FORK.Process(target=write, args=(name,)) for name in range(writers)]
    for process in processes:
        process.start()
    for process in processes:
        process.join()
    assert [process.exitcode for process in processes] == [0] * writers
    store = Store.open(folder)
    return len(list_examples(store)) - 1, get_example(store, "1").count - 1


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--writes", type=int, default=50, help="steps for each of the eight writers")
    parser.add_argument("--encoder")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        print("| Work | Kills survived | Acknowledged steps, all kept |\n|---|---|---|")
        for work, (kills, steps) in survive_kills(
            f"{folder}/kills", options.kills, options.encoder, options.seed
        ).items():
            print(f"| {work} | {kills} | {steps} |")
        (added, count), made = write_at_once(f"{folder}/writers", 8, options.writes), 8 * options.writes
        print(f"\nEight writers: {added} of {made} examples and {count} of {made} additions to one count were kept.")
        assert added == count == made


if __name__ == "__main__":
    main()
