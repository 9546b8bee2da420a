"""How long training and parsing take. Run it with nothing else running.

    python benchmarks/speed.py DATA runtimes   a run beside its packages: latency, size and agreement
    python benchmarks/speed.py DATA retrain    a retrain after ten edits, against a cold run

Times are those of whole processes, and a cold run has an empty cache. Every run is of the quick recipe.
"""

import argparse
import json
import os
import random
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from common import heading, percent, raf, read, row, run, sample, topv2

from raf_core import Parser
from raf_core.data.frames import same_frame
from raf_workspace.data.edits import update_examples
from raf_workspace.data.examples import ExampleFilter, list_examples
from raf_workspace.runs.records import get_run
from raf_workspace.storage.store import Store

os.environ.pop("RAF_CACHE", None)
LATENCY = """
import json, sys, time
began = time.perf_counter()
from raf_core import Parser
parser, texts, times = Parser.load(sys.argv[1]), json.load(open(sys.argv[2])), []
parser.parse("hello")
ready = time.perf_counter() - began
for text in texts:
    began = time.perf_counter()
    parser.parse(text)
    times.append(time.perf_counter() - began)
began = time.perf_counter()
parser.parse_many(texts)
print(json.dumps([ready, times, len(texts) / (time.perf_counter() - began)]))
"""


def cold_run(options, spis):
    workspace = options.keep / f"weather-{spis}"
    raf(workspace, "import", *(topv2(options.data, "weather", split, spis) for split in ("train", "eval")))
    return workspace, raf(workspace, "train", "--recipe", "quick")


def packages(options):
    workspace, _ = cold_run(options, 25)
    folders = {"Package": options.keep / "onnx", "Package, int8": options.keep / "int8"}
    for folder, flags in zip(folders.values(), ([], ["--int8"]), strict=True):
        raf(workspace, "package", folder, *flags)
    return {"The run": get_run(Store.open(workspace)).folder, **folders}


def runtimes(options):
    models, texts = packages(options), options.keep / "texts.json"
    texts.write_text(json.dumps([one.text for one in sample(read(topv2(options.data, "weather", "test")), 300)]))
    heading("Runtime", "Ready, s", "Median, ms", "Mean, ms", "p99, ms", "Batched, a second", "Peak MB")
    for name, folder in models.items():
        done = run(sys.executable, "-c", LATENCY, folder, texts)
        ready, times, throughput = done.json
        spread = (np.median(times), np.mean(times), np.quantile(times, 0.99))
        row(name, f"{ready:.1f}", *(f"{1000 * each:.1f}" for each in spread), f"{throughput:.0f}", f"{done.peak:.0f}")

    rows, first = read(topv2(options.data, "weather", "eval")), None
    heading("Runtime", "Folder, MB", "Eval parses equal to the run's", "EM on eval")
    for name, folder in models.items():
        frames = [parse.frame for parse in Parser.load(folder).parse_many([one.text for one in rows], abstain=False)]
        first, size = first or frames, sum(file.stat().st_size for file in folder.iterdir()) / 1e6
        row(
            name, f"{size:.0f}", *(f"{100 * agreement(rows, frames, to):.2f}" for to in (first, [r.gold for r in rows]))
        )


def agreement(rows, frames, others):
    same = [same_frame(one.text, *pair) for one, pair in zip(rows, zip(frames, others, strict=True), strict=True)]
    return np.average(same, weights=[one.count for one in rows])


def retrain(options):
    """Each edit drops a row's last slot, which goes against the rest of the data and so is hard to learn."""
    workspace, cold = cold_run(options, 1000)
    store = Store.open(workspace)
    rows = [one for one in list_examples(store, ExampleFilter(split="train")) if one.gold.children]
    chosen = random.Random(0).sample(rows, 10)
    edited = [replace(one, frame=replace(one.gold, children=one.gold.children[:-1])) for one in chosen]
    update_examples(store, edited)
    warm = raf(workspace, "train", "--from", cold.json["run"])
    raf(workspace, "import", topv2(options.data, "weather", "test"))
    heading("Run", "Seconds", "Share of cold", "Test EM", "Edited rows parsed the new way")
    for name, done in {"cold": cold, "after ten edits": warm}.items():
        scores = raf(workspace, "evaluate", "--split", "test", "--run", done.json["run"]).json
        parses = Parser.load(get_run(store, done.json["run"]).folder).parse_many([one.text for one in edited])
        learned = sum(same_frame(one.text, one.gold, parse.frame) for one, parse in zip(edited, parses, strict=True))
        row(
            name, f"{done.wall:.1f}", f"{done.wall / cold.wall:.2f}", percent(scores["exact_match"]), f"{learned} of 10"
        )


def main():
    measures = {measure.__name__: measure for measure in (runtimes, retrain)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("measures", nargs="+", choices=measures)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        options.keep = Path(scratch)
        for name in options.measures:
            measures[name](options)


if __name__ == "__main__":
    main()
