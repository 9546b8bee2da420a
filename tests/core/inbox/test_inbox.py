import numpy as np

from raf_core.data.notation import read_scenario
from raf_core.inbox.groups import find_groups
from raf_core.inbox.likeness import Space, likeness_to
from raf_core.inbox.ordering import teaching_order
from raf_core.pipeline.predictions import Candidate, Prediction


def guess(text, topic, confidence=0.5, *, familiarity=0.6, scenario="[IN:KNOWN ]", is_new=False):
    candidate = Candidate(read_scenario(scenario), 0.0, confidence, is_new)
    return Prediction(text, (candidate,), confidence, np.eye(64)[topic], familiarity=familiarity)


def groups_of(predictions, labels=()):
    texts, vectors = [each.text for each in predictions], np.stack([each.vector for each in predictions])
    return find_groups(predictions, Space.fit(texts, vectors).place(texts, vectors), labels)


FILLER = [guess(f"filler {'x' * index}", 10 + index, 0.99) for index in range(40)]


def test_near_duplicates_do_not_crowd_the_top():
    copies = [guess(f"wake me at {hour}", 0, 0.1) for hour in range(60)]
    others = [guess("is it raining", 1, 0.4), guess("play some jazz", 2, 0.4), guess("drive home", 3, 0.4)]
    order = teaching_order([*copies, *others, *FILLER], [])
    assert sorted(order) == list(range(103))
    assert order[0] < 60
    assert set(order[1:4]) == {60, 61, 62}


def test_doubt_comes_before_certainty_and_the_common_before_the_rare():
    waiting = [guess("is it raining", 1, 0.98), guess("play some jazz", 2, 0.3), guess("drive home", 3, 0.3)]
    assert teaching_order(waiting, [], counts=[1, 1, 20]) == [2, 1, 0]
    assert teaching_order(waiting, [], counts=[1, 20, 1]) == [1, 2, 0]


def test_what_the_train_rows_cover_comes_later():
    waiting = [guess("play some jazz", 2, 0.2), guess("drive home", 3, 0.4)]
    assert teaching_order(waiting, FILLER) == [0, 1]
    assert teaching_order(waiting, [guess("play some jazz please", 2), *FILLER]) == [1, 0]


def test_an_inbox_larger_than_the_chosen_part_keeps_every_utterance():
    waiting = [guess(f"word{'s' * (index % 50)}", index % 64, index % 10 / 10) for index in range(700)]
    assert sorted(teaching_order(waiting, FILLER)) == list(range(700))


def test_one_utterance_with_no_frame_and_no_words():
    lone = Prediction("?!", (), 0.0, np.zeros(64))
    assert teaching_order([lone], []) == [0]
    assert groups_of([lone]) == []


def test_strangers_are_grouped_and_named_after_their_words():
    texts = ["order a pizza", "order one pizza for me", "can I order a pizza", "pizza now"]
    pizzas = [guess(text, 0, familiarity=0.01) for text in texts]
    loner = guess("xkq zzv plf", 1, familiarity=0.0)
    [group] = groups_of([*pizzas, loner, *FILLER])
    assert (group.scenario, set(group.members), group.is_new_intent) == ("[IN:ORDER_PIZZA ]", {0, 1, 2, 3}, True)
    assert groups_of([*pizzas, *FILLER], ["IN:ORDER_PIZZA"])[0].scenario == "[IN:ORDER_PIZZA_2 ]"
    assert groups_of([*(guess(text, 0) for text in texts), *FILLER]) == []


def test_a_shape_that_is_composed_again_and_again_is_offered():
    composed = [guess(f"go {index}", 0, scenario="[IN:GO [SL:TO ] ]", is_new=True) for index in range(3)]
    once = guess("stop", 1, scenario="[IN:STOP [SL:AT ] ]", is_new=True)
    [group] = groups_of([*composed, once, *FILLER])
    assert (group.scenario, len(group.members), group.is_new_intent) == ("[IN:GO [SL:TO ] ]", 3, False)


def test_likeness_works_on_wording_alone_in_any_script():
    texts = ["play some jazz", "明天大阪下雨吗", "will it rain today"]
    space = Space.fit(texts, np.zeros((3, 1)))
    for seed, likest in (("Will it RAIN?", 2), ("今天下雨吗", 1)):
        scores = likeness_to(space.place([seed], np.zeros((1, 1))), space.place(texts, np.zeros((3, 1))))
        assert scores.argmax() == likest
