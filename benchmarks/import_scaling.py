"""Import every public file through ``raf import``, and one large file at two sizes.

    python benchmarks/import_scaling.py DATA [--only files|growth] [--formats jsonl csv …]

``files`` compares the rows of each import with a count made here, without the workbench's readers. ``growth`` imports
one row, 18,000 and 180,000 rows of TOPv2 as a single file, and compares CPU time and peak memory beyond that of one row.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

SIZES = (1, 18_000, 180_000)
LANGUAGES = ("en", "de", "es", "fr", "hi", "th")


def raf(*arguments):
    """What a command reports, its CPU seconds and its peak memory in MB."""
    command = [sys.executable, "-m", "raf_app.cli", *map(str, arguments), "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"This failed: {' '.join(command)}")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
    return json.loads(output), usage.ru_utime + usage.ru_stime, peak


def lines(path):
    return [line for line in path.read_bytes().splitlines() if line.strip()]


def loaded(path):
    return json.loads(path.read_bytes())


def implied_rows(data):
    """Each path to import, with its options and the rows that its format implies."""
    formats, languages = data / "formats", data / "mtop/six_languages_dev.json"
    agent = zipfile.ZipFile(formats / "dialogflow/weather-agent.zip")
    phrases = [name for name in agent.namelist() if name.startswith("intents/") and "_usersays_" in name]
    intents = [item for item in (formats / "rasa/nlu.yml").read_text().split("\n- ") if item.startswith("intent:")]
    counts = {
        "topv2": sum(len(lines(file)) - 1 for file in (data / "topv2").rglob("*.tsv")),
        "mtop/en_eval.txt": len(lines(data / "mtop/en_eval.txt")),
        "mtop/en_train.json": len(loaded(data / "mtop/en_train.json")),
        "formats/top": len(lines(formats / "top/eval.tsv")),
        "formats/snips": sum(len(rows) for file in formats.glob("snips/*.json") for rows in loaded(file).values()),
        "formats/bio": len(lines(formats / "bio/label")),
        "formats/massive": len(lines(formats / "massive/en-US.jsonl")),
        "formats/rasa": sum(len(re.findall(r"(?m)^ +- ", intent)) for intent in intents),
        "formats/dialogflow": sum(len(json.loads(agent.read(name))) for name in phrases),
        "formats/luis": len(loaded(formats / "luis/FlightBooking.json")["utterances"]),
    }
    yield from ((name, data / name, [], rows) for name, rows in counts.items())
    for code in LANGUAGES:
        mapping = ["--column", f"text=question.{code}", "--column", f"frame=mr.slot_intent.{code}"]
        yield f"mtop/{languages.name}, {code}", languages, mapping, len(loaded(languages))


def every_file(data, scratch):
    print("| Path | Read as | Files | Rows implied | Imported | Refused | Passed over |\n" + "|---" * 7 + "|")
    wrong = []
    for number, (name, path, options, implied) in enumerate(implied_rows(data)):
        report = raf("import", path, *options, "--skip-invalid", "--workspace", scratch / f"files-{number}")[0]
        rows, refused, formats = report["added"] + report["duplicates"], len(report["rejected"]), report["formats"]
        passed = [Path(note["file"]).name for note in report["notes"] if note["reason"].startswith("Passed over")]
        cells = name, ", ".join(set(formats.values())), len(formats), f"{implied:,}", f"{rows:,}", refused
        print("|", " | ".join(map(str, cells)), "|", ", ".join(passed), "|", flush=True)
        if rows + refused != implied:
            wrong.append(name)
    if wrong:
        sys.exit(f"The counts differ for {', '.join(wrong)}.")


def growth(data, scratch, formats):
    files = [lines(file) for file in sorted((data / "topv2").glob("*.tsv"))]
    rows = [row for file in files for row in file[1:]][: SIZES[-1]]
    costs = {format: [] for format in formats}
    for size in SIZES:
        source = scratch / f"{size}.tsv"
        source.write_bytes(b"\n".join([files[0][0], *rows[:: len(rows) // size]]))
        first = raf("import", source, "--workspace", scratch / f"source-{size}")[1:]
        for format in formats:
            cost, path = first, scratch / f"{size}.{format}"
            if format != "tsv":
                raf("export", path, "--workspace", scratch / f"source-{size}")
                cost = raf("import", path, "--workspace", scratch / f"{format}-{size}")[1:]
            costs[format].append(cost)
    print("\n| Format | 1 row | 18,000 rows | 180,000 rows | Time ratio | Memory ratio |\n" + "|---" * 6 + "|")
    for format, measured in costs.items():
        ratios = [f"{(large - one) / (small - one):.1f}" for one, small, large in zip(*measured, strict=True)]
        print("|", " | ".join([format, *(f"{time:.1f} s, {peak:.0f} MB" for time, peak in measured), *ratios]), "|")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder that holds topv2/, mtop/ and formats/")
    parser.add_argument("--only", choices=["files", "growth"])
    parser.add_argument(
        "--formats", nargs="+", default=["tsv"], choices=["tsv", "jsonl", "csv", "xlsx", "yml", "conll"]
    )
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if options.only != "growth":
            every_file(options.data, Path(scratch))
        if options.only != "files":
            growth(options.data, Path(scratch), options.formats)


if __name__ == "__main__":
    main()
