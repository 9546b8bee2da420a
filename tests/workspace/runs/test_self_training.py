"""A blend learns from the inbox, and keeps nothing of it but weights."""

from dataclasses import replace
from itertools import product

import pytest

from raf_core.data.examples import make_example
from raf_core.model.training import runs
from raf_workspace.data.edits import add_examples, delete_examples
from raf_workspace.data.examples import ExampleFilter, list_examples
from raf_workspace.release.packaging import package
from raf_workspace.runs.forgetting import why_stale
from raf_workspace.runs.options import choose
from raf_workspace.runs.records import TrainOptions
from raf_workspace.runs.training import train, training_request
from raf_workspace.upkeep.erasing import preview_erasure
from tests.conftest import FILLERS
from tests.workspace.contents import annotated

INBOX = [
    f"zorblax {ask} {city} {day}"
    for ask, city, day in product(("forecast for", "rain in"), *list(FILLERS.values())[:2])
]


@pytest.fixture
def options(quick_options):
    return replace(quick_options, recipe="blend", settings={**quick_options.settings, "epochs": 3})


def shapes(folder):
    """The size of every array that a package holds beside its encoder and its network."""
    from safetensors.numpy import load_file

    return {name: array.shape for file in folder.glob("*.safetensors") for name, array in load_file(file).items()}


def test_the_inbox_teaches_the_head_and_leaves_no_other_trace(filled, options, tmp_path, monkeypatch):
    plain = train(filled, options)
    package(filled, tmp_path / "plain")
    held_out = [row.text.upper() for row in list_examples(filled, ExampleFilter(split="eval"))]
    add_examples(filled, [make_example(text) for text in INBOX])
    add_examples(filled, [make_example(INBOX[0].title(), "[IN:GET_WEATHER ]", split="test")])
    before, taught, pseudo_labelled = list_examples(filled), [], runs.pseudo_labelled
    monkeypatch.setattr(runs, "pseudo_labelled", lambda *given: taught.append(given[0]) or pseudo_labelled(*given))
    run = train(filled, options)

    assert not {text.upper() for text in taught[0].unlabelled} & {*held_out, INBOX[0].upper()}
    assert (plain.settings["inbox_rows"], run.train_rows) == (0, plain.train_rows)
    assert 0 < run.settings["inbox_rows"] <= len(INBOX) / 2 + 1
    assert list_examples(filled) == before
    assert "unlabelled" not in replace(training_request(filled, options), unlabelled=INBOX).to_dict()
    package(filled, tmp_path / "taught")
    assert shapes(tmp_path / "taught") == shapes(tmp_path / "plain") != {}
    assert not any(b"zorblax" in file.read_bytes() for file in (tmp_path / "taught").iterdir())

    assert (why_stale(filled, run), [each.id for each in preview_erasure(filled, "zorblax forecast").runs]) == (
        "",
        [run.id],
    )
    delete_examples(filled, [list_examples(filled, ExampleFilter(labelled=False))[-1].id])
    assert "learned from 1 example" in why_stale(filled, run)
    assert not why_stale(filled, plain)


def test_eval_rows_turn_down_what_misleads(filled, options, monkeypatch):
    rows = list_examples(filled, ExampleFilter(split="train"))
    delete_examples(filled, list_examples(filled, ExampleFilter(split="eval")))
    add_examples(filled, [replace(row, id=None, text=f"{row.text} now", split="eval") for row in rows[:40]])
    lies = [annotated(f"[IN:CALL [SL:CONTACT {row.text} {end} ] ]") for row in rows for end in ("now", "then", "soon")]
    monkeypatch.setattr(runs, "pseudo_labelled", lambda *_: lies)
    assert train(filled, options).settings["inbox_rows"] == 0


def test_a_full_inbox_makes_a_blend_the_choice_on_this_machine(filled):
    assert choose(filled, TrainOptions())[0].recipe == "live"
    add_examples(filled, [make_example(f"request {number}") for number in range(200)])
    options, reason = choose(filled, TrainOptions())
    assert (options.recipe, "200 unlabelled utterances" in reason) == ("blend", True)
    assert "unlabelled" not in choose(filled, TrainOptions(), elsewhere=True)[1]
