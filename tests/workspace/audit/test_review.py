"""The review queue: decisions, undoing them, and findings that edits overtake."""

import csv
import io
from dataclasses import replace

import pytest

from raf_core.data.examples import make_example
from raf_core.data.notation import read_frame
from raf_workspace.audit import decisions
from raf_workspace.audit.review import filter_items, open_report, open_review
from raf_workspace.audit.running import check_without_models
from raf_workspace.audit.table import findings_csv
from raf_workspace.data.edits import add_example, add_examples, delete_examples, update_examples
from raf_workspace.data.examples import ExampleFilter, count_examples, get_example
from raf_workspace.data.labels import rename_label
from raf_workspace.data.scenarios import add_scenarios, find_scenarios
from raf_workspace.errors import StaleEdit
from raf_workspace.storage.history import undo
from raf_workspace.upkeep.shrinking import shrink
from tests.faults import RIGHT, WRONG, WRONG_TEXT, error_finding, plant_ambiguity, plant_error, save_findings


@pytest.fixture
def planted(filled):
    """A stored audit with an ambiguity and an annotation error, in that order."""
    findings = plant_ambiguity(filled), error_finding(plant_error(filled), RIGHT)
    save_findings(filled, *reversed(findings))
    return findings


def states(store):
    return [item.state for item in open_review(store).items]


def of_kind(store, kind):
    return [finding for finding in open_report(store).findings if finding.kind == kind]


def test_a_fix_is_one_change_that_can_be_undone_and_redone_from_anywhere(filled, planted):
    error, id = planted[1], planted[1].examples[0].id
    change = decisions.accept(filled, error, error.fixes[0])
    assert (get_example(filled, id).gold.label, states(filled)) == ("IN:GET_WEATHER", ["open", "fixed"])
    undone = undo(filled, change.id)
    assert (get_example(filled, id).gold.label, states(filled)) == ("IN:GET_DIRECTIONS", ["open", "open"])
    assert open_review(filled).decisions == ()
    undo(filled, undone.id)
    assert states(filled) == ["open", "fixed"]
    decisions.take_back(filled, open_review(filled).decisions[0])
    assert states(filled) == ["open", "open"]


def test_settling_changes_what_the_preview_said_and_counts_test_rows(filled, planted):
    ambiguity = planted[0]
    plan = decisions.preview(filled, ambiguity.fixes[0])
    assert (len(plan.changed), plan.test_rows, count_examples(filled, ExampleFilter(label="SL:NAME"))) == (2, 1, 3)
    change = decisions.accept(filled, ambiguity, ambiguity.fixes[0])
    assert (change.changed, open_review(filled).decisions[0].test_rows) == (2, 1)
    assert count_examples(filled, ExampleFilter(label="SL:NAME")) == 5


def test_a_dismissal_survives_the_next_audit_until_it_is_taken_back(filled, planted):
    decisions.dismiss(filled, planted[1])
    decisions.dismiss(filled, planted[1])
    save_findings(filled, *planted)
    assert (states(filled), len(open_report(filled).findings)) == (["open", "dismissed"], 1)
    (decision,) = open_review(filled).decisions
    decisions.take_back(filled, decision)
    assert states(filled) == ["open", "open"]


def test_a_fixed_pattern_that_comes_back_is_open_again(filled, planted):
    decisions.accept(filled, planted[0], planted[0].fixes[0])
    save_findings(filled, planted[0])
    assert states(filled) == ["open"]


def test_undoing_a_fix_after_the_next_audit_brings_its_finding_back(filled, planted):
    change = decisions.accept(filled, planted[1], planted[1].fixes[0])
    save_findings(filled)
    assert open_review(filled).find(planted[1].key).reason == planted[1].reason
    undo(filled, change.id)
    assert [finding.key for finding in open_report(filled).findings] == [planted[1].key]


def test_a_proposal_to_reverse_a_fix_is_not_queued_but_another_is(filled, planted):
    decisions.accept(filled, planted[1], planted[1].fixes[0])
    fixed = get_example(filled, planted[1].examples[0].id)
    save_findings(filled, error_finding(fixed, WRONG))
    assert states(filled) == ["dismissed"]
    save_findings(filled, error_finding(fixed, "[IN:GET_WEATHER ]"))
    assert states(filled) == ["open"]


def test_a_finding_goes_stale_with_its_example_and_cannot_overwrite_the_edit(filled, planted):
    error = planted[1]
    example = get_example(filled, error.examples[0].id)
    change = update_examples(filled, [replace(example, frame=read_frame("[IN:CALL ]", WRONG_TEXT))])
    assert states(filled) == ["open", "stale"]
    with pytest.raises(StaleEdit):
        decisions.accept(filled, error, error.fixes[0])
    assert (get_example(filled, example.id).gold.label, open_review(filled).decisions) == ("IN:CALL", ())
    undo(filled, change.id)
    assert states(filled) == ["open", "open"]


def test_a_fix_follows_a_label_that_was_renamed_after_the_audit(filled, planted):
    rename_label(filled, "IN:GET_WEATHER", "IN:FORECAST")
    decisions.accept(filled, planted[1], planted[1].fixes[0])
    assert get_example(filled, planted[1].examples[0].id).gold.label == "IN:FORECAST"


def test_a_fix_that_the_history_has_forgotten_is_not_offered_for_undoing(filled, planted):
    decisions.dismiss(filled, planted[0])
    decisions.accept(filled, planted[1], planted[1].fixes[0])
    assert [decision.can_undo for decision in decisions.list_decisions(filled)] == [True, True]
    shrink(filled, forget_history=True)
    assert [decision.can_undo for decision in decisions.list_decisions(filled)] == [False, True]


def test_a_pattern_stays_open_until_one_of_its_sides_is_gone(filled, planted):
    first, second = planted[0].sides[1].examples
    delete_examples(filled, [first.id])
    item = open_review(filled).items[0]
    assert (item.state, item.changed, len(decisions.preview(filled, planted[0].fixes[0]).stale)) == ("open", 1, 1)
    delete_examples(filled, [second.id])
    assert states(filled)[0] == "stale"


def test_an_edit_of_ones_own_settles_a_finding_and_saving_it_unchanged_dismisses_it(filled, planted):
    example = get_example(filled, planted[1].examples[0].id)
    assert decisions.correct(filled, planted[1], example) is None
    assert states(filled) == ["open", "dismissed"]
    decisions.correct(filled, planted[1], replace(example, frame=read_frame("[IN:CALL ]", WRONG_TEXT)))
    assert (states(filled), open_review(filled).decisions[0].action) == (["open", "fixed"], "edited")


def test_checks_without_a_model_follow_the_data_and_leave_the_others_findings(filled, planted):
    add_example(filled, make_example(WRONG_TEXT, RIGHT, domain="weather"))
    check_without_models(filled)
    assert {"slot_ambiguity", "annotation_error"} < {finding.kind for finding in open_report(filled).findings}
    assert open_report(filled).is_complete
    (conflict,) = of_kind(filled, "conflicting_frames")
    decisions.accept(filled, conflict, conflict.fixes[0])
    check_without_models(filled)
    assert (of_kind(filled, "conflicting_frames"), count_examples(filled, ExampleFilter(search=WRONG_TEXT))) == ([], 1)


def test_before_the_first_audit_the_checks_that_need_a_model_say_that_they_were_skipped(filled):
    check_without_models(filled)
    skipped = {check.kind for check in open_report(filled).checks if check.status == "skipped"}
    assert skipped == {"annotation_error", "slot_ambiguity", "underfit_scenario"}


def test_mending_a_typo_renames_the_label_in_authored_scenarios_too(filled):
    add_examples(filled, [make_example("rain in Bergen", "[IN:GET_WEATHER [SL:LOCATOIN Bergen ] ]")])
    add_scenarios(filled, ["[IN:CALL [SL:LOCATOIN ] ]"], "errands")
    check_without_models(filled)
    (typo,) = of_kind(filled, "label_typo")
    decisions.accept(filled, typo, typo.fixes[0])
    assert not find_scenarios(filled, label="SL:LOCATOIN").total
    assert not of_kind(filled, "label_typo")


def test_filters(filled, planted):
    items = open_review(filled).items
    assert filter_items(items, split="test") == filter_items(items, search="ALARM FOR 5") == [items[0]]
    assert filter_items(items, kind="annotation_error") == [items[1]]
    assert [finding.kind for finding in open_report(filled, "test").findings] == ["slot_ambiguity"]


def test_the_csv_runs_no_formula_and_shows_the_checks_that_did_not_run(store):
    text = '=HYPERLINK("x"),\nOslo'
    example = add_example(store, make_example(text, WRONG, domain="@home"))
    save_findings(store, error_finding(example, RIGHT), statuses={"underfit_scenario": ("failed", "It broke.")})
    gap, row = csv.DictReader(io.StringIO(findings_csv(open_review(store)), newline=""))
    assert (gap["kind"], gap["state"], gap["reason"]) == ("underfit_scenario", "failed", "It broke.")
    assert (row["text"], row["domain"], row["state"], row["rank"]) == (f"'{text}", "'@home", "open", "1")
    assert read_frame(row["suggested_frame"], text).label == "IN:GET_WEATHER"
