"""How long training and parsing take. Run it with nothing else running.

    python benchmarks/speed.py DATA peers --diet PYTHON   cold training and latency, beside DIET and the CRF
    python benchmarks/speed.py DATA retrain               a retrain after ten edits, against a cold run

PYTHON has rasa==3.6.21, and this Python needs sklearn-crfsuite. Times are those of whole `raf` processes, and a cold
run has an empty cache. --keep holds the weather 25 SPIS workspace and its packages for the next measure.
"""

import argparse
import json
import os
import random
import re
import subprocess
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
    return workspace, raf(workspace, "train")


def packages(options):
    workspace = options.keep / "weather-25"
    if not workspace.exists():
        cold_run(options, 25)
    folders = {"ONNX": options.keep / "onnx", "ONNX, int8": options.keep / "int8"}
    for folder, flags in zip(folders.values(), ([], ["--int8"]), strict=True):
        if not folder.exists():
            raf(workspace, "package", folder, *flags)
    return {"torch": get_run(Store.open(workspace)).folder, **folders}


def peers(options):
    files = topv2(options.data, "weather", "train", 25), topv2(options.data, "weather", "test")
    tools, cold = options.data.resolve().parent / "tools", cold_run(options, 25)[1]
    crf = run(sys.executable, tools / "crf.py", *files)
    diet = run(options.diet, tools / "diet.py", *files, 300, stderr=subprocess.DEVNULL)
    reports = [dict(re.findall(r"(\w+)=([\d.]+)", peer.out.splitlines()[-1])) for peer in (diet, crf)]
    heading("Training on weather 25 SPIS", "Seconds", "Share of DIET's", "EM on a sample of test")
    row("raf train, whole process", f"{cold.wall:.1f}", f"{cold.wall / float(reports[0]['train_s']):.3f}", "")
    for name, report in zip(("DIET, training only", "CRF, training only"), reports, strict=True):
        row(name, report["train_s"], "", report["em"])

    models, texts = packages(options), options.keep / "texts.json"
    texts.write_text(json.dumps([example.text for example in sample(read(files[1]), 300)]))
    heading("Runtime", "Ready, s", "Median, ms", "Mean, ms", "p99, ms", "Batched, a second", "Peak MB")
    for name, folder in models.items():
        done = run(sys.executable, "-c", LATENCY, folder, texts)
        ready, times, throughput = done.json
        spread = (np.median(times), np.mean(times), np.quantile(times, 0.99))
        row(name, f"{ready:.1f}", *(f"{1000 * each:.1f}" for each in spread), f"{throughput:.0f}", f"{done.peak:.0f}")
    row("DIET", "", "", reports[0]["ms_per_parse"], "", "", "")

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
    measures = {measure.__name__: measure for measure in (peers, retrain)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("measures", nargs="+", choices=measures)
    parser.add_argument("--diet", metavar="PYTHON")
    parser.add_argument("--keep", type=Path)
    options = parser.parse_args()
    if "peers" in options.measures and not options.diet:
        parser.error("peers needs --diet")
    with tempfile.TemporaryDirectory() as scratch:
        options.keep = options.keep or Path(scratch)
        # peers goes first: a child's peak memory counts its parent's, and retrain loads torch here.
        for name in sorted(options.measures, key=list(measures).index):
            measures[name](options)


if __name__ == "__main__":
    main()
