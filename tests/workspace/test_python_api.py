import re
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

from raf_core import RafError
from raf_core.formats.contents import Contents
from raf_core.formats.writing import write_path
from raf_workspace import Workspace
from raf_workspace.data.edits import update_examples
from raf_workspace.data.examples import get_example
from tests.workspace.contents import content

MANUAL = (Path(__file__).parents[2] / "docs" / "python.md").read_text(encoding="utf-8")


def test_the_manual_s_examples_run_as_written(small_examples, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for split in ("train", "eval"):
        rows = [row for row in small_examples if (row.split, row.domain) == (split, "weather")]
        write_path(f"weather_{split}.tsv", Contents(rows))
    names = {}
    for block in re.findall(r"(?s)```python\n(.*?)```", MANUAL):
        exec(block, names)
    printed = capsys.readouterr().out
    assert printed.startswith("[4, 'NYC']\n")
    assert "SL:LOCATION Oslo" in printed
    assert "└─ <b>SL:LOCATION</b>  Oslo" in names["parse"]._repr_html_()
    points = [id for trace in names["figure"].data for id in trace.customdata or ()]
    assert sorted(points) == sorted(names["workspace"].examples().index)
    assert "LOCATION" in [trace.name for trace in names["map_figure"](names["workspace"], spans=True).data]
    assert list(names["workspace"].examples("cheers").intent) == ["IN:thank"]


def test_the_manual_names_every_method():
    assert [name for name in vars(Workspace) if name[0] != "_" and f"{name}(" not in MANUAL] == ["folder"]


def test_a_table_saves_only_its_changed_cells(filled):
    workspace = Workspace(filled)
    table = workspace.examples(label="SL:LOCATION", split="train").head(4)
    moved, renamed, reworded, retagged = table.index
    assert workspace.update_examples(table) is None
    update_examples(filled, [replace(get_example(filled, moved), count=7)])
    table.loc[moved, "domain"] = "forecasts"
    table.loc[renamed, "intent"] = "call"
    table.loc[reworded, "text"] = "um " + table.text[reworded]
    table.loc[retagged, "frame"] = table.frame[retagged].replace("SL:LOCATION", "SL:contact")
    assert workspace.update_examples(table.reset_index()).changed == 4
    now = workspace.examples()
    assert (now.domain[moved], now["count"][moved], now.intent[renamed]) == ("forecasts", 7, "IN:CALL")
    assert ("[SL:LOCATION" in now.frame[reworded], "[SL:CONTACT" in now.frame[retagged]) == (True, True)


def test_a_table_goes_into_another_workspace_whole(filled, tmp_path):
    workspace, copy = Workspace(filled), Workspace.open(tmp_path / "copy")
    workspace.add_examples(pd.DataFrame({"text": ["007", "hm"], "intent": ["agent", None], "count": [2, None]}))
    copy.add_examples(workspace.examples())
    pd.testing.assert_frame_equal(*(one.examples().drop(columns="version") for one in (copy, workspace)))
    copy.pin(copy.examples("007").index)
    copy.delete_examples(copy.examples("hm").index)
    assert (list(copy.examples(pinned=True)["count"]), copy.examples("hm").empty) == ([2], True)


def test_a_bad_row_is_named_and_nothing_is_saved(filled):
    workspace, before = Workspace(filled), content(filled)
    with pytest.raises(RafError, match=r"Row 1 of the table: .*absent"):
        workspace.add_examples(pd.DataFrame({"text": ["a", "b"], "frame": ["[IN:A ]", "[IN:A [SL:B absent ] ]"]}))
    with pytest.raises(RafError, match="no column 'text'"):
        workspace.add_examples(pd.DataFrame({"utterance": ["a"]}))
    with pytest.raises(RafError, match="no column 'version'"):
        workspace.update_examples(workspace.examples()[["text"]])
    with pytest.raises(RafError, match="no example 0"):
        workspace.update_examples(workspace.examples().reset_index(drop=True))
    assert content(filled) == before


def test_what_authors_know_is_said_and_taken_back(store):
    workspace = Workspace(store)
    workspace.add_scenario("[IN:go [SL:City ] ]")
    workspace.describe("SL:City", "a town")
    workspace.add_values("city", ["Oslo", "Rome"])
    workspace.add_phrasings("go", "to {city}", "off to {city}")
    workspace.remove_values("city", "Rome")
    workspace.remove_phrasings("go", "to {city}")
    workspace.undo(workspace.set_intent("go", off_topic=True))
    assert [value.phrase for value in workspace.values("SL:City")] == ["Oslo"]
    assert [(one.intent, one.template) for one in workspace.phrasings()] == [("IN:go", "off to {City}")]
