from dataclasses import replace

import numpy as np
import pytest

from raf_core.analysis.scoring import score, text_key
from raf_core.data.examples import make_example
from raf_core.data.notation import read_frame
from raf_core.inference.predictions import Candidate, Prediction

RAIN, BARE = "[IN:RAIN [SL:CITY ] ]", "[IN:RAIN ]"


def row(text, gold, predicted, *, count=1, ranking=None, oracle=None):
    candidates = (Candidate(frame=read_frame(predicted, text), score=0.0, probability=1.0),) if predicted else ()
    prediction = Prediction(text, candidates, 1.0, np.zeros(1), ranking, oracle and read_frame(oracle, text))
    return make_example(text, gold, count=count), prediction


OSLO, ROME, LIMA = (f"[IN:RAIN [SL:CITY {city} ] ]" for city in ("Oslo", "Rome", "Lima"))
ROWS = [
    row("rain in Oslo", OSLO, OSLO, count=5, ranking=(RAIN, BARE), oracle=OSLO),
    row("rain in Rome", ROME, "[IN:RAIN [SL:CITY in Rome ] ]", count=2, ranking=(RAIN, BARE), oracle=None),
    row("rain in Lima", LIMA, BARE, count=2, ranking=(BARE, RAIN), oracle=LIMA),
    row("tell a joke", "[IN:UNSUPPORTED ]", None, ranking=(BARE, RAIN)),
]


def scored(rows, **options):
    return score([example for example, _ in rows], [prediction for _, prediction in rows], **options)


def test_every_row_counts_by_its_count():
    scores = scored(ROWS).to_dict()
    assert scores["n"] == 10
    assert (scores["exact_match"], scores["scenario_match"], scores["intent_accuracy"]) == (0.5, 0.7, 0.9)
    assert (scores["oracle_retrieval"], scores["oracle_filling"]) == (0.7, 0.7)
    assert (scores["recall_at"]["1"], scores["recall_at"]["3"]) == (0.7, 0.9)
    assert (scores["slot_precision"], scores["slot_recall"]) == (5 / 7, 5 / 9)
    assert scores["slot_f1"] == pytest.approx(2 * 5 / (7 + 9))


def test_a_count_weighs_as_much_as_repeated_rows():
    repeated = [(replace(example, count=1), prediction) for example, prediction in ROWS for _ in range(example.count)]
    assert scored(repeated).to_dict() == scored(ROWS).to_dict()


def test_scores_of_parts_add_up_to_the_whole():
    assert (scored(ROWS[:1]) + scored(ROWS[1:])).to_dict() == scored(ROWS).to_dict()


def test_slices():
    slices = scored(ROWS, train_scenarios={RAIN}, train_texts={text_key("Rain in  Rome")}).to_dict()["slices"]
    assert {name: (part["n"], part["exact_match"]) for name, part in slices.items()} == {
        "known_scenario": (9, 5 / 9),
        "unknown_scenario": (1, 0.0),
        "supported": (9, 5 / 9),
        "unsupported": (1, 0.0),
        "not_in_train": (8, 5 / 8),
    }


def test_a_repeated_slot_must_be_found_as_often_as_it_occurs():
    scores = scored([row("5 and 5", "[IN:A [SL:N 5 ] [SL:N 5 ] ]", "[IN:A [SL:N 5 ] ]")])
    assert (scores.rate("slot_precision"), scores.rate("slot_recall")) == (1.0, 0.5)


def test_a_measure_that_saw_nothing_is_none():
    assert (scored([]).n, scored([]).exact_match) == (0, None)
    scores = scored([row("hi", "[IN:HI ]", "[IN:HI ]")]).to_dict()
    assert (scores["exact_match"], scores["slot_f1"], scores["recall_at"]["1"]) == (1.0, None, None)
