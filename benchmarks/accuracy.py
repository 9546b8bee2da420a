"""Test exact match of `raf train` on TOPv2's low-resource splits, through the `raf` command, beside published figures.

    python benchmarks/accuracy.py DATA [--seeds 3] [--spis 25] [--bank train|all]

DATA holds topv2/. Each setting imports its train and valid files and the domain's whole test file into a new
workspace, trains with the defaults and evaluates. Set RAF_CACHE to keep encoder features between runs.
"""

import argparse
import statistics
import tempfile
from pathlib import Path

from common import heading, percent, raf, row, topv2

# Published models were first trained on the six other domains, and RAF's bank held the test scenarios.
SETTINGS = {
    ("weather", 25): "RAF 78.74, Span Pointer 74.74",
    ("reminder", 25): "Span Pointer 60.55, BART 63.31",
    ("weather", 1000): "RAF 88.17, Span Pointer 88.47",
}


def measure(data, domain, spis, seeds, bank, workspace):
    files = [topv2(data, domain, split, spis) for split in ("train", "eval")]
    raf(workspace, "import", *files, topv2(data, domain, "test"))
    scores = []
    for seed in range(seeds):
        raf(workspace, "train", "--seed", seed, "--bank", bank)
        scores.append(raf(workspace, "evaluate", "--split", "test").json)
    return scores


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--spis", type=int, help="only the splits of this size")
    parser.add_argument("--bank", choices=("train", "all"), default="train")
    parser.add_argument("--keep", type=Path, help="keep the workspaces in this folder")
    options = parser.parse_args()
    heading("Setting", "Test rows", "EM", "Each seed", "EM-S", "Oracle retrieval", "Texts not in train", "Published")
    with tempfile.TemporaryDirectory() as scratch:
        for (domain, spis), published in SETTINGS.items():
            if options.spis not in (None, spis):
                continue
            workspace = (options.keep or Path(scratch)) / f"{domain}-{spis}"
            scores = measure(options.data, domain, spis, options.seeds, options.bank, workspace)
            columns = [[one[key] for one in scores] for key in ("exact_match", "scenario_match", "oracle_retrieval")]
            columns.append([one["slices"]["not_in_train"]["exact_match"] for one in scores])
            mean, *others = (percent(statistics.mean(column)) for column in columns)
            row(f"{domain} {spis} SPIS", scores[0]["n"], mean, ", ".join(map(percent, columns[0])), *others, published)


if __name__ == "__main__":
    main()
