"""Training, scoring, comparing and parsing with runs."""

import random
import shutil
from dataclasses import replace

import pytest

from raf_core import Parser
from raf_core.data.frames import relabel
from raf_core.errors import ModelError, RafError
from raf_workspace import Workspace
from raf_workspace.data.edits import add_example, add_examples, delete_examples, pin_examples, update_examples
from raf_workspace.data.examples import ExampleFilter, count_examples, get_example, list_examples
from raf_workspace.data.labels import set_label
from raf_workspace.data.scenarios import add_scenarios
from raf_workspace.errors import Conflict, NotFound, WorkspaceError
from raf_workspace.evaluation.comparison import compare_runs, paired_interval, score_and_compare
from raf_workspace.evaluation.metrics import current_metrics
from raf_workspace.evaluation.outcomes import broken_pins, confused_labels, parsed_wrongly, rates_by
from raf_workspace.evaluation.scoring import evaluate
from raf_workspace.jobs.queue import latest_job
from raf_workspace.live.parser import live_parser
from raf_workspace.runs.parsing import run_predictor
from raf_workspace.runs.records import (
    TrainOptions,
    activate_run,
    active_run,
    delete_run,
    get_run,
    list_runs,
    rename_run,
)
from raf_workspace.runs.training import train, training_request
from raf_workspace.status import status
from raf_workspace.storage.settings import set_parser_settings
from raf_workspace.storage.store import Store
from tests.predictions import answer_with
from tests.workspace.contents import annotated

RAIN = "[IN:GET_WEATHER [SL:LOCATION ] ]"


@pytest.fixture
def hasty(quick_options):
    """Options for a run whose quality does not matter."""
    return replace(quick_options, settings={"epochs": 1, "size": 16})


def test_a_run_is_active_scored_and_loads_by_itself(trained):
    run = active_run(trained)
    assert (run.id, run.revision, run.train_rows, run.scenarios, run.scores["n"]) == ("1", 1, 72, 6, 18)
    assert run.exact_match >= 0.8
    assert any("eval_exact_match" in point for point in run.curve)
    assert evaluate(trained, run).scores.to_dict() == run.scores
    assert Parser.load(run.folder).parse("will it rain in Oslo", abstain=False).scenario == RAIN
    assert list((trained.folder / "tmp").iterdir()) == []


def test_a_request_has_no_test_row_and_its_bank_follows_the_rules(filled):
    add_examples(filled, [annotated("[IN:SECRET the [SL:LOCATION hidden ] row ]", split="test", domain="weather")])
    add_scenarios(filled, ["[IN:AUTHORED ]"], "errands")
    request = training_request(filled)
    assert "hidden" not in repr(request)
    assert "[IN:AUTHORED ]" in request.bank.scenarios
    everything = training_request(filled, TrainOptions(bank="all", domain="weather"))
    assert {row.domain for row in (*everything.train, *everything.eval)} == {"weather"}
    assert set(everything.bank.scenarios) - set(request.bank.scenarios) == {"[IN:SECRET [SL:LOCATION ] ]"}
    assert len(everything.bank.scenarios) == 4
    assert "hidden" not in repr(everything)
    assert len(training_request(filled, TrainOptions(spis=2)).train) < 15
    assert "[IN:AUTHORED ]" not in training_request(filled, revision=1).bank.scenarios


def test_rows_reach_training_in_one_order_however_they_were_imported(filled, small_examples, tmp_path):
    other = Store.open(tmp_path / "shuffled")
    add_examples(other, random.Random(1).sample(small_examples, len(small_examples)))
    first, second = training_request(filled), training_request(other)
    assert (first.train, first.eval, first.bank) == (second.train, second.eval, second.bank)


def test_plain_parsing_uses_todays_bank_and_a_named_run_its_own(trained):
    add_scenarios(trained, ["[IN:GET_WEATHER [SL:DATE_TIME ] [SL:LOCATION ] ]"])
    set_label(trained, "SL:LOCATION", description="a place", values=["Bergen"])
    delete_examples(trained, list_examples(trained, ExampleFilter(label="IN:CALL", split="train")))
    assert live_parser(trained).bank == training_request(trained).bank
    today, own = set(live_parser(trained).scenarios), set(run_predictor(trained, get_run(trained)).parser.scenarios)
    assert today - own == {"[IN:GET_WEATHER [SL:DATE_TIME ] [SL:LOCATION ] ]"}
    assert own - today == {"[IN:CALL [SL:CONTACT ] [SL:CONTACT ] ]"}
    assert status(trained).edits_since_run == 3


def test_the_threshold_decides_abstaining(trained):
    workspace = Workspace.open(trained.folder)
    set_parser_settings(trained, threshold=0)
    assert workspace.parse("xkq zzv plf").frame is not None
    set_parser_settings(trained, threshold=1)
    assert workspace.parse("xkq zzv plf").frame is None
    assert workspace.parse("xkq zzv plf", abstain=False).frame is not None


def test_evaluation_counts_every_row_of_today_and_slices_by_the_runs_snapshot(trained):
    seen = list_examples(trained, ExampleFilter(split="train", scenario=RAIN))[0]
    add_examples(trained, [replace(seen, split="test", count=3), annotated("[IN:NOVEL sing a song ]", split="test")])
    add_examples(trained, [annotated("[IN:NOVEL sing a song ]")])
    scores = Workspace.open(trained.folder).evaluate(split="test", run="1").to_dict()
    assert (scores["n"], scores["exact_match"]) == (4, 0.75)
    assert scores["slices"]["unknown_scenario"] == scores["slices"]["not_in_train"] == {"n": 1, "exact_match": 0}
    with pytest.raises(NotFound, match="no annotated test examples in errands"):
        evaluate(trained, split="test", domain="errands")


def test_outcomes_are_judged_against_todays_frames(trained):
    rows = list_examples(trained, ExampleFilter(split="eval"))
    wrong = relabel(rows[0].frame, {"SL:LOCATION": "SL:DATE_TIME"})
    answer_with(trained, None, rows, [wrong, *(row.frame for row in rows[1:])])
    outcomes = current_metrics(trained).outcomes
    rates = dict(rates_by(outcomes, "scenario"))[RAIN], dict(rates_by(outcomes, "slot"))["SL:LOCATION"]
    assert [(rate.n, rate.mistakes, rate.scenario_match) for rate in rates] == [(3, 1, 2 / 3), (6, 1, 5 / 6)]
    assert confused_labels(outcomes, "SL:LOCATION") == [("SL:DATE_TIME", 1)]
    mistaken = parsed_wrongly(trained, None, ExampleFilter())
    assert count_examples(trained, mistaken) == 1
    update_examples(trained, [replace(rows[0], frame=wrong), replace(rows[1], text=rows[1].text + " then")])
    assert (current_metrics(trained).exact_match, current_metrics(trained).unscored) == (1, 1)


def test_a_run_that_breaks_a_pin_says_so(trained, hasty):
    impossible = add_example(trained, annotated("[IN:NOVEL sing a song ]", split="test"))
    pin_examples(trained, [impossible.id, "5"])
    result = evaluate(trained)
    assert (result.pinned, [outcome.example.id for outcome in result.broken_pins]) == (2, [impossible.id])
    assert impossible.id in [outcome.example.id for outcome in broken_pins(trained, train(trained, hasty))]


def test_runs_are_compared_on_the_same_rows(trained, hasty):
    update_examples(trained, [replace(get_example(trained, "1"), count=3)])
    second = train(trained, replace(hasty, activate=False))
    rows = list_examples(trained, ExampleFilter(split="eval"))
    for run, mistaken in ((get_run(trained), rows[:2]), (second, rows[1:3])):
        other = relabel(rows[0].frame, {"IN:GET_WEATHER": "IN:CALL"})
        answer_with(trained, run, rows, [other if row in mistaken else row.frame for row in rows])
    found = compare_runs(trained, "1", second.id)
    assert (found.n, found.first, found.second) == (20, 16 / 20, 18 / 20)
    assert found.low < 0 < found.difference < found.high
    assert ([old.example for old, _ in found.fixed], [old.example for old, _ in found.broken]) == ([rows[0]], [rows[2]])
    assert [change.id for change in found.changes.items] == ["2"]
    assert (compare_runs(trained, "1", "2", split="train").unscored, active_run(trained).id) == (72, "1")
    assert score_and_compare(trained, "1", "2", split="train").n == 72


@pytest.mark.parametrize(("rows", "fixed", "broken"), [(30, 0.1, 0.02), (200, 0.08, 0.05), (50, 0.02, 0)])
def test_the_interval_covers_the_true_difference_about_95_times_in_100(rows, fixed, broken):
    chance, covered = random.Random(0), 0
    for _ in range(500):
        sample = chance.choices([1, -1, 0], [fixed, broken, 1 - fixed - broken], k=rows)
        low, high = paired_interval([(difference, 1) for difference in sample])
        covered += low <= fixed - broken <= high
        assert high - low < 4 / rows**0.5 * 0.8
    assert covered >= 465


def test_runs_are_named_activated_and_deleted(trained, hasty):
    child = train(trained, replace(hasty, parent="1", name="child"))
    assert (child.active, child.options.parent, get_run(trained, "child").id) == (True, "1", "2")
    with pytest.raises(Conflict, match="active run"):
        delete_run(trained, "2")
    with pytest.raises(WorkspaceError, match="needs a letter"):
        rename_run(trained, "1", "2")
    activate_run(trained, rename_run(trained, "1", "base").name)
    delete_run(trained, "2")
    assert not child.folder.exists()
    delete_run(trained, "base")
    assert (list_runs(trained), active_run(trained)) == ([], None)
    assert train(trained, hasty).id == "3"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"recipe": "magic"}, "no recipe 'magic'"),
        ({"domain": "wether"}, "no domain 'wether'"),
        ({"parent": "7"}, "no run '7'"),
        ({"settings": {"epoch": 3}}, "no setting 'epoch'"),
        ({"bank": "test"}, "train or all"),
        ({"seed": -1}, "seed"),
    ],
)
def test_bad_options_are_refused_before_a_job_is_made(filled, options, message):
    with pytest.raises(RafError, match=message):
        train(filled, TrainOptions(**options))
    assert latest_job(filled, "train") is None


def test_an_encoder_that_cannot_load_fails_the_job_and_keeps_the_active_run(trained, tmp_path):
    (tmp_path / "hollow").mkdir()
    with pytest.raises(ModelError, match="hollow"):
        train(trained, TrainOptions(encoder=str(tmp_path / "hollow")))
    job = latest_job(trained, "train")
    assert (job.state, "hollow" in job.error, active_run(trained).id) == ("failed", True, "1")


def test_a_damaged_or_missing_run_is_explained_and_training_mends_it(trained, hasty):
    folder = get_run(trained).folder
    for weights in folder.glob("*.safetensors"):
        weights.write_bytes(weights.read_bytes()[:100])
    with pytest.raises(RafError, match="damaged"):
        live_parser(trained)
    shutil.rmtree(folder)
    with pytest.raises(RafError, match="files of Run 1 are missing"):
        evaluate(trained)
    train(trained, hasty)
    assert live_parser(trained).parse("ring mum and dad", abstain=False).frame
