"""Maps of the live parser and of a run: what is on them, when they are drawn again, and changing what is lassoed."""

from dataclasses import replace

import numpy as np
import pytest

from raf_core.analysis.projection import extend
from raf_core.curves import growing_order
from raf_core.data.examples import make_example
from raf_core.data.notation import read_annotated, write_frame
from raf_core.errors import Cancelled, FrameError
from raf_workspace.data.edits import add_example, add_examples, delete_examples, update_examples
from raf_workspace.data.examples import ExampleFilter, list_examples
from raf_workspace.data.scenarios import add_scenarios
from raf_workspace.errors import WorkspaceError
from raf_workspace.jobs.running import run_here
from raf_workspace.maps import drawing, growth, scopes
from raf_workspace.maps.drawing import draw_map, is_quick, parse_points
from raf_workspace.maps.embeddings import space_folder
from raf_workspace.maps.points import NO_SLOT, Cluster, filter_points
from raf_workspace.maps.regrouping import as_intent, as_predicted, moved, relabelled, remarked
from raf_workspace.maps.scopes import EVERYTHING, Scope
from raf_workspace.runs.parsing import run_predictor
from raf_workspace.runs.records import delete_run, get_run, list_runs
from raf_workspace.storage.history import edits_since, undo
from tests.faults import plant_error

RAIN = "[IN:GET_WEATHER [SL:LOCATION ] ]"


@pytest.fixture
def run(trained):
    draw_map(trained, get_run(trained))
    return get_run(trained)


def open_map(store, run=None, scope=EVERYTHING):
    parse_points(store, run, scope)
    return drawing.open_map(store, run, scope)


def test_a_runs_map_has_its_own_parses_of_held_out_rows_and_markers_by_their_utterances(trained, run):
    atlas = open_map(trained, run)
    assert [point.example for point in atlas.points] == list_examples(trained)
    held_out = filter_points(atlas.points, split="eval")
    predictions = run_predictor(trained, run).parser.predict([point.example.text for point in held_out])
    assert [point.predicted for point in held_out] == [prediction.frame for prediction in predictions]
    markers = atlas.markers([*atlas.bank, "[IN:NOT_IN_THE_BANK ]"])
    assert [marker.examples for marker in markers] == [15] * 6
    for marker in markers:
        nearest = min(atlas.points, key=lambda point: (point.x - marker.x) ** 2 + (point.y - marker.y) ** 2)
        assert nearest.scenario == marker.scenario

    point = atlas.points[0]
    others, cosines = zip(*atlas.nearest(point, 5), strict=True)
    assert point not in others
    assert {other.scenario for other in others} == {point.scenario}
    assert list(cosines) == sorted(cosines, reverse=True)


def test_a_wrong_train_row_is_coloured_by_a_parser_that_never_saw_it(trained):
    wrong = plant_error(trained)
    for run in (None, get_run(trained)):
        draw_map(trained, run)
        (point,) = open_map(trained, run).points_of([wrong.id])
        assert (point.outcome, point.predicted.label) == ("retrieval", "IN:GET_WEATHER")


def test_points_keep_their_places_across_edits_and_undos(trained):
    def places():
        draw_map(trained)
        return {point.id: (point.x, point.y) for point in open_map(trained).points}

    before, (first, second, *_) = places(), list_examples(trained)
    update_examples(trained, relabelled([first], first.gold.label, "IN:OTHER"))
    deletion = delete_examples(trained, [second.id])
    new = add_example(trained, make_example("will it rain in Bergen"))
    assert (open_map(trained).missing, places().keys() - before.keys()) == (1, {new.id})
    undo(trained, deletion.id)
    assert places().items() > before.items()
    (point,) = open_map(trained).points_of([new.id])
    assert (point.outcome, point.judged, open_map(trained).fitted_in) == ("unknown", True, 1)
    draw_map(trained, afresh=True)
    assert not open_map(trained).fitted_in


def test_the_live_map_stays_until_it_is_drawn_in_the_space_of_other_weights(trained, tiny_encoder, monkeypatch):
    monkeypatch.setenv("RAF_ENCODER", str(tiny_encoder))
    run_here(trained, "map", {})
    with_head = drawing.open_map(trained, None, EVERYTHING)
    assert (with_head.outdated, all(point.judged for point in with_head.points)) == (False, True)
    delete_run(trained, "1")
    assert (open_map(trained).outdated, len(open_map(trained).points)) == (True, 90)
    draw_map(trained)
    assert not open_map(trained).outdated
    assert not np.allclose(open_map(trained).vectors, with_head.vectors, atol=0.01)


def test_new_points_like_nothing_on_the_map_go_beside_it():
    random = np.random.default_rng(0)
    vectors = np.eye(8)[[0] * 20 + [1] * 20 + [0] + [2] * 8] + random.normal(0, 0.02, (49, 8))
    old = np.repeat([[0, 0], [30, 0]], 20, axis=0) + random.normal(size=(40, 2))
    positions = extend(vectors, old)
    assert (positions[:40] == old).all()
    assert positions[40, 0] < 5 < old[:, 0].max() < positions[41:, 0].min()


def test_the_slot_space_shows_words_marked_both_ways_and_can_settle_them(trained):
    sources = [f"[IN:CALL {lead} ring [SL:CONTACT mum ] ]" for lead in "abcdefghijkl"]
    sources[::2] = [source.replace("[SL:CONTACT mum ]", "mum") for source in sources[::2]]
    add_examples(trained, [make_example(*read_annotated(source), domain="calls") for source in sources])
    scope = Scope("calls", spans=True)
    draw_map(trained, None, scope)
    atlas = open_map(trained, None, scope)
    assert [(point.words, point.slot_in(point.example.frame)) for point in atlas.points] == [
        ("mum", NO_SLOT),
        ("mum", "SL:CONTACT"),
    ] * 6
    assert [pair[:2] for pair in atlas.overlaps] == [("SL:CONTACT", NO_SLOT)]
    assert [len(remarked(atlas.points, slot)) for slot in ("SL:CONTACT", None, "SL:WHO")] == [6, 6, 12]
    update_examples(trained, remarked(atlas.points, "SL:CONTACT"))
    assert (open_map(trained, None, scope).missing, open_map(trained, None, scope).overlaps) == (0, [])


def test_a_cluster_is_uncovered_if_unlabelled_and_unfamiliar_and_can_become_a_scenario(trained, run):
    labelled = open_map(trained, run).points[:6]
    strange = [replace(point, example=replace(point.example, frame=None), familiarity=0.01) for point in labelled]
    familiar = [replace(point, familiarity=0.6) for point in strange]
    assert [Cluster("", points).uncovered for points in (strange, familiar, [*strange, *labelled])] == [1, 0, 0]
    changed = as_intent([point.example for point in (strange[0], labelled[1])], "IN:NEW")
    assert [(row.id, row.gold.scenario) for row in changed] == [(strange[0].id, "[IN:NEW ]")]


def test_a_runs_scenario_space_needs_no_model_once_its_whole_map_is_drawn(trained, monkeypatch):
    run, guest = get_run(trained), list_examples(trained, ExampleFilter(domain="errands"))[0]
    scope = Scope(scenarios=(RAIN,), also=(guest.id,))
    assert (open_map(trained, run, scope).missing, is_quick(trained, run, scope, 16)) == (16, False)
    draw_map(trained, run)
    monkeypatch.delattr(drawing, "embed")
    assert is_quick(trained, run, scope, 16)
    draw_map(trained, run, scope)
    assert [point.scenario for point in open_map(trained, run, scope).points] == [RAIN] * 15 + [guest.gold.scenario]


def test_a_large_scope_is_sampled_and_a_deletion_barely_changes_the_sample(trained, monkeypatch):
    for module in (scopes, drawing):
        monkeypatch.setattr(module, "MAX_EXAMPLES", 30)
    add_scenarios(trained, ["[IN:UNUSED ]"], "weather")
    draw_map(trained)
    atlas = open_map(trained)
    assert (len(atlas.points), atlas.sampled_from, atlas.missing, atlas.unused) == (30, 90, 0, ("[IN:UNUSED ]",))
    delete_examples(trained, [atlas.points[0].id])
    assert [point.id for point in open_map(trained).points] == [point.id for point in atlas.points[1:]]


def test_a_damaged_file_is_made_again(trained, run):
    for path in space_folder(trained, run).iterdir():
        path.write_bytes(path.read_bytes()[:200])
    assert open_map(trained, run).points == ()
    draw_map(trained, run)
    assert [point.judged for point in open_map(trained, run).points] == [True] * 90


def test_the_job_clears_away_the_maps_of_deleted_runs_and_refuses_an_empty_scope(trained):
    (old := trained.derived / "maps" / "7-gone").mkdir(parents=True)
    assert run_here(trained, "map", {"run": "1", "domain": "weather"}).result == {"points": 45}
    assert not old.exists()
    with pytest.raises(WorkspaceError, match="nothing to map"):
        run_here(trained, "map", {"domain": "nowhere"})


def test_filters_combine(trained, run):
    points = open_map(trained, run).points
    matches = filter_points(points, search="RAIN  oslo", split="train", label="SL:LOCATION")
    wanted = [point for point in points if "rain in Oslo" in point.example.text and point.example.split == "train"]
    assert matches == wanted != []
    wrong = replace(points[0], predicted=None)
    assert filter_points([wrong, replace(points[1], predicted=points[1].example.gold)], wrong=True) == [wrong]


def test_relabelling_unmarking_and_moving(trained, run):
    def brackets(examples):
        return [write_frame(example.gold, example.text) for example in examples]

    nested, flat = (
        make_example(*read_annotated(source))
        for source in ("[IN:GO to [SL:TO [IN:HOME [SL:WHO mum ] s house ] ] ]", "[IN:GO [SL:WHEN [SL:DAY now ] ] ]")
    )
    assert brackets(relabelled([nested, flat], "SL:WHO", "SL:OWNER")) == [
        "[IN:GO [SL:TO [IN:HOME [SL:OWNER mum ] ] ] ]"
    ]
    assert brackets(relabelled([nested], "SL:TO", None)) == ["[IN:GO ]"]
    assert brackets(relabelled([flat], "SL:DAY", None)) == ["[IN:GO [SL:WHEN now ] ]"]
    for old, new in (("IN:GO", None), ("IN:GO", "SL:TO"), ("SL:TO", "SL: ")):
        with pytest.raises(FrameError):
            relabelled([nested], old, new)

    assert moved([nested], "train") == []
    assert [(each.split, each.domain) for each in moved([nested], domain="travel")] == [("train", "travel")]
    point = open_map(trained, run).points[0]
    other = replace(point.example.gold, label="IN:OTHER")
    points = [replace(point, predicted=frame) for frame in (other, None, point.example.gold)]
    assert [(each.id, each.frame) for each in as_predicted(points)] == [(point.id, other)]


def test_every_prefix_of_the_growing_order_has_each_scenario_in_its_share(small_examples):
    order = growing_order(small_examples)
    assert sorted(example.text for example in order) == sorted(example.text for example in small_examples)
    assert len({example.gold.scenario for example in order[:6]}) == 6


def test_growth_fits_on_more_and_more_and_needs_neither_a_run_nor_eval_rows(trained):
    run_here(trained, "growth", {"domain": "weather"})
    measured = growth.open_growth(trained, "weather")
    assert [step.train_rows for step in measured.steps] == [2, 5, 14, 36]
    assert measured.steps[-1].exact_match > measured.steps[0].exact_match
    assert {len(step.positions) for step in measured.steps} == {len(measured.texts)} == {45}
    assert all(step.exact_match == pytest.approx(sum(step.right[:9]) / 9) for step in measured.steps)
    assert (growth.open_growth(trained), len(list_runs(trained))) == (None, 1)

    delete_examples(trained, list_examples(trained, ExampleFilter(domain="errands", split="eval")))
    assert edits_since(trained, measured.revision) == 1
    run_here(trained, "growth", {"domain": "errands"})
    assert growth.open_growth(trained, "errands").eval_rows == 0


def test_cancelled_growth_leaves_nothing_behind(trained):
    def cancel(progress):
        raise Cancelled

    with pytest.raises(Cancelled):
        run_here(trained, "growth", {"domain": None}, cancel)
    assert growth.open_growth(trained) is None
