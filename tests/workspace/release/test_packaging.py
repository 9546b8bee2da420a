import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from raf_core import Parser, RafError
from raf_workspace import Workspace
from raf_workspace.data.labels import set_label
from raf_workspace.data.phrasings import add_phrasings
from raf_workspace.data.scenarios import add_scenarios
from raf_workspace.data.values import Value, add_values, set_slot
from raf_workspace.live.parser import live_parser

ODD = ["x", "\u200b", "明天大阪下雨吗", "🌧 rain in [SEP] Oslo", "ring mum and dad " * 60]
NEW = "[IN:BUY [SL:FRUIT ] ]"


def assert_same(first, second):
    assert [each.frame for each in first] == [each.frame for each in second]
    assert [each.confidence for each in first] == pytest.approx([each.confidence for each in second], abs=0.02)


def test_a_package_parses_as_the_workspace_does(packaged, trained, small_examples):
    texts = [row.text for row in small_examples] + ODD
    parser = Parser.load(packaged)
    assert_same(parser.parse_many(texts), live_parser(trained).parse_many(texts))
    assert_same([parser.parse(text) for text in texts[::9]], parser.parse_many(texts[::9]))


def test_it_needs_no_torch_and_names_no_path_of_this_machine(packaged, tiny_encoder):
    code = (
        "import sys; from raf_core import Parser; print(Parser.load(sys.argv[1]).parse('ring mum and dad').frame.label,"
        "{'torch', 'transformers', 'sqlalchemy', 'streamlit', 'huggingface_hub'} & set(sys.modules))"
    )
    done = subprocess.run([sys.executable, "-c", code, packaged], capture_output=True, text=True, check=True)
    assert done.stdout.strip() == "IN:CALL set()"
    assert not any(str(tiny_encoder).encode() in file.read_bytes() for file in packaged.iterdir())


def test_the_card_gives_data_scores_and_limits(packaged):
    card = (packaged / "README.md").read_text()
    for fact in (
        "from 72 examples",
        "weights of Run 1",
        "| weather | 36 | 9 |",
        "| Exact match, as served |",
        "94 of 94",
        "## Limits",
    ):
        assert fact in card


def test_the_command_takes_todays_bank_unless_a_run_is_named(raf, trained, tmp_path):
    add_scenarios(trained, [NEW], "errands")
    raf("--workspace", trained.folder, "settings", "--threshold", "0.1")
    made = raf("--workspace", trained.folder, "package", "today", "--int8", "--json").json
    Workspace.open(trained.folder).package("then", run="1")
    assert NEW in Parser.load("today").scenarios
    assert NEW not in Parser.load("then").scenarios
    assert made["agreement"] > 0.9
    assert (tmp_path / "today/encoder.onnx").stat().st_size < (tmp_path / "then/encoder.onnx").stat().st_size * 0.7
    assert json.loads((tmp_path / "today/parser.json").read_text())["config"]["threshold"] == 0.1
    assert "already exists" in raf("--workspace", trained.folder, "package", "today", code=1).err


def test_a_workspace_with_no_run_is_packaged(filled, tiny_encoder, tmp_path, monkeypatch):
    monkeypatch.setenv("RAF_ENCODER", str(tiny_encoder))
    made = Workspace(filled).package(tmp_path / "model")
    assert (made.run, made.agreement, Parser.load(made.folder).scenarios) == (None, 1, live_parser(filled).scenarios)


def test_a_package_resolves_values_as_the_workbench_does_and_its_card_lists_them(raf, trained, tmp_path):
    add_values(trained, "SL:LOCATION", [Value("Oslo", "OSL"), Value("Kristiania", "OSL")])
    set_slot(trained, "SL:DATE_TIME", type="datetime")
    add_phrasings(trained, "IN:GET_WEATHER", ["(rain|snow) in {LOCATION}"])
    command = "parse", "forecast for Oslo tomorrow", "--now", "2026-03-04T18:30", "--workspace", trained.folder
    here = raf(*command, "--json").json
    assert [leaf["value"] for leaf in here["frames"][0]["children"]] == ["OSL", "2026-03-05"]
    assert "SL:DATE_TIME: tomorrow = 2026-03-05" in raf(*command).out
    assert "ISO 8601" in raf(*command, "--now", "soon", code=1).err
    raf("package", "model", "--workspace", trained.folder)
    shutil.rmtree(trained.folder)
    assert Parser.load("model").parse(here["text"], now="2026-03-04T18:30").to_dict()["frames"] == here["frames"]
    card = (tmp_path / "model" / "README.md").read_text()
    for fact in ("| SL:LOCATION | text | 1 | 2 |", "| datetime |", "1 phrasing of 1 intent"):
        assert fact in card


def test_a_live_run_compares_and_packages_like_any_other(raf, trained, tiny_encoder, small_examples, monkeypatch):
    monkeypatch.setenv("RAF_WORKSPACE", str(trained.folder))
    raf("train", "--recipe", "live", "--encoder", tiny_encoder)
    live = raf("evaluate", "--live", "--json").json
    assert raf("run", "compare", "1", "2", "--json").json["second"] == live["exact_match"] > 0.5
    set_label(trained, "IN:CALL", description="ring somebody")
    assert raf("package", "model", "--json").json["agreement"] == 1
    texts = [row.text for row in small_examples[::5]]
    assert_same(Parser.load("model").parse_many(texts), live_parser(trained).parse_many(texts))
    now = raf("evaluate", "--live", "--json").json["exact_match"]
    assert f"| Exact match, if it never declines | {now:.1%} |" in Path("model/README.md").read_text()


def test_a_damaged_package_is_a_clear_error(packaged, tmp_path):
    names = [path.name for path in packaged.iterdir() if path.suffix in (".onnx", ".safetensors")]
    assert len(names) >= 3
    for name in (*names, "tokenizer.json"):
        folder = shutil.copytree(packaged, tmp_path / name)
        (folder / name).write_bytes((folder / name).read_bytes()[:60])
        with pytest.raises(RafError, match="is damaged"):
            Parser.load(folder)


def test_a_package_has_the_rules_ranges_and_locale(store, tiny_encoder, tmp_path, monkeypatch):
    monkeypatch.setenv("RAF_ENCODER", str(tiny_encoder))
    workspace = Workspace(store)
    workspace.set_rule("warm", "(heat|warm) up")
    workspace.set_slot("degrees", type="number", min=5, max=30)
    workspace.add_phrasings("heat", "<warm> to {degrees}", implied={"power": True})
    workspace.set_locale("en-GB")
    parser = Parser.load(workspace.package(tmp_path / "model").folder)
    assert (parser.bank.rules, parser.bank.locale) == ({"warm": workspace.rules()[0].template}, workspace.locale())
    assert [leaf.value for leaf in parser.parse("warm up to 21").frame.leaves()] == [21, True]
    card = (tmp_path / "model/README.md").read_text()
    assert all(fact in card for fact in ("number, 5 to 30", "1 rule", "locale en-GB"))
