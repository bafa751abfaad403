import numpy as np
import pytest
from matching.plain_matching import clustered

from resight.evaluation.intervals import intervals
from resight.evaluation.metrics import score


def test_intervals_are_seeded_and_hold_the_scores():
    vectors, ids = clustered(200, 60, 1.2, seed=0)
    scores = score(vectors, vectors, ids, ids)
    assert scores.skipped_queries
    found = intervals(scores, ids)
    assert found == intervals(scores, ids) != intervals(scores, ids, seed=1)
    assert list(found) == ["mAP", "rank1", "rank5", "mINP"]
    assert all(low < getattr(scores, name) < high for name, (low, high) in found.items())


def test_repeating_the_same_individuals_does_not_narrow_them():
    vectors, ids = clustered(200, 12, 1.5, seed=1)
    once = intervals(score(vectors[:50], vectors[50:], ids[:50], ids[50:]), ids[:50])
    repeated_ids = np.tile(ids[:50], 5)
    scores = score(np.tile(vectors[:50], (5, 1)), vectors[50:], repeated_ids, ids[50:])
    assert intervals(scores, repeated_ids)["mAP"] == pytest.approx(once["mAP"], abs=0.01)


def test_one_identity_claims_nothing():
    assert intervals(score(np.eye(2), np.eye(2), ["a", "a"], ["a", "a"]), ["a", "a"])["mAP"] == (0, 100)
