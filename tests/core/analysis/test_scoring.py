from dataclasses import replace

import numpy as np
import pytest

from raf_core.analysis.scoring import EXACT_MATCH_FORMS, EvaluationContext, score, text_key
from raf_core.data.bank import Bank
from raf_core.data.examples import make_example
from raf_core.data.notation import read_frame
from raf_core.data.slots import SlotSpec
from raf_core.pipeline.predictions import Candidate, Prediction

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
    context = EvaluationContext(train_scenarios={RAIN}, train_texts={text_key("Rain in  Rome")})
    slices = scored(ROWS, by=context).to_dict()["slices"]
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


def test_an_off_topic_row_is_served_rightly_when_declined_or_given_its_own_intent():
    def chat(predicted, familiarity):
        example, prediction = row("tell a joke", "[IN:CHAT [SL:KIND joke ] ]", predicted)
        return example, replace(prediction, familiarity=familiarity)

    good = ROWS[0][0], replace(ROWS[0][1], familiarity=0.0)
    by = EvaluationContext(Bank((), off_topic=("IN:CHAT",)), threshold=0.02)
    rows = [chat(BARE, 0.01), chat("[IN:CHAT ]", 0.9), chat(BARE, 0.5), good]
    assert [scored([each], by=by).rate("exact_match_served") for each in rows] == [1, 1, 0, 0]
    assert [scored([each], by=by).exact_match for each in rows] == [0, 0, 0, 1]
    assert scored(rows, by=by).to_dict()["slices"]["unsupported"] == {"n": 3, "exact_match": 0}
    assert scored(rows[:3]).rate("exact_match_served") == 0


def test_exact_match_by_values_and_in_any_order():
    sizes = SlotSpec(phrases={"large": "L", "extra large": "XL", "large size": "L"})
    by = EvaluationContext(Bank((), slots={"SL:SIZE": sizes, "SL:N": SlotSpec("number")}))

    def forms(example, prediction):
        scores = scored([(example, prediction)], by=by).to_dict()
        return [scores[name] for name in ("exact_match", *EXACT_MATCH_FORMS)]

    text, size = "one extra large size pie", "[IN:A [SL:SIZE {} ] ]".format
    assert forms(*row(text, size("large"), size("large size"))) == [0, 0, 1, 1]
    assert forms(*row(text, size("large"), size("extra large"))) == [0, 0, 0, 0]
    assert forms(*row(text, size("large"), None)) == [0, 0, 0, 0]
    assert forms(*row("5 and 5", "[IN:A [SL:N 5 ] [SL:M 5 ] ]", "[IN:A [SL:M 5 ] [SL:N 5 ] ]")) == [0, 1, 0, 1]
    assert forms(*row("two pies, yes 2", "[IN:A [SL:N two ] ]", "[IN:A [SL:N 2 ] ]")) == [0, 0, 1, 1]
    example, prediction = row(text, size("large"), size("large"))
    annotated = replace(example.frame, children=(replace(example.frame.children[0], value="XL"),))
    assert forms(replace(example, frame=annotated), prediction) == [1, 1, 0, 0]
    assert scored(ROWS).to_dict()["value_exact_match"] is None


@pytest.mark.parametrize(("words", "rate"), [("for next week", 1), ("today", 0)])
def test_a_period_is_compared_as_a_value(words, rate):
    gold, bank = "[IN:RAIN [SL:WHEN next week ] ]", Bank((), slots={"SL:WHEN": SlotSpec(type="datetime")})
    rows = [row("today tell me the rain for next week", gold, gold.replace("next week", words))]
    scores = scored(rows, by=EvaluationContext(bank))
    assert (scores.exact_match, scores.rate("value_exact_match")) == (0, rate)
