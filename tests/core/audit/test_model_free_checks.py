import pytest

from raf_core.audit.fixes import plan_fix
from raf_core.audit.report import run_audit
from raf_core.data.examples import make_example
from raf_core.data.notation import read_frame


def findings_of(kind, examples, **options):
    return [finding for finding in run_audit(examples, **options).findings if finding.kind == kind]


def test_one_text_with_two_frames_is_one_conflict_with_the_commoner_side_first(row):
    cancel, pause = row("[IN:CANCEL stop it ]"), row("[IN:PAUSE stop it ]", count=2)
    (finding,) = findings_of("conflicting_frames", [cancel, pause, row("[IN:PAUSE Stop it ]", split="test")])
    assert finding.reason == "“stop it” has 2 different frames, in 3 rows and 1 row."
    assert [(edit.example, edit.frame.label) for edit in finding.fixes[0].edits] == [(cancel, "IN:PAUSE")]
    assert len(finding.fixes[1].edits) == 2


def test_settling_a_conflict_finds_the_words_in_a_text_spelt_differently(row):
    marked = row("[IN:GO Straße 5 at [SL:TIME 7 am ] ]", count=2)
    bare = make_example("STRASSE  5 at 7AM", "[IN:GO ]")
    (finding,) = findings_of("conflicting_frames", [marked, bare])
    assert finding.fixes[0].edits[0].frame.leaves()[0].text_in(bare.text) == "7AM"


def test_the_same_frame_in_another_case_is_no_conflict(row):
    assert not findings_of(
        "conflicting_frames", [row("[IN:GO to [SL:CITY Oslo ] ]"), row("[IN:GO To [SL:CITY OSLO ] ]")]
    )


def test_leaked_rows_are_one_finding_and_either_side_can_be_deleted(row):
    train, leaked = row("[IN:STOP stop it ]"), row("[IN:STOP Stop it ]", split="test", count=3)
    examples = [train, leaked, row("[IN:STOP halt ]", split="test"), row("[IN:STOP halt ]", split="eval")]
    (finding,) = findings_of("split_leak", examples)
    assert finding.reason.startswith("3 of 4 test rows also occur in train")
    current = {example.id: example for example in examples}
    assert [plan_fix(fix, current).deleted for fix in finding.fixes] == [(leaked,), (train,)]


@pytest.mark.parametrize("typo", ["SL:LOCATON", "SL:LOCATIONS", "SL:LOCATOIN", "SL:LOCASION", "SL:location"])
def test_a_misspelt_label_is_renamed_and_not_also_called_rare(row, typo):
    examples = [row(f"[IN:GO to [SL:LOCATION town{n} ] ]") for n in range(4)] + [row(f"[IN:GO to [{typo} Oslo ] ]")]
    (finding,) = run_audit(examples).findings
    assert (finding.kind, finding.fixes[0].rename) == ("label_typo", (typo, "SL:LOCATION"))
    (changed,) = plan_fix(finding.fixes[0], {example.id: example for example in examples}).changed
    assert changed.gold.scenario == examples[0].gold.scenario


@pytest.mark.parametrize(
    ("first", "second", "rows"),
    [("GET_ALARM", "SET_ALARM", 1), ("LINE1", "LINE2", 1), ("ON", "OF", 1), ("LOCK_DOOR", "LOOK_DOOR", 6)],
)
def test_names_that_differ_on_purpose_are_no_typo(row, first, second, rows):
    examples = [row(f"[IN:{first} a{n} ]") for n in range(8)] + [row(f"[IN:{second} b{n} ]") for n in range(rows)]
    assert not findings_of("label_typo", examples)


def test_a_typo_in_an_authored_scenario_is_found(row):
    (finding,) = findings_of("label_typo", [row("[IN:GET_WEATHER rain ]")], scenarios=["[IN:GetWeather ]"])
    assert finding.fixes[0].rename == ("IN:GetWeather", "IN:GET_WEATHER")


def test_a_label_used_once_is_reported(row):
    once = row("[IN:GO to [SL:CITY Oslo ] ]")
    (finding,) = findings_of("rare_label", [row("[IN:GO away ]"), once])
    assert finding.examples == (once,)
    assert "SL:CITY" in finding.reason


def test_an_authored_scenario_without_examples_is_reported():
    examples = [make_example("go", read_frame("[IN:GO ]", "go")), make_example("not yet annotated")]
    (finding,) = findings_of("empty_scenario", examples, scenarios=["[IN:GO]", "[IN:GO [SL:CITY]]"])
    assert finding.scenario == "[IN:GO [SL:CITY ] ]"
