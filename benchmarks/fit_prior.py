"""Fit the shipped prior, and write it into raf_core/prior.

    python benchmarks/fit_prior.py DATA [STEP ...] [--keep DIR] [--seed 0]

readers    a reader of the default encoder from all the source domains, and one without each fold of them
kernels    the widths, views and penalties of the ridge's kernels
weigher    the networks that correct the ridge's logits
decisions  the weights that rank frames and give the confidence
others     readers of the other encoders that a workspace may choose

With no step, it does them all: the last in a second process, and the rest in this order. Each step after the first sees
a domain through a reader that was trained without it, so it trusts a reader only as far as that carries over to new
domains. --keep holds those readers.
"""

import argparse
import json
import os
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import asdict, replace
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np
from prior.decisions import fit_confidence, fit_ranking
from prior.episodes import Episode, episodes
from prior.kernels import fit_kernels
from prior.reader import prepare, train_reader
from prior.sources import FOLDS, source_domains
from prior.weigher import gather, train_weigher
from safetensors.numpy import load_file, save_file

import raf_core.prior
from raf_core.config import Config, Fitted
from raf_core.encoder.choice import ACCURATE, ENGLISH, FAST, MULTILINGUAL
from raf_core.encoder.graphs import open_encoder
from raf_core.encoder.spec import encoder_spec
from raf_core.model.ridge.fitting import Fit, fit_ridge
from raf_core.model.ridge.prior import ScenarioPrior
from raf_core.prior.reader import Reader
from raf_core.prior.stored import Prior
from raf_core.prior.weigher import Weigher

FOLDER = Path(raf_core.prior.__file__).parent
STEPS = ("readers", "kernels", "weigher", "decisions", "others")
EPISODES = {"kernels": 200, "weigher": 2000, "decisions": 250}
START = {
    **dict.fromkeys(("intent", "intent_share", "tag", "slot", "outside", "context", "order", "breadth"), 1.0),
    **dict.fromkeys(("marks", "inside", "bare_value", "change", "outside_bank", "leaf"), 0.0),
    **dict.fromkeys(("bank_rows", "smoothing", "sentence_gamma", "word_gamma"), 2.0),
    **dict.fromkeys(("intent_balance", "slot_balance"), 0.0),
    **dict.fromkeys(("sentence_penalties", "word_penalties"), dict.fromkeys(("example", "description", "value"), 0.1)),
    # A view that starts at 0 stays there. The middle layer suits assistants, but does harm in customer support.
    "sentence_views": {"middle": 0.0, **dict.fromkeys(("sentence", "embeddings", "letters", "act"), 1 / 4)},
    "word_views": dict.fromkeys(("embedding", "context", "before", "after", "shape", "kind"), 1 / 6),
}
"""Neutral numbers, so that nothing of an earlier fit carries over."""


class Fitting:
    def __init__(self, options: argparse.Namespace) -> None:
        self.data, self.keep, self.seed = options.data, options.keep, options.seed
        self.cache = Path(os.environ.get("RAF_CACHE") or self.keep / "features")
        self.domains, self.encoder = source_domains(self.data), open_encoder(encoder_spec(ENGLISH[FAST]), self.cache)
        self.numbers = Config().fitted

    def readers(self) -> None:
        prepared, made = prepare(self.data, self.domains, self.encoder, self.seed)
        for fold in range(-1, len(FOLDS)):
            reader = train_reader([each for each in prepared if each.fold != fold], made, self.encoder, self.seed)
            save(reader, self.keep / f"fold-{fold}.safetensors" if fold >= 0 else reader_path(ENGLISH[FAST]))

    def others(self) -> None:
        """The multilingual encoder's figures are on MASSIVE's translations, so its reader sees none of that set."""
        unseen = [domain for domain in self.domains if not domain.name.startswith("massive")]
        for name, domains in ((MULTILINGUAL[FAST], unseen), (ENGLISH[ACCURATE], self.domains)):
            encoder = open_encoder(encoder_spec(name), self.cache)
            save(train_reader(*prepare(self.data, domains, encoder, self.seed), encoder, self.seed), reader_path(name))

    def kernels(self) -> None:
        self.numbers = replace(self.numbers, **START)
        self.numbers = fit_kernels(self.fits("kernels", None), self.numbers, self.seed)

    def weigher(self) -> None:
        weigher, self.numbers = train_weigher(*gather(self.fits("weigher", Weigher({}))), self.numbers, self.seed)
        save_file(dict(weigher.weights), FOLDER / "weigher.safetensors")

    def decisions(self) -> None:
        fits = list(self.fits("decisions", Weigher(load_file(FOLDER / "weigher.safetensors"))))
        # The first ranking finds the rivals that the second must tell apart.
        for step in (fit_ranking, fit_ranking, fit_confidence):
            self.numbers = step(
                [(episode, renumbered(fit, self.numbers)) for episode, fit in fits], self.numbers, self.seed
            )

    def fits(self, step: str, weigher: Weigher | None) -> Iterator[tuple[Episode, Fit]]:
        """Every fifth episode is without a reader, as most encoders are. The kernels need one."""
        readers = [Reader.from_arrays(load_file(self.keep / f"fold-{at}.safetensors")) for at in range(len(FOLDS))]
        config = Config(self.numbers)
        for at, episode in enumerate(episodes(self.domains, EPISODES[step], f"{step} {self.seed}")):
            prior = Prior(readers[episode.fold] if at % 5 or not weigher else None, weigher)
            fit = fit_ridge(episode.rows, episode.bank, config, self.encoder, prior)
            for system in filter(None, (fit.sentences, fit.words)):
                system.release()
            yield episode, fit


def renumbered(fit: Fit, numbers: Fitted) -> Fit:
    """The fit under other numbers for the steps after its regressions."""
    ridge = fit.ridge
    added = numbers.bank_rows - ridge.config.fitted.bank_rows
    prior = ScenarioPrior({scenario: weight + added for scenario, weight in ridge.prior.weights.items()}, numbers)
    return replace(fit, ridge=replace(ridge, config=Config(numbers), prior=prior, calibration=numbers.confidence))


def reader_path(encoder: str) -> Path:
    return FOLDER / f"reader-{encoder.split('/')[-1]}.safetensors"


def save(reader: Reader, path: Path) -> None:
    save_file({name: array.astype(np.float16) for name, array in reader.weights.items()}, path)


def rounded(value: object) -> object:
    if isinstance(value, Mapping):
        return {name: rounded(each) for name, each in value.items()}
    return list(map(rounded, value)) if isinstance(value, tuple) else float(f"{value:.3g}")


def run(options: argparse.Namespace, steps: Sequence[str]) -> None:
    fitting = Fitting(options)
    for step in steps:
        started = time.perf_counter()
        getattr(fitting, step)()
        if step not in ("readers", "others"):
            (FOLDER / "fitted.json").write_text(json.dumps(rounded(asdict(fitting.numbers)), indent=1) + "\n")
            fitting.numbers = Config().fitted
        print(f"{step}: {time.perf_counter() - started:.0f} s", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("steps", nargs="*", help=", ".join(STEPS))
    parser.add_argument("--keep", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    if unknown := set(options.steps) - set(STEPS):
        parser.error(f"There is no step {unknown.pop()}.")
    with tempfile.TemporaryDirectory() as scratch:
        options.keep = options.keep or Path(scratch)
        options.keep.mkdir(parents=True, exist_ok=True)
        steps = options.steps or STEPS
        os.environ["OMP_NUM_THREADS"] = "1"  # A core for each process, whatever the machine has.
        with ProcessPoolExecutor(2, get_context("spawn")) as pool:
            parts = ([step for step in steps if (step == "others") == is_other] for is_other in (False, True))
            list(pool.map(partial(run, options), filter(None, parts)))


if __name__ == "__main__":
    main()
