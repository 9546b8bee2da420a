"""An utterance has one parse, however it is asked for. This uses the real encoder."""

import os
import random
from dataclasses import replace
from functools import partialmethod

import pytest

from raf_core import Parser, config
from raf_core.data.examples import make_example
from raf_core.data.frames import Frame, same_frame
from raf_core.encoder.hub import DEFAULT_ENCODER, encoder_folder
from raf_core.errors import ModelError
from raf_core.formats.reading import read_paths
from raf_workspace import Workspace
from raf_workspace.data.edits import add_example, delete_examples, update_examples
from raf_workspace.data.examples import ExampleFilter, list_examples
from raf_workspace.evaluation.metrics import current_metrics
from raf_workspace.evaluation.predictions import stored_predictions
from raf_workspace.evaluation.refreshing import keep_current
from raf_workspace.live.parser import TRAIN, live_parser
from raf_workspace.storage.settings import set_parser_settings
from tests.workspace.contents import annotated

NOW = "2026-03-04T18:30"
TAXI = "book a taxi to the airport"
HARD = ["will it rain in Oslo and drive to Rome", "um, wil it rain in Lima, thanks", "xkq zzv plf", TAXI]
HASTY = {"epochs": 3, "size": 32}
LOWERED = {
    config.RidgeConfig: {"max_rows": 50, "max_sentences": 60, "max_words": 200, "calibration_rows": 20},
    config.HeadConfig: {"unseen_rows": 2, "corrections": 1},
    config.FamiliarityConfig: {"references": 64},  # It must not be below max_sentences.
}
"""Every limit on size, set below that of ``small_examples``."""


@pytest.fixture(autouse=True)
def real_encoder():
    try:
        encoder_folder(DEFAULT_ENCODER)
    except ModelError as error:
        pytest.skip(str(error))


def said(parse):
    return parse.frames, parse.confidence


def edit_at_random(store, workspace, chance):
    row = chance.choice(list_examples(store, TRAIN))
    chance.choice(
        [
            lambda: add_example(store, annotated(f"[IN:CALL dial [SL:CONTACT {chance.randrange(999)} ] ]")),
            lambda: delete_examples(store, [row]),
            lambda: update_examples(store, [replace(row, frame=Frame("IN:CALL"))]),
            lambda: update_examples(store, [replace(row, split="eval")]),
            lambda: workspace.add_scenario(f"[IN:ORDER_{chance.randrange(10**6)} [SL:CONTACT ] ]"),
            lambda: workspace.describe("IN:CALL", f"phone {chance.randrange(999)} people"),
        ]
    )()


def parses_every_way(store, workspace, chance, folder=None):
    """The eval rows' parses, once every way of getting them is seen to agree, and some held-out predictions."""
    if folder:  # This comes first, since it trains again if the run learned from rows that are gone.
        assert workspace.package(folder).agreement == 1
    rows, parser = list_examples(store, ExampleFilter(split="eval")), live_parser(store)
    texts = [row.text for row in rows]
    alone = {text: said(workspace.parse(text, now=NOW)) for text in texts}
    for size in (3, len(texts)):
        batch = chance.sample(texts, size)
        assert list(map(said, parser.parse_many(batch, now=NOW))) == [alone[text] for text in batch]

    assert not keep_current(store).waiting
    shown = [parser.answer(one.prediction, now=NOW) for one in stored_predictions(store, None, rows)]
    assert list(map(said, shown)) == [alone[text] for text in texts]

    scores, metrics = workspace.evaluate().to_dict(), current_metrics(store)
    for name, abstain in (("exact_match", False), ("exact_match_served", True)):
        parses = parser.parse_many(texts, abstain=abstain)
        pairs = zip(rows, parses, strict=True)
        right = sum(row.count for row, parse in pairs if same_frame(row.text, row.gold, parse.frame))
        assert scores[name] == getattr(metrics, name) == right / sum(row.count for row in rows)
    assert scores["declined"] == metrics.declined == sum(row.count for row in rows if not alone[row.text][0]) > 0

    if folder:
        assert list(map(said, Parser.load(folder).parse_many(texts, now=NOW))) == [alone[text] for text in texts]
        assert f"| Exact match, as served | {scores['exact_match_served']:.1%} |" in (folder / "README.md").read_text()
    held_out = parser.predict(sorted(row.text for row in parser.rows)[:8], held_out=True)
    return alone, [(one.frame, one.confidence) for one in held_out]


@pytest.fixture
def workspace(filled):
    workspace = Workspace(filled)
    workspace.add_examples(make_example(text, "[IN:GET_WEATHER ]", split="eval") for text in HARD)
    workspace.add_scenario("[IN:PLAY_MUSIC [SL:ARTIST ] ]")
    set_parser_settings(filled, threshold=0.05)
    return workspace


def test_after_random_edits_undos_and_trainings_an_utterance_has_one_parse(filled, workspace, tmp_path, monkeypatch):
    chance = random.Random(0)
    check_edits_and_undos(filled, workspace, chance)
    # A run is saved with its limits, so from here on the workspace is past every one.
    for section, limits in LOWERED.items():
        monkeypatch.setattr(section, "__init__", partialmethod(section.__init__, **limits))
    workspace.train(recipe="blend", settings=HASTY)
    check_edits_and_undos(filled, workspace, chance)
    check_package(filled, workspace, chance, tmp_path)


@pytest.mark.skipif(not os.environ.get("RAF_LARGE_TESTS"), reason="it takes minutes; set RAF_LARGE_TESTS=1")
def test_so_it_has_past_the_limits_as_they_are_shipped(filled, workspace, tmp_path, shared_data):
    chance, rows = random.Random(0), read_paths([shared_data / "topv2" / "reminder_train.tsv"]).contents.examples
    workspace.add_examples([*rows[:4300], *(replace(row, split="eval") for row in rows[4300:4400])])
    assert len(list_examples(filled, TRAIN)) > config.FamiliarityConfig().references
    check_edits_and_undos(filled, workspace, chance)
    assert workspace.train(settings=HASTY).options.recipe != "blend"
    check_edits_and_undos(filled, workspace, chance)
    check_package(filled, workspace, chance, tmp_path)


def check_edits_and_undos(store, workspace, chance):
    for _ in range(3):
        edit_at_random(store, workspace, chance)
    before, revision = parses_every_way(store, workspace, chance), store.revision()
    relabelled = chance.sample(list_examples(store, TRAIN), 10)
    update_examples(store, [replace(row, frame=Frame("IN:GET_WEATHER")) for row in relabelled])
    for _ in range(3):
        edit_at_random(store, workspace, chance)
    assert parses_every_way(store, workspace, chance) != before
    for change in range(store.revision(), revision, -1):
        workspace.undo(str(change))
    assert parses_every_way(store, workspace, chance) == before


def check_package(store, workspace, chance, tmp_path):
    # Neither of these is known to the trained run.
    workspace.add_scenario("[IN:BOOK_TAXI [SL:DESTINATION ] ]")
    workspace.describe("IN:BOOK_TAXI", "book a taxi or a cab to somewhere")
    corrected = list_examples(store, ExampleFilter(split="train", label="IN:GET_WEATHER"))[0]
    update_examples(store, [replace(corrected, frame=Frame("IN:CALL"))])
    parses_every_way(store, workspace, chance, tmp_path / "model")
    for parser in (workspace, Parser.load(tmp_path / "model")):
        assert parser.parse(TAXI, abstain=False).frame.label == "IN:BOOK_TAXI"
        assert parser.parse(corrected.text).scenario == "[IN:CALL ]"
