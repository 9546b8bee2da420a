"""Real files give the rows that their formats imply. ``benchmarks/import_formats.py`` does all of TOPv2 as well."""

import json

import pytest

from raf_core.formats.reading import read_paths


@pytest.mark.parametrize(
    ("path", "format", "rows"),
    [
        ("formats/top", "top", 4462),
        ("formats/snips", "snips", 2100),
        ("formats/bio", "bio", 700),
        ("formats/massive", "massive", 500),
        ("formats/rasa", "rasa", 578),
        ("formats/dialogflow", "dialogflow", 7),
        ("formats/luis", "luis", 27),
        ("mtop/en_eval.txt", "mtop", 2235),
        ("topv2/music_eval.tsv", "topv2", 1573),
        ("topv2/low_resource_splits/reminder_train_25spis.tsv", "topv2", 493),
    ],
)
def test_every_row_is_read(shared_data, path, format, rows):
    reading = read_paths([shared_data / path])
    assert (set(reading.formats.values()), reading.rows, reading.rejected) == ({format}, rows, [])
    assert sum(example.count for example in reading.contents.examples) == rows
    assert not any("not UTF-8" in note.reason for note in reading.notes)
    paperwork = [file.name for pattern in ("LICENSE*", "README") for file in (shared_data / path).glob(pattern)]
    assert set(paperwork) <= {note.file.rpartition("/")[2] for note in reading.notes if "Passed over" in note.reason}


def test_a_language_of_mtop_is_read_through_a_mapping(shared_data):
    path = shared_data / "mtop/six_languages_dev.json"
    reading = read_paths([path], columns={"text": "question.th", "frame": "mr.slot_intent.th"})
    assert reading.rows + len(reading.rejected) == len(json.loads(path.read_bytes()))
    assert len(reading.rejected) == 7
    assert all("does not contain" in refusal.reason for refusal in reading.rejected)
