"""The live parser of a real workspace."""

import os
import shutil
import subprocess
import sys
import threading
from dataclasses import replace
from pathlib import Path

import pytest

from raf_core.data.examples import make_example
from raf_core.data.notation import read_annotated
from raf_core.encoder.spec import encoder_spec
from raf_workspace.data.edits import add_example, pin_examples, update_examples
from raf_workspace.data.labels import set_label
from raf_workspace.data.scenarios import add_scenarios
from raf_workspace.live import parser as module
from raf_workspace.live.effects import effect_since, watch_change
from raf_workspace.live.parser import NothingToParse, live_now, live_parser


def annotated(source, **fields):
    return make_example(*read_annotated(source), **fields)


def test_an_empty_workspace_says_what_to_add_and_one_scenario_is_enough(store):
    for ask in (live_parser, lambda store: live_now(store, 60)):
        with pytest.raises(NothingToParse, match="Add a scenario"):
            ask(store)
    add_scenarios(store, ["[IN:ORDER_PIZZA [SL:TOPPING ] ]", "[IN:CANCEL_ORDER ]"])
    set_label(store, "SL:TOPPING", description="what goes on it, such as ham, olives or mushrooms")
    parse = live_parser(store).parse("I'd like a pizza with pepperoni")
    assert [(leaf.label, leaf.text_in(parse.text)) for leaf in parse.frame.leaves()] == [("SL:TOPPING", "pepperoni")]
    assert live_parser(store).parse("call off my order").scenario == "[IN:CANCEL_ORDER ]"
    assert live_parser(store).parse("xkq zzv plf").frame is None


@pytest.mark.parametrize("remembered", [True, False])
def test_a_save_says_which_rows_changed_and_which_pin_broke(trained, remembered):
    example = add_example(trained, annotated("[IN:GET_WEATHER is it cold again ]"))
    pin = add_example(trained, annotated("[IN:GET_WEATHER Is it cold again ]", split="eval"))
    pin_examples(trained, [pin.id])
    if remembered:
        live_parser(trained)
    change = update_examples(trained, [replace(example, frame=annotated("[IN:REPEAT x ]").frame)])
    effect = watch_change(trained, change.id).result()
    assert [(row.example.id, row.after.label) for row in effect.broken_pins] == [(pin.id, "IN:REPEAT")]
    assert 2 <= len(effect.changed) < effect.watched / 4
    assert not effect_since(trained, trained.revision()).changed


def test_a_page_is_not_kept_waiting_for_a_slow_update(trained, monkeypatch):
    first, go, fit = live_parser(trained), threading.Event(), module.fit_parser
    monkeypatch.setattr(module, "fit_parser", lambda *given: go.wait(60) and fit(*given))
    add_example(trained, annotated("[IN:STOP never mind ]"))
    waiting = live_now(trained, patience=0)
    assert (waiting.behind, waiting.parser, waiting.revision) == (True, first, 1)
    go.set()
    current = live_now(trained, patience=60)
    assert (current.behind, current.revision) == (False, 2)
    assert current.parser.predict(["never mind"])[0].frame.label == "IN:STOP"


def test_two_processes_share_a_damaged_cache_and_need_no_torch(trained, tmp_path, monkeypatch):
    expected = live_parser(trained).parse("drive to the house of dad").scenario
    for path in trained.cache.glob("features-*.sqlite"):
        path.write_bytes(b"not a database" * 1000)
    spec = encoder_spec(live_parser(trained).encoder)
    exported = Path(os.environ["RAF_ENCODERS"], f"{spec.fingerprint}-{spec.pooling}")
    shutil.copytree(exported, tmp_path / "encoders" / exported.name)
    (tmp_path / "encoders" / exported.name / "encoder.onnx").write_bytes(b"cut short")
    monkeypatch.setenv("RAF_ENCODERS", str(tmp_path / "encoders"))
    code = """if True:
        import sys
        from raf_workspace.live.parser import live_parser
        from raf_workspace.storage.store import Store
        parser = live_parser(Store.open(sys.argv[1]))
        print(parser.parse("drive to the house of dad").scenario, "torch" in sys.modules)"""
    both = [subprocess.Popen([sys.executable, "-c", code, trained.folder], stdout=subprocess.PIPE) for _ in range(2)]
    assert [process.communicate()[0].decode().strip() for process in both] == [f"{expected} False"] * 2
