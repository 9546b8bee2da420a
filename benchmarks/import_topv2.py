"""Import all of TOPv2 through ``raf import``: what is refused, and how time and memory grow with the rows.

    python benchmarks/import_topv2.py DATA [--keep FOLDER]

One row and then every tenth row of the 24 main files go into workspaces of their own. Then the 24 files go whole into
another, and the 28 low-resource files after them. ``--keep`` leaves a copy of that workspace.
"""

import argparse
import shutil
import tempfile
from pathlib import Path

from common import heading, raf, row


def measure(name, workspace, files):
    """Import some files, print a line of the table, and return (rows, CPU seconds, peak MB)."""
    done = raf(workspace, "import", "--skip-invalid", *files)
    report, seconds, peak = done.json, done.cpu, done.peak
    counts = report["added"], report["duplicates"], len(report["rejected"])
    row(name, len(report["formats"]), sum(counts), *counts, f"{seconds:.1f}", f"{peak:.0f}")
    for refused in report["rejected"]:
        print("Refused: {file}, line {line}: {reason}".format_map(refused))
    return sum(counts), seconds, peak


def thinned(files, folder, step):
    folder.mkdir()
    for file in files:
        header, *rows = file.read_bytes().splitlines(keepends=True)
        (folder / file.name).write_bytes(b"".join([header, *rows[::step]]))
    return sorted(folder.iterdir())


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder that holds topv2/")
    parser.add_argument("--keep", type=Path)
    options = parser.parse_args()
    files = sorted((options.data / "topv2").glob("*.tsv"))
    heading("Import", "Files", "Rows", "Added", "Duplicates", "Refused", "CPU seconds", "Peak MB")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        start = measure("One row", folder / "a", thinned(files[:1], folder / "one", 10**9))
        tenth = measure("Every tenth row", folder / "b", thinned(files, folder / "tenth", 10))
        whole = measure("Main files", folder / "c", files)
        measure("Then low-resource", folder / "c", sorted((options.data / "topv2/low_resource_splits").glob("*.tsv")))
        size = (folder / "c" / "workspace.db").stat().st_size
        if options.keep:
            shutil.copytree(folder / "c", options.keep)
    rows, time, memory = ((big - base) / (small - base) for base, small, big in zip(start, tenth, whole, strict=True))
    print(f"\nBeyond the cost of one row, {rows:.1f} times the rows take {time:.1f} times the CPU time", end=" ")
    print(f"and {memory:.1f} times the memory. The database has {size / 1e6:.0f} MB.")


if __name__ == "__main__":
    main()
