import numpy as np
import pytest

from raf_core.pipeline.track_record import TrackRecord


def record(*outcomes):
    return TrackRecord.of(zip(np.linspace(0.999, 0.9, len(outcomes)), outcomes, strict=True))


def test_too_little_evidence_leaves_only_exact_matches():
    assert TrackRecord().sure_from(0.95, 3) == record(*[True] * 18).sure_from(0.95, 3) == 1
    assert record(*[True] * 19).sure_from(0.95, 3) == pytest.approx(0.9)


def test_a_perfect_record_does_not_make_a_doubtful_answer_sure():
    assert TrackRecord.of([(0.4, True)] * 100).sure_from(0.95, 3) == pytest.approx(0.85)


@pytest.mark.parametrize("rows", [30, 200])
def test_sure_answers_reach_the_precision_though_confidence_is_too_high(rows):
    chance, right = np.random.default_rng(0), []
    for _ in range(200):
        confidences = chance.uniform(0.8, 1, rows + 100)
        outcomes = chance.random(len(confidences)) < confidences**2
        least = TrackRecord.of(zip(confidences[:rows], outcomes[:rows], strict=True)).sure_from(0.9, 3)
        right += list(outcomes[rows:][confidences[rows:] >= least])
    assert len(right) > 1000 and np.mean(right) > 0.87
