"""Filling and composing, on scores made up for the purpose."""

from itertools import combinations_with_replacement

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from raf_core.config import DecodeConfig
from raf_core.data.bank import build_bank
from raf_core.data.examples import make_example
from raf_core.data.frames import fit_frame, same_frame
from raf_core.data.words import WordCutter, learn_cuts
from raf_core.model.decoding.composition import Composer
from raf_core.model.decoding.filling import WordScores, make_chain, spell, viterbi
from raf_core.model.decoding.inventory import take_inventory, word_roles
from tests.core.parsers import annotated

ROWS = annotated(
    "[IN:STOP never mind ]",
    "[IN:CALL ring [SL:WHO mum ] [SL:WHO my dad ] ]",
    "[IN:CALL ring back [SL:WHO ] ]",
    "[IN:GO drive to [SL:TO [IN:HOME the house of [SL:WHO mum ] ] ] [SL:WHEN now ] ]",
    "[IN:GO [SL:WHEN today ] drive [SL:TO [IN:HOME home ] ] ]",
)
INVENTORY = take_inventory(ROWS)
LEAVES, NEVER_EMPTY = INVENTORY.leaf_index, DecodeConfig().never_empty
SCENARIOS = sorted({row.gold.scenario for row in ROWS})


def random_scores(seed, count, length):
    chance, shape = np.random.default_rng(seed), (count, length)
    sizes = ((1 + 2 * len(LEAVES),), (len(INVENTORY.contexts),), ())
    tags, contexts, changes = (chance.normal(0, 3, shape + size).astype(np.float32) for size in sizes)
    changes[:, 0] = 0
    return WordScores(tags, contexts, changes)


def certain_scores(example):
    """The scores of a network that is sure of this example's frame, and the words that they are for."""
    words = WordCutter()(example.text)
    scores = random_scores(0, 1, len(words))
    scores.tags[:], scores.contexts[:], scores.changes[:] = -20, -20, 0
    for word, (context, leaf, begins) in enumerate(word_roles(example.gold, words)):
        scores.tags[0, word, 2 * LEAVES[leaf] + 2 - begins if leaf else 0] = 0
        scores.contexts[0, word, INVENTORY.context_index[context]] = 0
    return scores, words


def path_score(scores, row, chain, path):
    total = sum(cost for state, cost in enumerate(chain.skip_costs) if state not in path)
    for word, state in enumerate(path):
        enters, tag = word == 0 or path[word - 1] != state, chain.first_tags[state]
        total += scores.tags[row, word, tag + (tag > 0 and not enters)] + enters * scores.changes[row, word]
        total += scores.contexts[row, word, chain.contexts[state]]
    return total


@given(st.integers(0, 10**6), st.lists(st.sampled_from(SCENARIOS), min_size=1, max_size=3), st.integers(1, 4))
def test_filling_finds_the_best_of_all_paths_and_it_is_a_frame(seed, scenarios, length):
    scores = random_scores(seed, len(scenarios), length)
    chains = [make_chain(scenario, INVENTORY, NEVER_EMPTY) for scenario in scenarios]
    totals, paths = viterbi(scores, range(len(scenarios)), chains)
    for row, (scenario, chain) in enumerate(zip(scenarios, chains, strict=True)):
        every = combinations_with_replacement(range(len(chain.contexts)), length)
        best = max(path_score(scores, row, chain, path) for path in every)
        assert totals[row] == pytest.approx(best, abs=1e-3)
        assert path_score(scores, row, chain, paths[row].tolist()) == pytest.approx(best, abs=1e-3)
        text = " ".join("w" * length)
        assert fit_frame(text, spell(chain, paths[row], WordCutter()(text))).scenario == scenario


@pytest.mark.parametrize("example", ROWS, ids=lambda row: row.text)
def test_what_training_teaches_decodes_to_the_same_frame(example):
    scores, words = certain_scores(example)
    chain = make_chain(example.gold.scenario, INVENTORY, NEVER_EMPTY)
    assert same_frame(example.text, spell(chain, viterbi(scores, [0], [chain])[1][0], words), example.gold)


def test_composing_spells_a_new_scenario_from_known_relations_only():
    composer = Composer(build_bank(ROWS), INVENTORY)
    (new,) = annotated("[IN:GO [SL:WHEN today ] go to [SL:TO [IN:HOME chez [SL:WHO mum ] ] ] [SL:WHEN at six ] ]")
    assert new.gold.scenario not in SCENARIOS
    assert composer.compose(certain_scores(new)[0], [0], "IN:GO") == [new.gold.scenario]
    assert composer.compose(certain_scores(new)[0], [0], "IN:STOP") == ["[IN:STOP ]"]


@given(st.text())
def test_words_cover_everything_but_whitespace_once(text):
    assert "".join(text[start:end] for start, end in WordCutter()(text)) == "".join(text.split())


def test_words_end_where_slots_do():
    def words(cut, text):
        return [text[start:end] for start, end in cut(text)]

    assert words(WordCutter(), "7am दिल्ली 大阪's") == ["7", "am", "दिल्ली", "大", "阪", "'", "s"]
    taught = learn_cuts([make_example("tomorrows news", "[IN:NEWS [SL:WHEN tomorrow ] ]")])
    assert words(taught, "Tomorrows rain") == ["Tomorrow", "s", "rain"]
