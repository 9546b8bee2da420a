"""Import all of TOPv2 through ``raf import``, and list the rows that are refused.

    python benchmarks/import_topv2.py DATA [--keep FOLDER]

The 24 main files go into a new workspace, then the 28 low-resource files, and then the main files again, which
must change nothing. ``--keep`` leaves a copy of the workspace as it is after the first step.
"""

import argparse
import json
import resource
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path


def raf(workspace, *arguments):
    """The command's JSON, and the CPU seconds that it took."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    command = [sys.executable, "-m", "raf_app.cli", "--workspace", workspace, "--json", *arguments]
    result = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return result, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder that holds topv2/")
    parser.add_argument("--keep", type=Path)
    options = parser.parse_args()
    main_files = sorted((options.data / "topv2").glob("*.tsv"))
    small_files = sorted((options.data / "topv2" / "low_resource_splits").glob("*.tsv"))
    print("| Files | Rows | Added | Duplicates | Refused | CPU seconds |\n|---|---|---|---|---|---|")
    refused = {}
    with tempfile.TemporaryDirectory() as workspace:
        for name, files in (("main", main_files), ("low-resource", small_files), ("main, again", main_files)):
            report, seconds = raf(workspace, "import", "--skip-invalid", *files)
            counts = report["added"], report["duplicates"], len(report["rejected"])
            cells = " | ".join(f"{count:,}" for count in (sum(counts), *counts))
            print(f"| {len(report['formats'])} {name} | {cells} | {seconds:.0f} |", flush=True)
            refused |= {(row["file"], row["line"]): row["reason"] for row in report["rejected"]}
            if name == "main":
                size = (Path(workspace) / "workspace.db").stat().st_size
                if options.keep:
                    shutil.copytree(workspace, options.keep)
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(f"\nDatabase after the main files: {size / 1e6:.0f} MB. Peak memory: {peak / 1e6:.0f} MB.")
    for (file, line), reason in refused.items():
        print(f"Refused: {file}, line {line}: {reason}")


if __name__ == "__main__":
    main()
