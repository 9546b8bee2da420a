"""Kill processes at random moments of their work, and check the workspace and the folders around it after each kill.

    python benchmarks/faults.py [--kills 1000] [--seed 0] [--writes 50] [--encoder NAME]

It needs no data. A victim repeats one kind of step, says through a pipe when each begins and when it has returned,
and is sent SIGKILL. The next process to open the workspace must find every acknowledged step, no step half done, and
no temporary file. Then eight processes write at once. Victims are forked, so that they need not each import torch,
and the encoder is a tiny random one unless another is named.
"""

import argparse
import itertools
import json
import multiprocessing
import os
import random
import runpy
import shutil
import signal
import sqlite3
import tempfile
import time
from collections import Counter
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path

os.environ["OMP_NUM_THREADS"] = "1"  # A thread pool does not survive a fork.
os.environ["CUDA_VISIBLE_DEVICES"] = ""  # Nor does a GPU context.
os.environ.pop("RAF_CACHE", None)

from raf_core import Parser
from raf_core.data.examples import make_example
from raf_core.data.notation import read_annotated
from raf_core.garbage import collect_rarely
from raf_workspace import Workspace
from raf_workspace.data.edits import add_example, add_examples, update_examples
from raf_workspace.data.examples import ExampleFilter, count_examples, get_example, list_examples
from raf_workspace.errors import StaleEdit
from raf_workspace.jobs.queue import list_jobs
from raf_workspace.release.packaging import package
from raf_workspace.runs.files import faulty_files
from raf_workspace.runs.records import TrainOptions, delete_run, get_run, list_runs
from raf_workspace.runs.training import train
from raf_workspace.storage.store import Store
from raf_workspace.upkeep.backups import backup, restore

IMPORT_ROWS, BACKUPS, KILLS_A_WORKSPACE = 200, 4, 20
FORK = multiprocessing.get_context("fork")


def example(words, **options):
    return make_example(*read_annotated(f"[IN:NOTE write [SL:TEXT {words} ] ]"), **options)


def assert_parses(folder):
    assert Parser.load(folder).parse("write hello", abstain=False).frame.label == "IN:NOTE"


class Work:
    """A kind of step on ``home/workspace``. Steps are numbered; ``span`` is how many a victim may live for."""

    span = 2.5

    def __init__(self, home, options):
        self.home, self.options = home, options

    def owns(self, store):
        """The folders that this work may leave, besides the runs that the database names."""
        return []


class Editing(Work):
    span = 8

    def step(self, store, number, report):
        added = add_example(store, example(f"edit {number}", domain="edits"))
        update_examples(store, [replace(added, count=2)])

    def check(self, store, acknowledged, begun):
        counts = {row.text: row.count for row in list_examples(store, ExampleFilter(domain="edits"))}
        assert all(counts.get(f"write edit {number}") == 2 for number in acknowledged)


class Importing(Work):
    def step(self, store, number, report):
        rows = (example(f"row {number} {index}") for index in range(IMPORT_ROWS))
        lines = (json.dumps({"text": row.text, "frame": row.frame.to_dict()}) for row in rows)
        (path := self.home.parent / "rows.jsonl").write_text("\n".join(lines))
        Workspace(store).import_files(path, domain=f"import {number}", on_progress=report)

    def check(self, store, acknowledged, begun):
        for number in begun:
            rows = count_examples(store, ExampleFilter(domain=f"import {number}"))
            assert rows == IMPORT_ROWS or (rows == 0 and number not in acknowledged)


class Training(Work):
    """Each step trains a run, by each recipe in turn, and deletes the oldest beyond three."""

    def step(self, store, number, report):
        train(store, replace(self.options[number % len(self.options)], name=f"step {number}"), report)
        for run in list_runs(store)[3:]:
            delete_run(store, run.id)

    def check(self, store, acknowledged, begun):
        numbers = [int(run.name.split()[1]) for run in list_runs(store) if run.name]
        assert all(number in numbers or sum(kept > number for kept in numbers) >= 3 for number in acknowledged)
        assert_parses(get_run(store).folder)


class Packaging(Work):
    span = 2

    def step(self, store, number, report):
        runs = list_runs(store)
        package(store, self.home / "out" / f"model-{number}", runs[number % len(runs)], on_progress=report)

    def check(self, store, acknowledged, begun):
        assert all((self.home / "out" / f"model-{number}").is_dir() for number in acknowledged)
        for folder in self.owns(store):
            assert "## Limits" in (folder / "README.md").read_text()
        for folder in self.owns(store)[-1:]:
            assert_parses(folder)

    def owns(self, store):
        return sorted(self.home.glob("out/model-*"), key=os.path.getmtime)


class Restoring(Work):
    """Each backup has a run, and an example, that the others lack."""

    def step(self, store, number, report):
        restore(store.folder, self.home.parent / f"backup-{number % BACKUPS}.zip")

    def check(self, store, acknowledged, begun):
        marks = [row.text for row in list_examples(store, ExampleFilter(domain="marks"))]
        since = [number for number in begun if number >= max(acknowledged, default=0)]
        assert marks in [[f"write backup {number % BACKUPS}"] for number in since] + [[]] * (not acknowledged)
        assert not marks or marks == [f"write {get_run(store).name}"]
        assert_parses(get_run(store).folder)
        # A restore keeps the database that it replaces, and that one's runs. Once checked they go, as a user's would.
        replaced = set()
        for copy in store.backups.glob("before-restore-*.db"):
            with closing(sqlite3.connect(copy)) as db:
                assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
                replaced |= {store.runs / name for (name,) in db.execute("SELECT folder FROM runs")}
            copy.unlink()
        for folder in replaced - {run.folder for run in list_runs(store)}:
            shutil.rmtree(folder)


def kill_one(work, first, delay, aimed):
    """Kill a new victim ``delay`` seconds into its work, or if ``aimed`` into its saving, and return what it said."""
    heard, said = FORK.Pipe(duplex=False)

    def repeat():
        tempfile.tempdir = str(work.home / "system-tmp")
        store = Store.open(work.home / "workspace")
        for number in itertools.count(first):
            said.send(("begun", number))
            work.step(store, number, lambda progress: said.send(("stage", progress.stage)))
            said.send(("acknowledged", number))

    victim = FORK.Process(target=repeat)
    victim.start()
    said.close()
    messages = [heard.recv()]
    while aimed and messages[-1] != ("stage", "Saving"):
        messages.append(heard.recv())
    time.sleep(delay)
    os.kill(victim.pid, signal.SIGKILL)
    victim.join()
    assert victim.exitcode == -signal.SIGKILL, "the victim failed by itself"
    with suppress(EOFError):
        while True:
            messages.append(heard.recv())
    return messages


def leftovers(work, store):
    """Whatever lies under the work's folder and is no part of a sound workspace, a cache or a finished result."""
    owned = [store.folder / "cache", *(run.folder for run in list_runs(store)), *work.owns(store)]
    paths = [path for path in work.home.rglob("*") if not any(map(path.is_relative_to, owned))]
    lasting = {work.home / name for name in ("workspace", "out", "system-tmp")}
    lasting |= {store.folder / name for name in ("runs", "tmp", "locks", "backups")}
    lasting |= {store.folder / f"workspace.db{suffix}" for suffix in ("", "-wal", "-shm")}
    return sorted({*paths, *store.folder.glob("cache/**/*.part")} - lasting)


def check(work, acknowledged, begun):
    """Raise unless all is as it should be. Returns whether the kill had left anything to sweep."""
    folder = work.home / "workspace"
    had_leftovers = any(itertools.chain(folder.glob("tmp/*"), folder.glob("locks/job-*"), work.home.glob("out/.*")))
    store = Store.open(folder)
    with closing(sqlite3.connect(store.database)) as db:
        assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        assert db.execute("PRAGMA foreign_key_check").fetchall() == []
        sizes = dict(db.execute("SELECT domain, count(*) FROM examples GROUP BY domain"))
        assert db.execute("SELECT sum(added - removed) FROM changes").fetchone() == (sum(sizes.values()),)
    assert {domain: count_examples(store, ExampleFilter(domain=domain)) for domain in sizes} == sizes
    assert not any(faulty_files(run.folder, run.options.recipe) for run in list_runs(store))
    work.check(store, acknowledged, begun)
    assert leftovers(work, store) == [], leftovers(work, store)
    assert list_jobs(store, active=True) == []
    store.close()  # A connection must not cross a fork.
    return had_leftovers


def prepare(root, options):
    """The workspace that every victim's is a copy of, and the backups to restore."""
    store = Store.open(root / "template")
    add_examples(store, [example(f"note {index}", domain="notes") for index in range(20)])
    store.close()
    for number in range(BACKUPS):
        other = Store.open(shutil.copytree(store.folder, root / f"source-{number}"))
        add_example(other, example(f"backup {number}", domain="marks"))
        train(other, replace(options[number % len(options)], name=f"backup {number}"))
        backup(other, root / f"backup-{number}.zip")
        other.close()
    for each in options:
        train(store, each)
    store.close()


def renew(home):
    shutil.rmtree(home, ignore_errors=True)
    shutil.copytree(home.parent / "template", home / "workspace")
    (home / "system-tmp").mkdir()


def step_seconds(work):
    """How long a step takes once this process has loaded all that it needs, which the victims then inherit."""
    renew(work.home)
    store, steps = Store.open(work.home / "workspace"), len(work.options)
    for number in range(2 * steps):
        if number == steps:
            started = time.perf_counter()
        work.step(store, number, lambda progress: None)
    store.close()
    return (time.perf_counter() - started) / steps


def survive_kills(work, kills, chance):
    """Counts of what happened, and of the stages in which the kills landed."""
    counts, stages, seconds = Counter(), Counter(), step_seconds(work)
    for kill in range(kills):
        if kill % KILLS_A_WORKSPACE == 0:
            work.home = work.home.with_name(f"home-{type(work).__name__}-{kill}")
            renew(work.home)
            steps = {"begun": [], "acknowledged": [], "stage": []}
        # Every other training is killed while it saves its run, which chance alone would seldom hit.
        aimed = isinstance(work, Training) and chance.random() < 0.5
        delay = chance.uniform(0, 0.04 if aimed else work.span * seconds)
        messages = kill_one(work, max(steps["begun"], default=-1) + 1, delay, aimed)
        for kind, value in messages:
            steps[kind].append(value)
        last, stage = messages[-1]
        stages[stage if last == "stage" else "start" if last == "begun" else "between steps"] += 1
        counts.update(kills=1, inside=last != "acknowledged", done=sum(kind == "acknowledged" for kind, _ in messages))
        counts["swept"] += check(work, steps["acknowledged"], steps["begun"])
    return counts, stages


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
    parser.add_argument("--kills", type=int, default=1000)
    parser.add_argument("--writes", type=int, default=50, help="steps for each of the eight writers")
    parser.add_argument("--encoder")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    collect_rarely()
    with tempfile.TemporaryDirectory() as folder:
        root, chance = Path(folder).resolve(), random.Random(arguments.seed)
        os.environ.setdefault("RAF_ENCODERS", str(root / "exported"))
        encoder = arguments.encoder or tiny_encoder(root / "encoder")
        live = TrainOptions("live", encoder=encoder, domain="notes")
        options = [live, replace(live, recipe="quick", settings={"epochs": 1, "size": 16})]
        prepare(root, options)
        print("| Work | Kills | Inside a step | Left files to sweep | Acknowledged steps | Stage at the kill |")
        print("|---|---|---|---|---|---|")
        kinds = (Editing, Importing, Training, Packaging, Restoring)
        for kind in kinds:
            counts, stages = survive_kills(kind(root / "home", options), arguments.kills // len(kinds), chance)
            where = ", ".join(f"{stage.lower()} {count}" for stage, count in stages.most_common())
            figures = " | ".join(str(counts[name]) for name in ("kills", "inside", "swept", "done"))
            print(f"| {kind.__name__} | {figures} | {where} |", flush=True)
        print("\nNothing acknowledged was lost, and no temporary file remained.")
        (added, count), made = write_at_once(root / "writers", 8, arguments.writes), 8 * arguments.writes
        print(f"Eight writers: {added} of {made} examples and {count} of {made} additions to one count were kept.")
        assert added == count == made


def tiny_encoder(folder):
    folder.mkdir()
    write = runpy.run_path(Path(__file__).parents[1] / "tests" / "encoders.py")["write_tiny_encoder"]
    return str(write(folder, ["write note hello"]))


if __name__ == "__main__":
    main()
