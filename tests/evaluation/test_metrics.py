import numpy as np
import pandas as pd
import pytest
from matching.plain_matching import clustered, reranked, tied

from resight.errors import InputError
from resight.evaluation import metrics
from resight.evaluation.metrics import score, score_queries


def assert_equals_sorting(scores, distances, query_ids, gallery_ids, ignored):
    """Check every query against a full stable sort of its distances."""
    expected = np.full((len(distances), 3), [np.nan, np.nan, 0])
    for query, row in enumerate(distances):
        order = [position for position in np.argsort(row, kind="stable") if not ignored[query, position]]
        kept = scores.top.shape[1]
        assert scores.top[query].tolist() == (order + [-1] * kept)[:kept]
        ranks = np.flatnonzero(gallery_ids[order] == query_ids[query]) + 1
        if len(ranks):
            expected[query] = np.mean(np.arange(1, len(ranks) + 1) / ranks), len(ranks) / ranks[-1], ranks[0]
    precision, penalty, first = expected.T
    np.testing.assert_allclose(scores.average_precision, precision)
    np.testing.assert_allclose(scores.inverse_penalty, penalty)
    np.testing.assert_array_equal(scores.first_rank, first)
    cmc = [100 * np.mean(first[first > 0] <= rank) for rank in range(1, 51)]
    np.testing.assert_allclose(scores.cmc, cmc)
    means = (100 * np.nanmean(precision), cmc[0], cmc[4], 100 * np.nanmean(penalty))
    assert (scores.mAP, scores.rank1, scores.rank5, scores.mINP) == pytest.approx(means)
    assert (scores.queries, scores.skipped_queries) == ((first > 0).sum(), (first == 0).sum())


def test_a_worked_example():
    angles = np.radians([10, 20, 30, 40])
    scores = score([[1, 0], [0, 1]], np.c_[np.cos(angles), np.sin(angles)], ["a", "z"], list("baba"))
    assert (scores.mAP, scores.rank1, scores.rank5, scores.mINP) == (50, 0, 100, 50)
    assert (scores.queries, scores.skipped_queries, scores.top.shape) == (1, 1, (2, 0))


@pytest.mark.parametrize("seed", range(40))
def test_ties_duplicates_and_rules_equal_sorting(seed, monkeypatch):
    monkeypatch.setattr(metrics, "QUERIES_PER_BLOCK", 7)
    random = np.random.default_rng(seed)
    queries, size = random.integers(1, 30), random.choice([1, 3, 9, 60, 400])
    query, gallery = np.split(tied(queries + size, seed, random.choice([0, 1, 5])), [queries])
    query_ids, gallery_ids = np.split(
        random.integers(random.choice([1, 3, 40]), size=queries + size), [queries]
    )
    rules = [np.split(random.integers(-2, 4, queries + size), [queries]) for _ in range(seed % 3)]
    gallery_ids[0] = query_ids[0]
    ignored = np.zeros((queries, size), bool)
    for ours, theirs in rules:
        theirs[0] = -1
        ignored |= (ours[:, None] == theirs) & (theirs >= 0)
    scores = score_queries(query, gallery, query_ids, gallery_ids, rules, keep_top=10)
    assert_equals_sorting(scores, -query @ gallery.T, query_ids, gallery_ids, ignored)


@pytest.mark.parametrize(("identities", "noise"), [(2, 0.01), (2, 50), (40, 0.3), (40, 1.5), (300, 50)])
def test_the_camera_rule_equals_sorting_for_good_and_poor_vectors(identities, noise):
    vectors, ids = clustered(1240, identities, noise, seed=1)
    vectors[-1] = -vectors[-1]  # one far match crowds the others into a few bins
    cameras = np.arange(len(ids)) % 3
    query, gallery = vectors[:40], vectors[40:]
    scores = score(query, gallery, ids[:40], ids[40:], cameras[:40], cameras[40:])
    ignored = (ids[:40, None] == ids[40:]) & (cameras[:40, None] == cameras[40:])
    cosines = metrics.unit_rows(query, "query") @ metrics.unit_rows(gallery, "gallery").T
    assert_equals_sorting(scores, -cosines, ids[:40], ids[40:], ignored)


def test_reranked_scores_and_top_equal_the_dense_algorithm(monkeypatch):
    monkeypatch.setattr(metrics, "QUERIES_PER_BLOCK", 7)
    vectors, ids = clustered(150, 9, 1.2, seed=2)
    scores = score_queries(vectors[:30], vectors[30:], ids[:30], ids[30:], rerank=True, keep_top=10)
    nothing = np.zeros((30, 120), bool)
    assert_equals_sorting(scores, reranked(vectors[:30], vectors[30:]), ids[:30], ids[30:], nothing)


@pytest.mark.parametrize("rerank", [False, True])
def test_in_one_set_a_picture_never_matches_itself(rerank):
    vectors, ids = clustered(80, 12, 1.5, seed=3)
    distances = reranked(vectors, vectors, pool_once=True) if rerank else -vectors @ vectors.T
    for gallery in (vectors, vectors.tolist()):
        scores = score(vectors, gallery, ids, list(ids), rerank=rerank)
        assert_equals_sorting(scores, distances, ids, ids, np.eye(80, dtype=bool))


def test_reranking_survives_identical_vectors():
    assert score(np.ones((2, 4)), np.ones((3, 4)), [1, 1], [1, 1, 1], rerank=True).mAP == 100


def test_the_form_of_the_input_does_not_matter():
    torch = pytest.importorskip("torch")
    vectors, ids = clustered(60, 5, 1, seed=4)
    kept = vectors.copy()
    expected = score(vectors[:20], vectors[20:], ids[:20], ids[20:]).mAP
    np.testing.assert_array_equal(vectors, kept)
    for same_vectors, same_ids in [
        (vectors.tolist(), [f"cow {number}" for number in ids]),
        (np.asfortranarray(vectors * np.arange(1, 61)[:, None]), pd.Series(ids - 3)),
        (vectors * np.float32(1e25), [("herd", number) for number in ids]),
        (torch.tensor(vectors, requires_grad=True), torch.tensor(ids)),
        (vectors, list(torch.tensor(ids))),
    ]:
        scores = score(same_vectors[:20], same_vectors[20:], same_ids[:20], same_ids[20:])
        assert scores.mAP == pytest.approx(expected)


def test_missing_ids_are_not_one_individual():
    scores = score(np.eye(4)[:3], np.eye(4), [None, np.nan, "a"], [None, np.nan, "a", pd.NA])
    assert scores.first_rank.tolist() == [0, 0, 1]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"query": [[1, 0], [np.nan, 1]]}, "Row 1 of the query vectors holds NaN"),
        ({"gallery": [[0, 0], [1, 1]]}, "Row 0 of the gallery vectors is all zeros"),
        ({"query": [1, 0]}, "2-D array"),
        ({"query": [[1, 0], [1]]}, "2-D array"),
        ({"gallery": []}, "no gallery vectors"),
        ({"gallery": np.ones((2, 3))}, "2 wide and the gallery vectors 3"),
        ({"query_ids": [1]}, "query_ids must hold one label for each of the 2 vectors, but holds 1"),
        ({"query_ids": [[1], [2]]}, "flat list"),
        ({"query_ids": None}, "flat list"),
        ({"query_cameras": [1, 1]}, "both query_cameras and gallery_cameras"),
        ({"query_cameras": [1, 1], "gallery_cameras": [1]}, "gallery_cameras must hold"),
        ({"query_cameras": [1, 1], "gallery_cameras": [1, 1]}, "another camera"),
        ({"query_ids": ["1", "2"]}, "no query id is among the gallery ids"),
        ({"gallery": np.eye(2)}, "no identity has a second picture"),
    ],
)
def test_mistakes_are_named(change, message):
    arguments = {"query": np.eye(2), "gallery": [[1, 1], [1, 2]], "query_ids": [1, 2], "gallery_ids": [1, 2]}
    with pytest.raises(InputError, match=message):
        score(**arguments | change)
