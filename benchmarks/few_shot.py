"""Source domains, all domains and abstaining, on whole TOPv2 test files. It needs only raf_core.

    python benchmarks/few_shot.py DATA transfer zero added all elsewhere abstaining --keep DIR

transfer    six source domains first, then a low-resource split, with every split's scenarios in the bank
zero        the source run, given weather's scenarios and descriptions but no example or example value
added       weather's scenarios added to the source run's bank: what they reach, and what they steal
all         all eight domains, with every split's scenarios in the bank
elsewhere   formats/bio split in two, beside tools/crf.py (pip install sklearn-crfsuite)
abstaining  weather 100 SPIS without its unsupported rows, against the other domains

--keep holds the two long runs and the encoder's features for next time. Tune with --split eval.
"""

import argparse
import os
import random
import resource
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from statistics import mean

import numpy as np
from common import (
    DOMAINS,
    SOURCE_DOMAINS,
    calibration_error,
    descriptions,
    exact_match,
    heading,
    live,
    megabytes,
    percent,
    read,
    row,
    run,
    sample,
    topv2,
    trained,
)

from raf_core import Parser
from raf_core.analysis.scoring import is_unsupported, score
from raf_core.data.bank import Bank, build_bank
from raf_core.data.notation import read_scenario
from raf_core.formats.contents import Contents
from raf_core.formats.writing import write_path
from raf_core.pipeline.decide import DEFAULT_THRESHOLD
from raf_core.training.choice import choose_recipe
from raf_core.training.request import TrainingRequest

TRANSFERS = {
    ("weather", 25): "RAF 78.74",
    ("reminder", 25): "Span Pointer 60.55, BART 63.31",
    ("weather", 1000): "RAF 88.17, Span Pointer 88.47",
}


def fit(options, rows, held_out, bank=None, *, folder=None, **more):
    """By the recipe that `raf train` would choose, which from another run is that run's."""
    recipe = "quick" if more.get("parent") else choose_recipe(len(rows), has_slots=True).recipe
    request = TrainingRequest(rows, held_out, bank or build_bank(rows), recipe, cache=options.cache, **more)
    return trained(request, folder)


def scenarios(rows):
    return {example.gold.scenario for example in rows}


def of_domains(options, domains, split):
    return read(*(topv2(options.data, domain, split) for domain in domains))


def source(options):
    folder = options.keep / "source"
    if not folder.exists():
        rows, held_out = (of_domains(options, SOURCE_DOMAINS, split) for split in ("train", "eval"))
        fit(options, rows, held_out, build_bank(rows, descriptions=descriptions()), folder=folder)
        print(f"The source run has {len(rows):,} distinct rows; {time.process_time():.0f} s of CPU so far.")
    return folder


def transfer(options):
    parent = source(options)
    heading("Target", "Starts from", "EM", "Each seed", "Published")
    for (domain, spis), published in TRANSFERS.items():
        if domain not in options.targets or options.spis not in (None, spis):
            continue
        rows, held_out = (read(topv2(options.data, domain, split, spis)) for split in ("train", "eval"))
        scored = of_domains(options, [domain], options.split)
        bank = build_bank(rows, scenarios([*held_out, *scored]), descriptions())
        for name, start in {"the source run": parent, **({"nothing": None} if options.cold else {})}.items():
            parsers = (fit(options, rows, held_out, bank, seed=seed, parent=start) for seed in range(options.seeds))
            found = [exact_match(parser, sample(scored, options.rows)) for parser in parsers]
            row(f"{domain} {spis} SPIS", name, percent(mean(found)), ", ".join(map(percent, found)), published)


def zero(options):
    heading("Domain", "Descriptions", "EM", "EM-S", "Intent accuracy")
    for domain in options.targets:
        scored = of_domains(options, [domain], options.split)
        known = tuple(sorted(scenarios(of_domains(options, [domain], "train"))))
        for name, described in {"model-written": descriptions(), "automatic": {}}.items():
            rows = sample(scored, options.rows)
            parser = live([], Bank(known, described), run=source(options), cache=options.cache)
            scores = score(rows, parser.predict([example.text for example in rows]))
            row(
                domain,
                name,
                *(percent(scores.rate(key)) for key in ("exact_match", "scenario_match", "intent_accuracy")),
            )


def added(options):
    """Weather's scenarios join the source run's own bank, with descriptions and no examples."""
    parser = Parser.load(source(options), options.cache)
    new = scenarios(of_domains(options, ["weather"], "train"))
    roots = {read_scenario(scenario).label for scenario in new}
    bank = replace(parser.bank, scenarios=tuple(sorted({*parser.bank.scenarios, *new})))
    grown = live(of_domains(options, SOURCE_DOMAINS, "train"), bank, run=source(options), cache=options.cache)
    heading("Utterances", "Rows", "Given a weather intent", "EM before", "EM after")
    for name, domains in {"weather": ["weather"], "source domains": SOURCE_DOMAINS}.items():
        rows = sample(of_domains(options, domains, options.split), options.rows or 2000)
        found = grown.predict([example.text for example in rows])
        taken = mean(each.frame.label in roots for each in found)
        row(name, len(rows), *map(percent, (taken, exact_match(parser, rows), score(rows, found).exact_match)))


def everything(options):
    rows, held_out, scored = (of_domains(options, DOMAINS, split) for split in ("train", "eval", options.split))
    bank, started = build_bank(rows, scenarios([*held_out, *scored]), descriptions()), time.process_time()
    if not (folder := options.keep / "all").exists():
        fit(options, rows, held_out, bank, folder=folder)
        minutes, peak = (time.process_time() - started) / 60, megabytes(resource.getrusage(resource.RUSAGE_SELF))
        print(f"\nAll domains trained in {minutes:.0f} min of CPU, with a peak of {peak / 1000:.1f} GB.", flush=True)
    parser = Parser.load(folder, options.cache)
    scored = sample(scored, options.rows)
    found = parser.predict([example.text for example in scored])
    heading("Domain", "Rows", "EM", "EM-S")
    for domain in (*DOMAINS, "all"):
        pairs = [pair for pair in zip(scored, found, strict=True) if domain in (pair[0].domain, "all")]
        scores = score(*zip(*pairs, strict=True))
        row(domain, scores.n, percent(scores.exact_match), percent(scores.rate("scenario_match")))


def elsewhere(options):
    """Each seed makes its own split. The CRF reads TOPv2's format, so both halves are written in it."""
    rows = [replace(one, count=1) for one in read(options.data / "formats" / "bio") for _ in range(one.count)]
    heading("Seed", "Train rows", "Test rows", "Ours", "CRF")
    results = []
    for seed in range(options.seeds):
        random.Random(seed).shuffle(rows)
        halves = rows[: len(rows) // 2], rows[len(rows) // 2 :]
        with tempfile.TemporaryDirectory() as scratch:
            paths = [Path(scratch, f"{name}.tsv") for name in ("first", "second")]
            for path, half in zip(paths, halves, strict=True):
                write_path(path, Contents(half), format="topv2")
            crf = run(sys.executable, options.data.resolve().parent / "tools" / "crf.py", *paths).out
        ours = exact_match(fit(options, halves[0], [], seed=seed), halves[1])
        results.append((ours, float(crf.rpartition("em=")[2]) / 100))
        row(seed, *map(len, halves), *map(percent, results[-1]))
    row("mean", "", "", *(percent(mean(column)) for column in zip(*results, strict=True)))


def abstaining(options):
    def supported(rows):
        return [example for example in rows if not is_unsupported(example.gold)]

    def declined(rows, predictions):
        below = [each.familiarity < DEFAULT_THRESHOLD for each in predictions]
        return np.average(below, weights=[example.count for example in rows])

    rows, held_out = (supported(read(topv2(options.data, "weather", split, 100))) for split in ("train", "eval"))
    own = sample(supported(of_domains(options, ["weather"], options.split)), options.rows)
    others = sample(of_domains(options, DOMAINS[:-1], options.split), options.rows)
    heading("Seed", "Other domains declined", "Supported weather declined", "Expected calibration error")
    caught = None
    for seed in range(options.seeds):
        parser = fit(options, rows, held_out, seed=seed)
        found = parser.predict([example.text for example in own])
        # Familiarity comes from the frozen encoder alone, so it is the same for every seed.
        caught = caught or declined(others, parser.predict([example.text for example in others]))
        row(seed, percent(caught), percent(declined(own, found)), f"{calibration_error(own, found):.3f}")


def main():
    measures = {each.__name__: each for each in (source, transfer, zero, added, elsewhere, abstaining)} | {
        "all": everything
    }
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("measures", nargs="+", choices=measures)
    parser.add_argument("--keep", type=Path)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--split", choices=("eval", "test"), default="test")
    parser.add_argument("--rows", type=int, default=0, help="score a sample of this size")
    parser.add_argument("--targets", nargs="+", default=["weather", "reminder"], help="for transfer and zero")
    parser.add_argument("--spis", type=int, help="transfer: only splits of this size")
    parser.add_argument("--cold", action="store_true", help="transfer: also train without the source run")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        options.keep = options.keep or Path(scratch)
        options.cache = Path(os.environ.get("RAF_CACHE") or options.keep / "features")
        for name in options.measures:
            measures[name](options)


if __name__ == "__main__":
    main()
