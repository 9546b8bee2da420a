"""An utterance has one parse, however it is asked for. This uses the real encoder."""

import random
from dataclasses import replace

from raf_core import Parser
from raf_core.data.examples import make_example
from raf_core.data.frames import Frame, same_frame
from raf_core.pipeline.decide import answer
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
            lambda: workspace.describe("IN:CALL", f"phone {chance.randrange(999)} people"),
        ]
    )()


def parses_every_way(store, workspace, chance, folder=None):
    """The parses of the eval rows, after checking that every way of getting them gives the same."""
    rows, parser = list_examples(store, ExampleFilter(split="eval")), live_parser(store)
    texts = [row.text for row in rows]
    alone = {text: said(workspace.parse(text, now=NOW)) for text in texts}
    for size in (3, len(texts)):
        batch = chance.sample(texts, size)
        assert list(map(said, parser.parse_many(batch, now=NOW))) == [alone[text] for text in batch]

    assert not keep_current(store).waiting
    shown = [
        answer(one.prediction, parser.bank, parser.threshold, now=NOW) for one in stored_predictions(store, None, rows)
    ]
    assert list(map(said, shown)) == [alone[text] for text in texts]

    scores, metrics = workspace.evaluate().to_dict(), current_metrics(store)
    for name, abstain in (("exact_match", False), ("exact_match_served", True)):
        parses = parser.parse_many(texts, abstain=abstain)
        right = sum(same_frame(row.text, row.gold, parse.frame) for row, parse in zip(rows, parses, strict=True))
        assert scores[name] == getattr(metrics, name) == right / len(rows)
    assert scores["declined"] == metrics.declined == sum(not frames for frames, _ in alone.values()) > 0

    if folder:
        assert workspace.package(folder).agreement == 1
        assert list(map(said, Parser.load(folder).parse_many(texts, now=NOW))) == [alone[text] for text in texts]
        assert f"| Exact match, as served | {scores['exact_match_served']:.1%} |" in (folder / "README.md").read_text()
    return alone


def test_after_random_edits_undos_and_trainings_an_utterance_has_one_parse(filled, tmp_path):
    workspace, chance = Workspace(filled), random.Random(0)
    workspace.add_examples(make_example(text, "[IN:GET_WEATHER ]", split="eval") for text in HARD)
    set_parser_settings(filled, threshold=0.05)
    for recipe in (None, "blend"):
        for _ in range(3):
            edit_at_random(filled, workspace, chance)
        if recipe:
            workspace.train(recipe=recipe, settings={"epochs": 3, "size": 32})
        before = parses_every_way(filled, workspace, chance)
        revision = filled.revision()
        for _ in range(3):
            edit_at_random(filled, workspace, chance)
        parses_every_way(filled, workspace, chance)
        for change in range(filled.revision(), revision, -1):
            workspace.undo(str(change))
        assert parses_every_way(filled, workspace, chance) == before

    # Neither of these is known to the trained run.
    workspace.add_scenario("[IN:BOOK_TAXI [SL:DESTINATION ] ]")
    workspace.describe("IN:BOOK_TAXI", "book a taxi or a cab to somewhere")
    corrected = list_examples(filled, ExampleFilter(split="train", label="IN:GET_WEATHER"))[0]
    update_examples(filled, [replace(corrected, frame=Frame("IN:CALL"))])
    parses_every_way(filled, workspace, chance, tmp_path / "model")
    for parser in (workspace, Parser.load(tmp_path / "model")):
        assert parser.parse(TAXI, abstain=False).frame.label == "IN:BOOK_TAXI"
        assert parser.parse(corrected.text).scenario == "[IN:CALL ]"
