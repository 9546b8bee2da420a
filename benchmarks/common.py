"""What the benchmarks share: reading data, running commands and printing tables."""

import json
import os
import random
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from raf_core import Parser, RafError
from raf_core.analysis.scoring import score
from raf_core.data.bank import build_bank
from raf_core.data.examples import make_example
from raf_core.data.frames import Frame, same_frame
from raf_core.formats.reading import read_paths
from raf_core.recipes import train

SOURCE_DOMAINS = ("alarm", "event", "messaging", "music", "navigation", "timer")
DOMAINS = (*SOURCE_DOMAINS, "reminder", "weather")


def topv2(data, domain, split, spis=None):
    """The path of a TOPv2 file. A low-resource one calls its eval split ``valid``."""
    if spis is None:
        return data / "topv2" / f"{domain}_{split}.tsv"
    return data / "topv2" / "low_resource_splits" / f"{domain}_{split.replace('eval', 'valid')}_{spis}spis.tsv"


def read(*paths):
    if not paths:
        raise RafError("The data folder lacks the files of this experiment.")
    return list(read_paths(paths).contents.examples)


def banking_rows(data, part):
    texts, labels = ((data / "banking77" / part / name).read_text("utf-8").splitlines() for name in ("seq.in", "label"))
    return [make_example(text, Frame(f"IN:{label}")) for text, label in zip(texts, labels, strict=True)]


def sample(examples, rows):
    """That many of the examples, always the same ones; all for 0."""
    return random.Random(0).sample(examples, rows) if rows and rows < len(examples) else examples


def descriptions(examples=False):
    """Model-written descriptions of TOPv2's labels; with ``examples``, the slots' name a few values of train rows."""
    names = ["topv2_descriptions.csv", *["topv2_descriptions_with_examples.csv"] * examples]
    files = (read_paths([Path(__file__).with_name(name)]).contents.descriptions for name in names)
    return {label: text for file in files for label, text in file.items()}


def live(rows, bank=None, **options):
    """The live parser of these rows. RAF_CACHE keeps the encoder's features."""
    folder = os.environ.get("RAF_CACHE")
    return Parser.fit(rows, bank or build_bank(rows), **{"cache": folder and Path(folder), **options})


def trained(request, folder=None):
    """The parser of a new run."""
    with tempfile.TemporaryDirectory() as scratch:
        train(request, folder or Path(scratch))
        return Parser.load(folder or scratch, request.cache)


def exact_match(parser, rows):
    return score(rows, parser.predict([example.text for example in rows])).exact_match


def calibration_error(rows, predictions, bins=10):
    confidence, counts = np.array([each.confidence for each in predictions]), np.array([one.count for one in rows])
    right = np.array([same_frame(one.text, one.gold, each.frame) for one, each in zip(rows, predictions, strict=True)])
    gaps = np.bincount((confidence * bins).astype(int).clip(max=bins - 1), (confidence - right) * counts)
    return np.abs(gaps).sum() / counts.sum()


@dataclass(frozen=True)
class Finished:
    """A process's standard output, its wall and CPU seconds, and its peak memory in MB."""

    out: str
    wall: float
    cpu: float
    peak: float

    @property
    def json(self):
        return json.loads(self.out)


def run(*command, **options):
    started = time.perf_counter()
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, text=True, **options) as process:
        out = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"This failed: {' '.join(map(str, command))}")
    return Finished(out, time.perf_counter() - started, usage.ru_utime + usage.ru_stime, megabytes(usage))


def raf(workspace, *arguments, **options):
    return run(sys.executable, "-m", "raf_app.cli", *arguments, "--workspace", workspace, "--json", **options)


def megabytes(usage):
    return usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6


def heading(*columns):
    print()
    row(*columns)
    print("|---" * len(columns) + "|", flush=True)


def row(*cells):
    print("|", " | ".join(f"{cell:,}" if type(cell) is int else str(cell) for cell in cells), "|", flush=True)


def percent(rate):
    return f"{100 * rate:.1f}"
