"""The live parser of a real workspace."""

import random
import shutil
import subprocess
import sys
import threading
from dataclasses import replace

import pytest

from raf_core.data.examples import make_example
from raf_core.data.frames import relabel
from raf_core.data.notation import read_annotated
from raf_core.errors import RafError
from raf_core.model.scorer import learn
from raf_workspace.data.bank import read_bank
from raf_workspace.data.edits import add_example, delete_examples, pin_examples, update_examples
from raf_workspace.data.examples import ExampleFilter, list_examples
from raf_workspace.data.labels import rename_label, set_label
from raf_workspace.data.scenarios import add_scenarios
from raf_workspace.live import parser as module
from raf_workspace.live.effects import effect_since
from raf_workspace.live.parser import NothingToParse, live_engine, live_now, live_parser
from raf_workspace.storage.history import list_changes, undo


def annotated(source, **fields):
    return make_example(*read_annotated(source), **fields)


def test_an_empty_workspace_says_what_to_add_and_one_scenario_is_enough(store):
    for ask in (live_engine, lambda store: live_now(store, 60)):
        with pytest.raises(NothingToParse, match="Add a scenario"):
            ask(store)
    add_scenarios(store, ["[IN:ORDER_PIZZA [SL:TOPPING ] ]", "[IN:CANCEL_ORDER ]"])
    set_label(store, "SL:TOPPING", description="what goes on it, such as ham, olives or mushrooms")
    parse = live_parser(store).parse("I'd like a pizza with pepperoni")
    assert [(leaf.label, leaf.text_in(parse.text)) for leaf in parse.frame.leaves()] == [("SL:TOPPING", "pepperoni")]
    assert live_parser(store).parse("call off my order").scenario == "[IN:CANCEL_ORDER ]"
    assert live_parser(store).parse("xkq zzv plf").frame is None


@pytest.mark.parametrize("seed", range(3))
def test_any_series_of_edits_and_undos_gives_the_parses_of_a_fresh_fit(trained, small_examples, seed):
    chance, texts = random.Random(seed), [row.text for row in small_examples] + ["ring Lima tonight", "hm"]

    def some_row():
        return chance.choice(list_examples(trained, ExampleFilter(split="train")))

    def mislabel(row):
        return replace(row, frame=relabel(row.gold, {row.gold.label: "IN:CALL"}))

    edits = [
        lambda: add_example(trained, annotated(f"[IN:CALL dial [SL:NUMBER {chance.randrange(999)} ] ]")),
        lambda: delete_examples(trained, [some_row()]),
        lambda: update_examples(trained, [mislabel(some_row())]),
        lambda: update_examples(trained, [replace(some_row(), split="eval")]),
        lambda: set_label(trained, "IN:CALL", description=chance.choice(["phone someone", "ring mum", ""])),
        lambda: rename_label(trained, "SL:LOCATION", "SL:DESTINATION", merge=True),
        lambda: undo(trained, chance.choice(list_changes(trained, after=1).items or list_changes(trained).items).id),
    ]
    edits[0]()
    for _ in range(20):
        try:
            chance.choice(edits)()
        except RafError:
            continue
        engine = live_engine(trained)
    rows = list_examples(trained, ExampleFilter(split="train"))
    fresh = learn(chance.sample(rows, len(rows)), read_bank(trained), engine.model.encoder)
    for kept, new in zip(engine.predict(texts), fresh.predict(texts), strict=True):
        assert (kept.frame, kept.confidence) == (new.frame, pytest.approx(new.confidence, abs=1e-3))


@pytest.mark.parametrize("remembered", [True, False])
def test_a_save_says_which_rows_changed_and_which_pin_broke(trained, remembered):
    pin = add_example(trained, annotated("[IN:GET_WEATHER is it cold again ]", split="eval"))
    pin_examples(trained, [pin.id])
    add_example(trained, annotated("[IN:GET_WEATHER is it cold again then ]"))
    before = trained.revision()
    if remembered:
        live_engine(trained)
    with_it = [row for row in list_examples(trained) if row.text == "is it cold again then"]
    update_examples(trained, [replace(with_it[0], frame=annotated("[IN:REPEAT x ]").frame)])
    effect = effect_since(trained, before, live_engine(trained))
    assert [(row.example.id, row.after.label) for row in effect.broken_pins] == [(pin.id, "IN:REPEAT")]
    assert 2 <= len(effect.changed) < effect.watched / 4
    assert not effect_since(trained, trained.revision(), live_engine(trained)).changed


def test_a_page_is_not_kept_waiting_for_a_slow_update(trained, monkeypatch):
    first, go = live_engine(trained), threading.Event()
    monkeypatch.setattr(module, "learn", lambda *given: go.wait(60) and learn(*given))
    add_example(trained, annotated("[IN:STOP never mind ]"))
    waiting = live_now(trained, patience=0)
    assert (waiting.behind, waiting.engine, waiting.revision) == (True, first, 1)
    go.set()
    current = live_now(trained, patience=60)
    assert (current.behind, current.revision) == (False, 2)
    assert current.engine.predict(["never mind"])[0].frame.label == "IN:STOP"


def test_two_processes_share_a_damaged_cache_and_need_no_torch(trained, tmp_path, monkeypatch):
    expected = live_parser(trained).parse("drive to the house of dad").scenario
    for path in trained.cache.glob("features-onnx-*.sqlite"):
        path.write_bytes(b"not a database" * 1000)
    exported = live_engine(trained).model.encoder.folder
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
