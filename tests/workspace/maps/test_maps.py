"""Maps of a real run: what is on them, when they are drawn again, and changing what is lassoed."""

from dataclasses import replace

import pytest

from raf_core.data.examples import make_example
from raf_core.data.notation import read_annotated, write_frame
from raf_core.errors import Cancelled, FrameError
from raf_core.inference.engine import predict
from raf_workspace.data.edits import add_example, delete_examples, update_examples
from raf_workspace.data.examples import ExampleFilter, list_examples
from raf_workspace.data.scenarios import add_scenarios
from raf_workspace.errors import WorkspaceError
from raf_workspace.jobs.running import run_here
from raf_workspace.maps import drawing, embeddings, growth
from raf_workspace.maps.drawing import Scope, draw_if_quick, draw_map, open_map
from raf_workspace.maps.points import filter_points
from raf_workspace.maps.regrouping import as_predicted, moved, relabelled
from raf_workspace.runs.parsing import run_engine
from raf_workspace.runs.records import get_run, list_runs

RAIN = "[IN:GET_WEATHER [SL:LOCATION ] ]"


@pytest.fixture
def run(trained):
    draw_map(trained, get_run(trained))
    return get_run(trained)


def forbid(monkeypatch, module, name):
    monkeypatch.setattr(module, name, lambda *_, **__: pytest.fail(f"{name} was called"))


def test_a_map_has_every_example_with_the_runs_own_prediction_and_markers_by_their_utterances(trained, run):
    atlas = open_map(trained, run)
    assert [point.example for point in atlas.points] == list_examples(trained)
    predictions = predict(run_engine(trained, run), [point.example.text for point in atlas.points])
    assert [point.predicted for point in atlas.points] == [prediction.frame for prediction in predictions]
    markers = atlas.markers([*atlas.bank, "[IN:NOT_IN_THE_BANK ]"])
    assert [marker.examples for marker in markers] == [15] * 6
    for marker in markers:
        nearest = min(atlas.points, key=lambda point: (point.x - marker.x) ** 2 + (point.y - marker.y) ** 2)
        assert nearest.example.gold.scenario == marker.scenario

    point = atlas.points[0]
    others, cosines = zip(*atlas.nearest(point, 5), strict=True)
    assert point not in others
    assert {other.example.gold.scenario for other in others} == {point.example.gold.scenario}
    assert list(cosines) == sorted(cosines, reverse=True)


def test_only_new_texts_call_for_the_model_or_a_new_layout(trained, run, monkeypatch):
    first, second, *_ = open_map(trained, run).points
    update_examples(trained, relabelled([first.example], first.example.gold.label, "IN:OTHER"))
    delete_examples(trained, [second.id])
    with monkeypatch.context() as patch:
        forbid(patch, embeddings, "run_engine")
        forbid(patch, drawing, "project")
        draw_map(trained, run)
    atlas = open_map(trained, run)
    (fixed,) = atlas.points_of([first.id, second.id])
    assert (fixed.x, fixed.y, fixed.outcome, atlas.missing) == (first.x, first.y, "retrieval", 0)

    add_example(trained, make_example("will it rain in Bergen", "[IN:GET_WEATHER [SL:LOCATION Bergen ] ]"))
    assert open_map(trained, run).missing == 1
    read = []
    monkeypatch.setattr(embeddings, "predict", lambda engine, texts, **_: read.extend(texts) or predict(engine, texts))
    draw_map(trained, run)
    assert (read, len(open_map(trained, run).points)) == (["will it rain in Bergen"], 90)


def test_a_scenarios_space_needs_no_model_once_the_run_has_read_its_utterances(trained, monkeypatch):
    run, guest = get_run(trained), list_examples(trained, ExampleFilter(domain="errands"))[0]
    scope = Scope(scenario=RAIN, also=(guest.id,))
    draw_if_quick(trained, run, scope)
    assert (open_map(trained, run, scope).points, open_map(trained, run, scope).missing) == ((), 16)
    draw_map(trained, run)
    forbid(monkeypatch, embeddings, "run_engine")
    draw_if_quick(trained, run, scope)
    scenarios = [point.example.gold.scenario for point in open_map(trained, run, scope).points]
    assert scenarios == [RAIN] * 15 + [guest.gold.scenario]


def test_out_of_fold_frames_stand_in_on_train_rows_only(trained, run):
    frames = {example.text: (None, 0.5) for example in list_examples(trained)}
    for point in open_map(trained, run, out_of_fold=frames).points:
        assert point.out_of_fold == (point.predicted is None) == (point.example.split == "train")


def test_a_large_scope_is_sampled_and_a_deletion_barely_changes_the_sample(trained, monkeypatch):
    monkeypatch.setattr(drawing, "MAX_POINTS", 30)
    add_scenarios(trained, ["[IN:UNUSED ]"], "weather")
    draw_map(trained, get_run(trained))
    atlas = open_map(trained, get_run(trained))
    assert (len(atlas.points), atlas.total, atlas.missing, atlas.unused) == (30, 90, 0, ("[IN:UNUSED ]",))
    delete_examples(trained, [atlas.points[0].id])
    assert [point.id for point in open_map(trained, get_run(trained)).points] == [
        point.id for point in atlas.points[1:]
    ]


@pytest.mark.parametrize("pattern", ["layout-*", "embeddings-*", "scenarios.*"])
def test_a_damaged_file_is_made_again(trained, run, pattern):
    (path,) = embeddings.run_folder(trained, run).glob(pattern)
    path.write_bytes(path.read_bytes()[:200])
    assert open_map(trained, run).points == ()
    draw_map(trained, run)
    assert len(open_map(trained, run).points) == 90


def test_the_job_clears_away_the_maps_of_deleted_runs_and_refuses_an_empty_scope(trained):
    (old := trained.derived / "maps" / "7-gone").mkdir(parents=True)
    assert run_here(trained, "map", {"run": "1", "domain": "weather"}).result == {"utterances": 45}
    assert not old.exists()
    with pytest.raises(WorkspaceError, match="no annotated examples"):
        run_here(trained, "map", {"run": "1", "domain": "nowhere"})


def test_filters_combine(trained, run):
    points = open_map(trained, run).points
    matches = filter_points(points, search="RAIN  oslo", splits=["train"], label="SL:LOCATION")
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
    guesses = [replace(point, predicted=frame) for frame in (other, None, point.example.gold)]
    assert [(each.id, each.frame) for each in as_predicted(guesses)] == [(point.id, other)]


def test_every_prefix_of_the_growing_order_has_each_scenario_in_its_share(small_examples):
    order = growth.growing_order(small_examples)
    assert sorted(example.text for example in order) == sorted(example.text for example in small_examples)
    assert len({example.gold.scenario for example in order[:6]}) == 6


def test_growth_trains_on_more_and_more_once_and_adds_no_run(trained, monkeypatch):
    run_here(trained, "growth", {"domain": "weather"})
    measured = growth.open_growth(trained, "weather")
    assert [step.train_rows for step in measured.steps] == [2, 5, 14, 36]
    assert measured.steps[-1].exact_match > measured.steps[0].exact_match
    assert {len(step.positions) for step in measured.steps} == {len(measured.texts)} == {45}
    assert all(step.exact_match == pytest.approx(sum(step.right[:9]) / 9) for step in measured.steps)
    assert (growth.open_growth(trained), len(list_runs(trained))) == (None, 1)

    delete_examples(trained, list_examples(trained, ExampleFilter(domain="errands", split="eval")))
    assert growth.growth_edits(trained, measured) == 1
    forbid(monkeypatch, growth, "train_and_predict")
    run_here(trained, "growth", {"domain": "weather"})
    assert growth.growth_edits(trained, growth.open_growth(trained, "weather")) == 0
    with pytest.raises(WorkspaceError, match="Hold some out"):
        run_here(trained, "growth", {"domain": "errands"})


def test_cancelled_growth_leaves_nothing_behind(trained):
    def cancel(progress):
        raise Cancelled

    with pytest.raises(Cancelled):
        run_here(trained, "growth", {"domain": None}, cancel)
    assert growth.open_growth(trained) is None
    assert not list((trained.folder / "tmp").iterdir())
