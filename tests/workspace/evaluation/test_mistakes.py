from dataclasses import replace

from raf_core.data.examples import make_example
from raf_core.data.notation import read_frame
from raf_workspace.data.edits import add_example
from raf_workspace.evaluation.mistakes import (
    count_causes,
    count_confusions,
    count_mismatches,
    read_mistakes,
    select_cases,
)
from raf_workspace.evaluation.outcomes import rates_by
from raf_workspace.runs.records import get_run
from tests.predictions import answer_with

TEXT, GOLD = "rain in New York", "[IN:GET_WEATHER [SL:LOCATION New York ] ]"
ROWS = [
    (GOLD, GOLD, 5),
    (GOLD, "[IN:GET_WEATHER [SL:LOCATION York ] ]", 3),
    (GOLD, "[IN:GET_WEATHER [SL:DATE_TIME New York ] ]", 2),
    (GOLD, None, 1),
    ("[IN:NEVER_SEEN ]", "[IN:GET_WEATHER [SL:LOCATION New York ] ]", 4),
]


def test_a_wrong_implied_value_is_a_mistake_of_filling(store):
    fan = "[IN:OFF [SL:area hall ] [SL:domain [=fan] ] ]"
    add_example(store, make_example("hall fan off", fan))
    predicted = [fan, fan.replace("fan", "light"), "[IN:OFF [SL:area hall ] ]", "[IN:OFF ]"]
    rows = [add_example(store, make_example(f"stop hall fan {n}", fan, split="eval")) for n in range(4)]
    answer_with(store, None, rows, [read_frame(frame, rows[0].text) for frame in predicted])
    cases = read_mistakes(store, None, "eval").cases
    assert count_causes(cases) == {"right": 1, "filling": 2, "retrieval": 1}
    assert (("wrong_value", "SL:domain", "SL:domain"), 1) in count_mismatches(cases)


def test_each_mistake_has_one_cause_and_each_figure_its_examples(trained):
    run = get_run(trained)
    for index, (gold, predicted, count) in enumerate(ROWS):
        text = TEXT + "?" * index
        example = add_example(trained, make_example(text, gold, split="test", count=count))
        answer_with(trained, run, [example], [predicted and read_frame(predicted, text)], index / 10)
    cases = read_mistakes(trained, run, "test").cases
    assert [case.cause for case in cases] == ["bank", "retrieval", "retrieval", "filling", "right"]
    assert count_causes(cases) == {"right": 5, "filling": 3, "retrieval": 3, "bank": 4}
    mismatches = dict(count_mismatches(cases))
    assert mismatches == {
        ("intent", "IN:NEVER_SEEN", "IN:GET_WEATHER"): 4,
        ("missing_slot", "", "SL:LOCATION"): 4,
        ("boundary", "SL:LOCATION", "SL:LOCATION"): 3,
        ("wrong_slot", "SL:LOCATION", "SL:DATE_TIME"): 2,
    }
    assert all(
        count_causes(select_cases(cases, mismatch=mismatch)).total() == rows for mismatch, rows in mismatches.items()
    )
    assert select_cases(cases, label="SL:LOCATION") == cases[1:]
    assert select_cases(cases, scenario="[IN:GET_WEATHER [SL:LOCATION ] ]", predicted="none") == [cases[1]]
    assert [n for _, n in count_confusions(cases)] == [4, 2, 1]
    ((slot, rate),) = rates_by([case.outcome for case in cases], "slot")
    assert (slot, rate.n, rate.mistakes) == ("SL:LOCATION", 11, 6)
    assert not read_mistakes(trained, run, "test", ["weather"]).cases

    without_bank = replace(run, options=replace(run.options, recipe="span-pointer"))
    assert count_causes(read_mistakes(trained, without_bank, "test").cases)["retrieval"] == 7
