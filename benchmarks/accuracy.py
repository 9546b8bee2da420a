"""Test exact match of `quick` on TOPv2's low-resource splits, through the `raf` command, beside published figures.

    python benchmarks/accuracy.py DATA [--seeds 3] [--bank train|all]

DATA holds topv2/. Each setting imports its train and valid files and the domain's whole test file into a new
workspace, trains with the defaults and evaluates. Set RAF_CACHE to keep encoder features between runs.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

# Published models were first trained on the six other domains, and RAF's bank held the test scenarios.
SETTINGS = {
    ("weather", 25): "RAF 78.74, Span Pointer 74.74",
    ("reminder", 25): "Span Pointer 60.55, BART 63.31",
    ("weather", 1000): "RAF 88.17, Span Pointer 88.47",
}


def raf(workspace: Path, *arguments: object) -> dict:
    command = [sys.executable, "-m", "raf_app.cli", *map(str, arguments), "--workspace", str(workspace), "--json"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(done.stderr)
    return json.loads(done.stdout)


def measure(topv2: Path, domain: str, spis: int, seeds: int, bank: str, workspace: Path) -> list[dict]:
    files = [topv2 / "low_resource_splits" / f"{domain}_{split}_{spis}spis.tsv" for split in ("train", "valid")]
    raf(workspace, "import", *files, topv2 / f"{domain}_test.tsv")
    scores = []
    for seed in range(seeds):
        raf(workspace, "train", "--seed", seed, "--bank", bank)
        scores.append(raf(workspace, "evaluate", "--split", "test"))
    return scores


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--bank", choices=("train", "all"), default="train")
    parser.add_argument("--keep", type=Path, help="keep the workspaces in this folder")
    options = parser.parse_args()
    print(
        "| Setting | Test rows | EM | Each seed | EM-S | EM, oracle retrieval | EM, texts not in train | Published EM |"
    )
    print("|---|---|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        for (domain, spis), published in SETTINGS.items():
            workspace = (options.keep or Path(scratch)) / f"{domain}-{spis}"
            scores = measure(options.data / "topv2", domain, spis, options.seeds, options.bank, workspace)
            figures = [
                (
                    s["exact_match"],
                    s["scenario_match"],
                    s["oracle_retrieval"],
                    s["slices"]["not_in_train"]["exact_match"],
                )
                for s in scores
            ]
            mean, *others = (f"{100 * statistics.mean(column):.1f}" for column in zip(*figures, strict=True))
            each = ", ".join(f"{100 * row[0]:.1f}" for row in figures)
            cells = [f"{domain} {spis} SPIS", f"{scores[0]['n']:,}", mean, each, *others, published]
            print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
