"""A Rasa project loses nothing on its way through a workspace, as seen by a reader that is not ours."""

import json
import re
from collections import Counter

import pytest
import yaml

from raf_core.data.examples import make_example
from raf_core.formats import Contents, read_paths, write_path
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


def through_a_workspace(source, tmp_path):
    workspace = Workspace.open(tmp_path / "workspace")
    assert workspace.import_files(source).added > 0
    assert workspace.import_files(source).added == 0
    assert workspace.export(tmp_path / "nlu.yml").losses == []
    return facts([tmp_path / "nlu.yml"])


def test_roles_groups_lookups_regexes_and_metadata_all_come_back(tmp_path):
    data = SAMPLES / "rasa_project/data"
    original = facts([data / "nlu.yml", data / "lookups.yml"])
    assert original.total() == 21
    assert through_a_workspace(data.parent, tmp_path) == original


def test_a_real_project_comes_back(shared_data, tmp_path):
    project = shared_data / "formats/rasa"
    assert through_a_workspace(project, tmp_path) == facts([project / "nlu.yml"])


def test_a_projects_other_files_are_passed_over():
    notes = notes_of(read_paths([SAMPLES / "rasa_project"]))
    for name in ("config.yml", "endpoints.yml", "data/stories.yml"):
        assert f"rasa_project/{name}: Passed over" in notes


def test_text_that_looks_like_markup_stays_text(tmp_path):
    contents = Contents([make_example("see [this](link) in Oslo", "[IN:see [SL:city Oslo ] ]")])
    written = write_path(tmp_path / "a.yml", contents)
    assert read_paths([tmp_path / "a.yml"]).contents == contents
    assert "metadata that Rasa ignores" in written.losses[0]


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
