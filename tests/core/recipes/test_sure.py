import numpy as np
import pytest

from raf_core.analysis.coverage import coverage_curve, fewest_rows, share_with_more_rows
from raf_core.config import Config
from raf_core.pipeline.track_record import TrackRecord

CONFIG = Config()


def record(*outcomes):
    return TrackRecord.of(zip(np.linspace(0.999, 0.9, len(outcomes)), outcomes, strict=True))


def test_too_little_evidence_leaves_only_exact_matches():
    assert TrackRecord().sure_from(0.95, CONFIG) == record(*[True] * 18).sure_from(0.95, CONFIG) == 1
    assert record(*[True] * 19).sure_from(0.95, CONFIG) == pytest.approx(0.9)


def test_a_perfect_record_does_not_make_a_doubtful_answer_sure():
    assert TrackRecord.of([(0.4, True)] * 100).sure_from(0.95, CONFIG) == pytest.approx(0.85)


@pytest.mark.parametrize("rows", [30, 200])
def test_sure_answers_reach_the_precision_though_confidence_is_too_high(rows):
    chance, right = np.random.default_rng(0), []
    for _ in range(200):
        confidences = chance.uniform(0.8, 1, rows + 100)
        outcomes = chance.random(len(confidences)) < confidences**2
        least = TrackRecord.of(zip(confidences[:rows], outcomes[:rows], strict=True)).sure_from(0.9, CONFIG)
        right += list(outcomes[rows:][confidences[rows:] >= least])
    assert len(right) > 1000 and np.mean(right) > 0.87


def test_a_full_record_always_leaves_some_answers_sure_and_they_reach_the_precision():
    chance, right = np.random.default_rng(0), []
    for _ in range(100):
        confidences = chance.uniform(0.3, 1, 240 + 200)
        outcomes = chance.random(len(confidences)) < confidences
        least = TrackRecord.of(zip(confidences[:240], outcomes[:240], strict=True)).sure_from(0.95, CONFIG)
        assert least < 1
        right += list(outcomes[240:][confidences[240:] >= least])
    assert len(right) > 2000 and np.mean(right) > 0.94


def test_a_full_records_mistakes_overrule_its_confidences():
    assert TrackRecord.of([(0.97, at % 4 > 0) for at in range(240)]).sure_from(0.95, CONFIG) == 1


def test_the_curve_has_one_point_for_each_confidence():
    curve = coverage_curve(TrackRecord.of([(0.9, True), (0.8, True), (0.8, False), (0.5, False)]))
    assert [(point.share, point.precision) for point in curve] == [(0.25, 1), (0.75, 2 / 3), (1, 0.5)]
    assert all(point.interval[0] < point.precision <= point.interval[1] for point in curve)


def test_more_rows_are_expected_to_make_more_answers_sure():
    few = record(*[True] * 12)
    assert fewest_rows(0.95) == 19 and fewest_rows(1) is None
    assert [share_with_more_rows(few, 0.95, times, CONFIG) for times in (1, 2)] == [0, 1]
