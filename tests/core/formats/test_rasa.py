"""A Rasa project loses nothing on its way through a workspace, as seen by a reader that is not ours."""

import json
import re
from collections import Counter

import pytest
import yaml

from raf_core.data.examples import make_example
from raf_core.data.frames import Frame
from raf_core.formats.contents import Contents
from raf_core.formats.reading import read_paths
from raf_core.formats.writing import write_path
from raf_workspace import Workspace
from tests.core.formats.files import SAMPLES, notes_of, rows_of

ENTITY = re.compile(r"\[([^\]]+)\](?:\(([^:)]+)(?::([^)]+))?\)|(\{[^}]+\}|\[\{.*?\}\]))")


def canonical(entity):
    words, name, value, written = entity.groups()
    annotations = json.loads(written) if written else {"entity": name} | ({"value": value} if value else {})
    return f"<{words} {json.dumps(annotations, sort_keys=True)}>"


def facts(paths):
    """Every example and definition in these files, with all that is said about it, and their responses."""
    counts = Counter()
    for path in paths:
        document = yaml.safe_load(path.read_text(encoding="utf-8"))
        counts.update(json.dumps(pair) for pair in document.get("responses", {}).items())
        for item in document["nlu"]:
            examples = item.pop("examples")
            if isinstance(examples, str):
                examples = [{"text": line[1:]} for line in examples.splitlines()]
            for example in examples:
                text = example["text"].strip()
                example["text"] = ENTITY.sub(canonical, text) if "intent" in item else text
                counts[json.dumps([item, example], sort_keys=True)] += 1
    return counts


def added_by_a_round_trip(source, files, tmp_path):
    """The kinds of item that an export has beyond the original's, none of which may be lost."""
    workspace = Workspace.open(tmp_path / "workspace")
    assert workspace.import_files(source).added > 0
    assert workspace.import_files(source).added == 0
    assert workspace.export(tmp_path / "nlu.yml").losses == []
    original, exported = facts(files), facts([tmp_path / "nlu.yml"])
    assert original - exported == Counter()
    return {next(iter(json.loads(fact)[0])) for fact in exported - original}


def test_roles_groups_lookups_regexes_and_metadata_all_come_back(tmp_path):
    data = SAMPLES / "rasa_project/data"
    files = [data / "nlu.yml", data / "lookups.yml"]
    assert facts(files).total() == 21
    # An annotation's value is written out as a synonym too, and a lookup lists its slot's synonyms.
    assert added_by_a_round_trip(data.parent, files, tmp_path) == {"synonym", "lookup"}


def test_a_real_project_comes_back(shared_data, tmp_path):
    project = shared_data / "formats/rasa"
    assert added_by_a_round_trip(project, [project / "nlu.yml"], tmp_path) <= {"synonym"}


def test_a_projects_other_files_are_passed_over():
    notes = notes_of(read_paths([SAMPLES / "rasa_project"]))
    for name in ("config.yml", "endpoints.yml", "data/stories.yml"):
        assert f"rasa_project/{name}: Passed over" in notes


def as_rasa_reads(path):
    """The texts and spans that Rasa 3.6 finds, by the steps of its reader."""
    content = path.read_text(encoding="utf-8")
    content = content.encode().decode("raw_unicode_escape") if content.isascii() else content
    (item,) = yaml.safe_load(content)["nlu"]
    entries = item["examples"]
    (marked,) = (
        [line[2:] for line in entries.splitlines()] if isinstance(entries, str) else [it["text"] for it in entries]
    )
    marks = re.compile(r"\[([^\]]+?)\](?:\([^:)]+?(?::[^)]+)?\)|(\{[^}]+?\})|\[.*?\])")
    assert all(json.loads(mark[2])["entity"] for mark in marks.finditer(marked) if mark[2])
    return marks.sub(r"\1", marked), [mark[1] for mark in marks.finditer(marked)]


@pytest.mark.parametrize(
    ("text", "slots", "in_rasa", "loss"),
    [
        ("play Hello [Live]", [(5, 17, None)], ("play Hello (Live)", ["Hello (Live)"]), "became round"),
        ("a[0][1]", [], ("a(0)(1)", []), "became round"),
        ("x[0]{y}", [], ("x(0){y}", []), "became round"),
        ("see [this](link) in Oslo", [(20, 24, None)], ("see (this)(link) in Oslo", ["Oslo"]), "became round"),
        ("a [ b Oslo", [(6, 10, None)], ("a ( b Oslo", ["Oslo"]), "became round"),
        ("at six", [(3, 6, {"hour": 6})], ("at six", ["six"]), "that Rasa refuses"),
        ("play [live] jazz", [(12, 16, None)], ("play [live] jazz", ["jazz"]), None),
        ("open C:\\users", [], ("open C:\\users", []), None),
        ("type \\u00e9", [], ("type \\u00e9", []), None),
    ],
)
def test_rasa_reads_an_export_right_or_the_change_is_listed(tmp_path, text, slots, in_rasa, loss):
    examples = [make_example(text, Frame("IN:say", tuple(Frame("SL:it", (), *slot) for slot in slots)))]
    losses = write_path(tmp_path / "a.yml", Contents(examples)).losses
    assert as_rasa_reads(tmp_path / "a.yml") == in_rasa
    assert [loss in it for it in losses] == ([True] if loss else [])
    assert read_paths([tmp_path / "a.yml"]).contents.examples == examples


def test_an_example_that_was_edited_in_rasa_does_not_get_its_old_text_back(tmp_path):
    write_path(path := tmp_path / "a.yml", Contents([make_example("a[0][1]", "[IN:say ]")]))
    path.write_text(path.read_text().replace("a(0)(1)", "[b](it)"))
    assert rows_of(read_paths([path])) == [("b", "say", [("it", 0, 1)])]


def test_the_first_releases_offsets_and_escapes_are_still_read(read):
    example = '- text: "[a](b)\\u000ac"\n    metadata:\n      raf_slots:\n      - {entity: it, start: 7, end: 8}'
    assert rows_of(read("a.yml", f"nlu:\n- intent: say\n  examples:\n  {example}\n")) == [
        ("[a](b)\nc", "say", [("it", 7, 8)])
    ]


def test_a_name_that_rasa_refuses_is_listed(tmp_path):
    (loss,) = write_path(tmp_path / "a.yml", Contents([make_example("hi", "[IN:a/b/c ]")])).losses
    assert "more than one /" in loss


def test_escapes_count_only_in_a_file_that_is_all_ascii(read):
    content = "nlu:\n- intent: say\n  examples: |\n    - caf\\u00e9 \\ud83d\\ude00 C:\\users\n"
    assert rows_of(read("a.yml", content))[0][0] == "café 😀 C:\\users"
    assert rows_of(read("a.yml", f"{content}# é\n"))[0][0].startswith("caf\\u00e9")


def test_quotes_around_a_slots_name_and_sections_of_notes_are_no_data(read):
    imported = read("a.md", "## intent:go\n- to [Oslo]('city')\n## notes\n- ask later\n## intent:stop\n- halt\n")
    assert rows_of(imported) == [("to Oslo", "go", [("city", 3, 7)]), ("halt", "stop", [])]
    assert "section 'notes'" in notes_of(imported)


def test_anchors_and_merges_work(read):
    content = "nlu:\n- &base\n  intent: a\n  examples: |\n    - hi\n- <<: *base\n  intent: b\n"
    assert rows_of(read("a.yml", content)) == [("hi", "a", []), ("hi", "b", [])]


@pytest.mark.parametrize(
    ("item", "reason"),
    [
        ("- intent: a\n  examples: >\n    - hi\n    - ho", "Write examples: |"),
        ("- intent: a\n  examples:\n  - note: call mum", "does not read this example as text"),
        ("- intnet: a\n  examples: |\n    - hi", "must name an intent"),
    ],
)
def test_slips_in_yaml_are_refused_rather_than_misread(read, item, reason):
    reading = read("a.yml", f"nlu:\n{item}\n")
    assert reading.rows == 0
    assert reason in reading.rejected[0].reason


def test_markdowns_comments_and_lookup_files_are_listed(read):
    reading = read(
        "a.md", "<!-- ours -->\n## intent:a <!-- new -->\n* hi <!-- short -->\n+ ho\n## lookup:city\ncities.txt\n"
    )
    assert rows_of(reading) == [("hi", "a", []), ("ho", "a", [])]
    assert "cities.txt, and were left out" in notes_of(reading)
    assert "Comments are not kept" in notes_of(reading)
