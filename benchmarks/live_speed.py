"""How fast the live parser is. Run it with nothing else running.

python benchmarks/live_speed.py DATA ratios   a save, a command and a parse, each beside a baseline
python benchmarks/live_speed.py DATA growth   a save and the memory, at 1, 10 and 100 times the rows
python benchmarks/live_speed.py DATA what-if  trying an edit, beside saving it
"""

import argparse
import os
import resource
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from statistics import median

from common import heading, megabytes, raf, read, row, run, sample, topv2

from raf_core import Example, Frame
from raf_core.encoder.graphs import open_encoder
from raf_core.encoder.spec import encoder_spec
from raf_workspace.data.edits import add_example, add_examples, update_examples
from raf_workspace.data.examples import list_examples
from raf_workspace.data.labels import set_label
from raf_workspace.live.effects import effect_since
from raf_workspace.live.parser import TRAIN, live_now, live_parser, live_predictor
from raf_workspace.live.what_if import Description, what_if
from raf_workspace.storage.store import Store


def seconds(work, *given):
    began = time.perf_counter()
    work(*given)
    return time.perf_counter() - began


def new_rows(options, count):
    return sample(read(topv2(options.data, "weather", "train", 1000))[::-1], count)


def saves(options, store, count):
    """The seconds that taking in each of some saved examples takes."""
    times = []
    for number, example in enumerate(new_rows(options, count)):
        add_example(store, Example(f"{example.text} {'?' * number}!", example.frame, domain=example.domain))
        times.append(seconds(live_parser, store))
    return times


def ratios(options):
    folder = options.scratch / "ratios"
    raf(folder, "import", *(topv2(options.data, "weather", split, 25) for split in ("train", "eval")))
    cold, again = (raf(folder, "train", "--recipe", "quick").wall for _ in range(2))
    store = Store.open(folder)
    live_parser(store)
    save = median(saves(options, store, 9))
    add_example(store, Example("any hail due", Frame("IN:GET_WEATHER")))
    command = raf(folder, "parse", "--live", "will it rain in Oslo").wall
    parser, texts = (
        live_parser(store),
        [each.text for each in sample(read(topv2(options.data, "weather", "eval")), 300)],
    )
    encoder = open_encoder(encoder_spec(parser.encoder))
    pairs = [(seconds(parser.parse, text), seconds(encoder.encode, [text])) for text in texts]
    parse, encode = map(median, zip(*pairs, strict=True))
    heading("Work", "Seconds", "Beside", "Seconds", "Ratio")
    for name, ours, other, theirs in [
        ("Taking in a saved example", save, "A quick retrain, features cached", again),
        ("raf parse --live after an edit", command, "A cold quick run", cold),
        ("One parse", parse, "The encoder alone", encode),
    ]:
        row(name, f"{ours:.3g}", other, f"{theirs:.3g}", f"{ours / theirs:.3f}")


def what_ifs(options):
    """Each edit is tried and then made. A save is timed until the parser has it, and until its notice is complete."""
    heading("Train rows", "Edit", "What-if, s", "A save, s", "Ratio", "With its notice, s", "Ratio")
    for size in (200, 2000):
        store = Store.open(options.scratch / f"what-if-{size}")
        for split, count in (("train", size), ("eval", 200)):
            rows = sample(read(topv2(options.data, "weather", split)), count)
            add_examples(store, [replace(each, split=split) for each in rows])
        live_predictor(store).predict(list_examples(store), held_out=True)
        relabelled = [[replace(each, frame=Frame("IN:GET_SUNSET"))] for each in list_examples(store, TRAIN)[:7]]
        described = [Description("IN:GET_SUNSET", f"ask when it gets dark{'!' * number}") for number in range(7)]
        for name, proposals in (("A relabelling", relabelled), ("A description", described)):
            times = [(seconds(what_if, store, each), *_save(store, each)) for each in proposals]
            tried, saved, noticed = map(median, zip(*times, strict=True))
            row(size, name, *(f"{it:.2f}" for it in (tried, saved, tried / saved, noticed, tried / noticed)))


def _save(store, proposal):
    revision, earlier, began = store.revision(), live_predictor(store), time.perf_counter()
    if isinstance(proposal, Description):
        set_label(store, proposal.label, description=proposal.text)
    else:
        update_examples(store, proposal)
    live_parser(store)
    saved = time.perf_counter() - began
    return saved, saved + seconds(effect_since, store, revision, earlier)


def growth(options):
    heading("Train rows", "First fit, s", "A save, s", "Longest wait of a page, s", "Peak MB")
    for rows in (173, 1730, 17_300):
        print(run(sys.executable, __file__, options.data, "one-size", "--rows", rows).out, end="", flush=True)


def one_size(options):
    store = Store.open(options.scratch / "growth")
    add_examples(store, sample(read(topv2(options.data, "weather", "train")), options.rows))
    began, waits = time.perf_counter(), []
    while True:
        waits.append(time.perf_counter())
        behind = live_now(store).behind
        waits[-1] = time.perf_counter() - waits[-1]
        if not behind:
            break
    first, save = time.perf_counter() - began, median(saves(options, store, 5))
    peak = megabytes(resource.getrusage(resource.RUSAGE_SELF))
    row(options.rows, f"{first:.1f}", f"{save:.2f}", f"{max(waits):.1f}", f"{peak:.0f}")


def main():
    measures = {"ratios": ratios, "growth": growth, "what-if": what_ifs, "one-size": one_size}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("measure", choices=measures)
    parser.add_argument("--rows", type=int)
    options = parser.parse_args()
    os.environ.pop("RAF_CACHE", None)
    with tempfile.TemporaryDirectory() as scratch:
        options.scratch = Path(scratch)
        measures[options.measure](options)


if __name__ == "__main__":
    main()
