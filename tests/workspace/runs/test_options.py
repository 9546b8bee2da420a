"""Choosing a recipe when none is asked for."""

from dataclasses import replace

import pytest

from raf_core import Parser, RafError
from raf_workspace.data.edits import add_examples
from raf_workspace.data.phrasings import add_phrasings
from raf_workspace.runs.options import checked, choose
from raf_workspace.runs.records import TrainOptions, get_run
from raf_workspace.runs.training import train
from tests.workspace.contents import annotated

ANY = TrainOptions()


def test_the_choice_follows_the_rows_that_will_be_trained_on(trained):
    def recipe(elsewhere=False, **options):
        return choose(trained, replace(ANY, **options), elsewhere=elsewhere)[0].recipe

    assert (recipe(), recipe(elsewhere=True)) == ("live", "blend")
    add_examples(trained, [annotated(f"[IN:CALL ring [SL:CONTACT {n} ] ]", domain="errands") for n in range(80)])
    assert (recipe(), recipe(domain="weather"), recipe(spis=3)) == ("blend", "live", "live")
    assert (recipe(parent="1"), recipe(spis=3, settings={"epochs": 2})) == ("quick", "blend")
    assert "152 train examples" in choose(trained, ANY)[1]
    with pytest.raises(RafError, match="does not travel"):
        checked(trained, TrainOptions("live"), elsewhere=True)


def test_the_live_parser_is_saved_with_its_encoder_and_a_run_from_it_starts_afresh(trained, tiny_encoder, raf):
    saved = raf("train", "--recipe", "live", "--workspace", trained.folder, "--json").json
    assert (saved["recipe"], saved["reason"], get_run(trained).encoder) == ("live", "", str(tiny_encoder))
    said = raf("train", "--from", "2", "--set", "epochs=1", "--workspace", trained.folder).out
    assert "The recipe is blend." in said
    assert "Run 2 has no weights to start from" in said
    assert (get_run(trained).options.parent, get_run(trained).encoder) == (None, str(tiny_encoder))


def test_phrasings_alone_are_enough(store, tiny_encoder):
    with pytest.raises(RafError, match="no scenarios, no phrasings"):
        train(store, ANY)
    add_phrasings(store, "IN:STOP", ["(stop|cancel) [it]"])
    add_phrasings(store, "IN:GREET", ["(hey|hello) [there]"])
    run = train(store, replace(ANY, encoder=str(tiny_encoder)))
    assert (run.options.recipe, run.train_rows, run.scenarios) == ("live", 0, 2)
    assert Parser.load(run.folder).parse("cancel it", abstain=False).frame.label == "IN:STOP"
