"""Ambiguity and underfitting, with the model's opinions given, so that each rule can be seen alone."""

from dataclasses import replace

import pytest

from raf_core.audit.fixes import plan_fix
from raf_core.audit.report import run_audit
from raf_core.data.notation import read_annotated

NAMES = "ann bob cy di ed flo gus hal ida jo kim lee max ned oz pam quin roy sue tom uma vi wes yan".split()  # noqa: SIM905


@pytest.fixture
def disputed(row, believe):
    """Rows split between two readings, with a model that favours the first for all of them."""

    def make(first, second, many=16, few=8):
        examples, predictions = [], []
        for index in range(many + few):
            sources = [
                source.format(name=NAMES[index % 24] + "a" * (index // 24), n=index) for source in (first, second)
            ]
            examples.append(row(sources[index >= many]))
            predictions.append(believe(examples[-1], *sources, shares=[many / (many + few), few / (many + few)]))
        return examples, predictions

    return make


PATTERNS = {
    "“wake up” is marked as SL:NAME in 16 rows but unmarked in 8 rows.": (
        "[IN:SET a [SL:NAME wake up ] alarm for {name} ]",
        "[IN:SET a wake up alarm for {name} ]",
    ),
    "“jazz” is marked as SL:GENRE in 16 rows but marked as SL:LIST in 8 rows.": (
        "[IN:PLAY play [SL:GENRE jazz ] for {name} ]",
        "[IN:PLAY play [SL:LIST jazz ] for {name} ]",
    ),
    "At the start of a slot, “at” is inside SL:TIME in 16 rows but outside SL:TIME in 8 rows.": (
        "[IN:SET {name} rings [SL:TIME at {n} {name} ] ]",
        "[IN:SET {name} rings at [SL:TIME {n} {name} ] ]",
    ),
    "Wording like “00s” or “160s” is marked as SL:GENRE in 16 rows but unmarked in 8 rows.": (
        "[IN:PLAY play [SL:GENRE {n}0s ] music for {name} ]",
        "[IN:PLAY play {n}0s music for {name} ]",
    ),
}


@pytest.mark.parametrize("reason", PATTERNS)
def test_a_split_convention_is_one_finding_and_no_errors(disputed, reason):
    (finding,) = run_audit(*disputed(*PATTERNS[reason])).findings[:1]
    assert (finding.kind, finding.reason) == ("slot_ambiguity", reason)
    kinds = [one.kind for one in run_audit(*disputed(*PATTERNS[reason])).findings]
    assert (kinds.count("slot_ambiguity"), kinds.count("annotation_error")) == (1, 0)


@pytest.mark.parametrize("side", [0, 1])
@pytest.mark.parametrize("sources", PATTERNS.values())
def test_an_ambiguity_can_be_settled_either_way(disputed, sources, side):
    examples, predictions = disputed(*sources)
    finding = run_audit(examples, predictions).findings[0]
    plan = plan_fix(finding.fixes[side], {example.id: example for example in examples})
    assert {example.id for example in plan.changed} == {example.id for example in finding.sides[1 - side].examples}
    for example in plan.changed:
        index = int(example.id) - 1
        assert example.gold == read_annotated(sources[side].format(name=NAMES[index], n=index))[1]


def test_the_key_of_an_ambiguity_outlasts_a_change_of_majority(disputed):
    sources = next(iter(PATTERNS.values()))
    before, after = (run_audit(*disputed(*sources, *sizes)).findings[0] for sizes in ((16, 8), (7, 15)))
    assert before.key == after.key
    assert before.reason != after.reason


def test_readings_that_the_model_tells_apart_are_no_ambiguity(disputed, believe):
    examples, _ = disputed(*next(iter(PATTERNS.values())))
    assert not run_audit(examples, [believe(example, example.gold) for example in examples]).findings


def test_a_few_slips_are_one_error_and_no_ambiguity(disputed):
    examples, predictions = disputed(*next(iter(PATTERNS.values())), many=80, few=4)
    (finding,) = (one for one in run_audit(examples, predictions).findings if one.kind != "underfit_scenario")
    assert (finding.kind, set(finding.examples)) == ("annotation_error", set(examples[80:]))


def test_one_careless_intent_leaves_the_others_out_of_its_dispute(disputed):
    sources = next(iter(PATTERNS.values()))
    careless, careful = disputed(*(each.replace("SET", "OTHER") for each in sources), 8, 16), disputed(*sources, 80, 1)
    findings = run_audit(careless[0] + careful[0], careless[1] + careful[1]).findings
    (ambiguity,) = (one for one in findings if one.kind == "slot_ambiguity")
    assert set(ambiguity.examples) == set(careless[0])
    assert ambiguity.suggestion.endswith("In other intents, it is marked as SL:NAME in 80 of 81 rows.")
    assert any(one.kind == "annotation_error" and careful[0][-1] in one.examples for one in findings)


@pytest.fixture
def easy(row, believe):
    examples = [row(f"[IN:{intent} {intent} [SL:WHO {name} ] ]") for name in NAMES for intent in ("CALL", "TEXT")]
    return examples, [believe(example, example.gold) for example in examples]


def test_an_intent_missing_from_train_is_one_finding_and_its_rows_are_not_errors(easy, row, believe):
    examples = [row(f"[IN:BLOCK block [SL:WHO {name} ] ]", split="test") for name in NAMES[:6]]
    examples += [row(f"[IN:BLOCK block them {name} ]", split="test") for name in NAMES[:2]]
    predictions = [believe(one, replace(one.gold, label="IN:CALL")) for one in examples]
    (finding,) = run_audit(easy[0] + examples, easy[1] + predictions).findings
    assert finding.reason == (
        "IN:BLOCK has no train rows. The parser misses all 8 examples of it, and sends 6 to [IN:CALL [SL:WHO ] ]."
    )
    assert [len(side.examples) for side in finding.sides] == [6, 2]
    assert finding.scenario == "[IN:BLOCK [SL:WHO ] ]"


@pytest.mark.parametrize(("train", "missed", "is_listed"), [(2, 6, True), (2, 1, False), (8, 6, False)])
def test_a_starved_intent_need_not_lose_most_of_its_rows(easy, row, believe, train, missed, is_listed):
    examples = [row(f"[IN:SONG tune {NAMES[at]} ]", split="train" if at < train else "eval") for at in range(14)]
    predictions = [believe(one, "[IN:CALL ]" if at < missed else one.gold) for at, one in enumerate(examples)]
    findings = run_audit(easy[0] + examples, easy[1] + predictions).findings
    assert any(finding.kind == "underfit_scenario" for finding in findings) == is_listed


def test_a_scenario_with_plenty_of_scattered_rows_is_told_to_split(easy, row, believe):
    examples = [row(f"[IN:OTHER {name} {name} ]") for name in NAMES]
    guesses = ["[IN:CALL ]", "[IN:TEXT ]", "[IN:RING ]"] * 8
    predictions = [
        believe(one, guess, one.gold, shares=[0.55, 0.45]) for one, guess in zip(examples, guesses, strict=True)
    ]
    (finding,) = run_audit(easy[0] + examples, easy[1] + predictions).findings
    assert (finding.kind, finding.scenario) == ("underfit_scenario", "[IN:OTHER ]")
    assert "scattered" in finding.suggestion


def test_uses_that_a_neighbouring_word_decides_are_left_alone(disputed, row, believe):
    examples, predictions = disputed(*next(iter(PATTERNS.values())), many=20)
    verbs = [row(f"[IN:SET tell {name} to wake up soon ]") for name in NAMES[:7]]
    predictions += [believe(verb, verb.gold) for verb in verbs]
    finding = run_audit([*examples, *verbs], predictions).findings[0]
    assert finding.reason.endswith("in 20 rows but unmarked in 8 rows.")
    assert set(verbs).isdisjoint(edit.example for fix in finding.fixes for edit in fix.edits)


def test_numbers_in_another_setting_are_left_alone(disputed, row, believe):
    sources = "[IN:PLAY play {n} music for {name} ]", "[IN:PLAY play [SL:GENRE {n} ] music for {name} ]"
    examples, predictions = disputed(*sources)
    tracks = [row(f"[IN:PLAY play track {number} ]") for number in range(12)]
    predictions += [believe(track, track.gold) for track in tracks]
    finding = run_audit([*examples, *tracks], predictions).findings[0]
    assert finding.reason.endswith("is unmarked in 16 rows but marked as SL:GENRE in 8 rows.")
    assert set(tracks).isdisjoint(edit.example for fix in finding.fixes for edit in fix.edits)
