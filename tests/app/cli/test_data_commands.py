import json
import re
from pathlib import Path

import pytest
from typer.main import get_command

from raf_app.cli import make_app

RAIN = "[IN:GET_WEATHER [SL:LOCATION ] ]"
ROW = {"text": "rain in Oslo", "frame": "[IN:GET_WEATHER [SL:LOCATION Oslo ] ]"}


def write_rows(name, *rows):
    Path(name).write_text("".join(json.dumps(row) + "\n" for row in rows))
    return name


def test_the_workspace_is_the_flag_else_the_environment_else_the_default(raf, monkeypatch):
    write_rows("rows.jsonl", ROW)
    raf("import", "rows.jsonl")
    monkeypatch.setenv("RAF_WORKSPACE", "by-environment")
    raf("import", "rows.jsonl")
    raf("--workspace", "before", "import", "rows.jsonl")
    raf("import", "--workspace=after", "rows.jsonl")
    assert sorted(path.parent.name for path in Path().glob("*/workspace.db")) == [
        "after",
        "before",
        "by-environment",
        "raf-workspace",
    ]
    assert raf("--json", "scenario", "list", "--workspace", "after").json == raf("scenario", "--json", "list").json


def test_import_status_and_export(raf):
    report = raf("import", write_rows("rows_dev.jsonl", ROW, ROW), "--domain", "sky", "--json").json
    assert (report["added"], report["duplicates"], report["rejected"]) == (1, 1, [])
    status = raf("status", "--json").json
    assert (status["examples"], status["eval"], status["scenarios"], status["active_run"]) == (1, 1, 1, None)
    assert raf("export", "out.jsonl", "--json").json["written"] == 1
    frame = {"label": "IN:GET_WEATHER", "children": [{"label": "SL:LOCATION", "start": 8, "end": 12, "children": []}]}
    assert json.loads(Path("out.jsonl").read_text()) == ROW | {
        "frame": frame,
        "split": "eval",
        "domain": "sky",
        "count": 2,
    }
    assert "Added 0 examples" in raf("import", "out.jsonl").out


def test_a_malformed_frame_stops_the_import_and_is_listed(raf):
    write_rows("rows.jsonl", ROW, ROW | {"frame": "[IN:GET_WEATHER [SL:LOCATION Oslo ]"})
    refused = raf("import", "rows.jsonl", "--json", code=1)
    (row,) = refused.json["rejected"]
    assert (row["file"], row["line"], "never closed" in row["reason"]) == ("rows.jsonl", 2, True)
    assert "--skip-invalid" in refused.err
    assert raf("status", "--json").json["examples"] == 0
    assert "Skipped: rows.jsonl, line 2" in raf("import", "rows.jsonl", "--skip-invalid").err
    assert raf("status", "--json").json["examples"] == 1


def test_a_dry_run_with_mapped_columns_writes_nothing(raf):
    Path("sheet.csv").write_text("Said,Meant\nstop it,pause\nstop it,cancel\n")
    shown = raf("import", "sheet.csv", "--column", "text=Said", "--column", "intent=Meant", "--dry-run").out
    assert all(piece in shown for piece in ("Would add 2 examples", "IN:cancel, IN:pause", "1 text with more than one"))
    assert not Path("raf-workspace").exists()


def test_scenarios_labels_history_and_undo(raf):
    assert [(row["scenario"], row["examples"]) for row in raf("scenario", "add", RAIN, "--json").json] == [(RAIN, 0)]
    raf("import", write_rows("rows.jsonl", ROW))
    assert "used by 1 example" in raf("scenario", "remove", RAIN, code=1).err
    raf("describe", "SL:LOCATION", "a [b]place[/b]\x1b[2J", "--value", "Rome")
    assert "a [b]place[/b]\\x1b[2J" in raf("label", "list").out
    assert "If you meant SL:LOCATION" in raf("describe", "SL:LOCATON", "oops").err
    raf("label", "remove", "SL:LOCATON")
    renamed = raf("label", "rename", "SL:LOCATION", "SL:PLACE", "--json").json
    assert (
        "+ example 1 (train, default, ×1): [IN:GET_WEATHER rain in [SL:PLACE Oslo ] ]"
        in raf("history", renamed["change"]).out
    )
    assert len(raf("history", renamed["change"], "--json").json["edits"]) == 5
    assert f"Undo change {renamed['change']} first" in raf("undo", "2", code=1).err
    raf("undo"), raf("undo", "2")
    assert [change["source"] for change in raf("history", "--json").json] == ["command"] * 8
    assert "undone by" in raf("history").out
    assert RAIN in raf("scenario", "list").out
    assert raf("scenario", "remove", RAIN, "--json").json == []


def test_split_pin_backup_and_restore(raf, filled, monkeypatch):
    monkeypatch.setenv("RAF_WORKSPACE", str(filled.folder))
    assert raf("split", "--eval", "0.3", "--test", "0.1", "--json").json["test_rows"] == 9
    raf("example", "pin", "4", "5"), raf("example", "unpin", "5")
    assert [row["id"] for row in raf("example", "list", "--pinned", "--json").json] == ["4"]
    assert "2 of 27" in raf("example", "list", "--split", "eval", "--limit", "2").out
    raf("backup", "saved.zip")
    assert "Restored 90 examples" in raf("restore", "saved.zip", "--workspace", "other").out
    assert "features" in raf("cache", "size").out
    assert raf("cache", "clear", "--json").json == {"bytes": 0}


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (["train"], "no annotated train examples"),
        (["evaluate"], "no annotated eval examples"),
        (["parse", "hello"], "nothing to parse with yet"),
        (["parse"], "nothing to parse"),
        (["parse", "--file", "absent.txt"], "absent.txt"),
        (["train", "--set", "epochs"], "KEY=VALUE"),
        (["train", "--resume"], "nothing to resume"),
        (["train", "--resume", "--seed", "3"], "no others"),
        (["import", "absent.csv"], "absent.csv"),
        (["export", "out.odd"], "does not tell the format"),
        (["scenario", "add", "[IN:A [SL:B ]"], "never closed"),
        (["scenario", "remove", "[IN:A ]"], "no scenario"),
        (["describe", "LOCATION", "a place"], "must start with IN:"),
        (["example", "list", "\udcff"], "not valid Unicode"),
        (["example", "pin", "seven"], "no example seven"),
        (["settings", "--threshold", "nan"], "from 0"),
        (["undo"], "nothing to undo"),
        (["run", "compare", "1", "2"], "no run '1'"),
        (["job", "retry", "1"], "no job 1"),
        (["restore", "absent.zip"], "no file absent.zip"),
        (["status", "--workspace", "typo"], "no workspace"),
    ],
)
def test_mistakes_on_an_empty_workspace_get_a_message(raf, store, command, message):
    failed = raf("--workspace", store.folder, "--json", *command, code=1)
    assert (failed.out, message in failed.err) == ("", True)


def test_an_unexpected_error_has_no_traceback(raf, store, monkeypatch):
    monkeypatch.delenv("RAF_DEBUG")
    with store.write() as db:
        db.exec_driver_sql("DROP TABLE scenario_counts")
    error = raf("status", "--workspace", store.folder, code=1).err
    assert ("no such table" in error, "Traceback" in error) == (True, False)


def test_the_reference_names_every_command_and_flag():
    page = (Path(__file__).parents[3] / "docs" / "commands.md").read_text(encoding="utf-8")

    def missing(name, command):
        if hasattr(command, "commands"):
            return [gap for word, sub in command.commands.items() for gap in missing(f"{name} {word}", sub)]
        flags = [flag for option in command.params for flag in option.opts if flag.startswith("--")]
        return [f"{name}: {word}" for word in (name, *flags) if not re.search(rf"{word}\b", page)]

    assert missing("raf", get_command(make_app())) == []


def test_each_command_is_whole_when_only_its_modules_are_loaded():
    for name, command in get_command(make_app()).commands.items():
        alone = get_command(make_app(name)).commands
        assert len(alone) < 10, name
        assert getattr(alone[name], "commands", {}).keys() == getattr(command, "commands", {}).keys()
