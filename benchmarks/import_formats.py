"""Import every public file through ``raf import``, and compare its rows with a count made without our readers.

python benchmarks/import_formats.py DATA
"""

import argparse
import json
import re
import sys
import tempfile
import time
import zipfile
from contextlib import suppress
from pathlib import Path

from common import heading, raf, row

from raf_core.formats.limits import MAX_ROWS, LimitError
from raf_core.formats.reading import read_paths

LANGUAGES = ("en", "de", "es", "fr", "hi", "th")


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
    heading("Path", "Read as", "Files", "Rows implied", "Imported", "Refused", "Passed over")
    wrong = []
    for number, (name, path, options, implied) in enumerate(implied_rows(data)):
        report = raf(scratch / f"files-{number}", "import", path, *options, "--skip-invalid").json
        rows, refused, formats = report["added"] + report["duplicates"], len(report["rejected"]), report["formats"]
        passed = [Path(note["file"]).name for note in report["notes"] if note["reason"].startswith("Passed over")]
        row(name, ", ".join(set(formats.values())), len(formats), implied, rows, refused, ", ".join(passed))
        if rows + refused != implied:
            wrong.append(name)
    if wrong:
        sys.exit(f"The counts differ for {', '.join(wrong)}.")


def row_limit(scratch):
    """The time to refuse a file one row past the limit, beside that of reading a fortieth as many rows."""
    heading("File", "Refusing 2,000,001 rows (s)", "Reading 50,000 rows (s)")
    for name, header, line in (("a.csv", "text,intent\n", "say %d,x\n"), ("a.jsonl", "", '{"text": "say %d"}\n')):
        times = []
        for rows in (MAX_ROWS + 1, MAX_ROWS // 40):
            (scratch / name).write_text(header + "".join(line % number for number in range(rows)))
            start = time.perf_counter()
            with suppress(LimitError):
                read_paths([scratch / name])
            times.append(f"{time.perf_counter() - start:.1f}")
        row(name, *times)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder that holds topv2/, mtop/ and formats/")
    with tempfile.TemporaryDirectory() as scratch:
        every_file(parser.parse_args().data, Path(scratch))
        row_limit(Path(scratch))


if __name__ == "__main__":
    main()
