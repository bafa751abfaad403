import numpy as np
import pytest
from matching import plain_matching as plain

from resight.matching import reciprocal
from resight.matching.jaccard import JaccardIndex
from resight.matching.neighbours import neighbours_within
from resight.matching.reranking import Reranker

SETS = {
    "tight": plain.clustered(120, 8, 0.4, seed=0)[0],
    "loose": plain.clustered(120, 8, 3, seed=1)[0],
    "ties": plain.tied(90, seed=2),
    "duplicates": plain.tied(90, seed=3, distinct=3),
    "fewer than k1": plain.clustered(9, 2, 1, seed=4)[0],
    "fewer than k2": plain.clustered(3, 2, 1, seed=5)[0],
}


@pytest.fixture(autouse=True)
def several_jobs(monkeypatch):
    monkeypatch.setattr(reciprocal, "ROWS_PER_JOB", 32)


@pytest.mark.parametrize("name", SETS)
@pytest.mark.parametrize(("k1", "k2"), [(30, 6), (15, 1), (5, 3)])
def test_encoding_and_jaccard_equal_the_dense_ones_in_the_clustering_form(name, k1, k2):
    vectors = SETS[name]
    ones = np.ones(len(vectors), np.float32)
    neighbours = neighbours_within(vectors, k1).positions
    encodings = reciprocal.encode(vectors, neighbours, size=k1, k1=k1, k2=k2, scales=ones)
    expected = plain.encoding(plain.squared_distances(vectors), k1, k1, k2)
    np.testing.assert_allclose(encodings.toarray(), expected, atol=1e-6)

    similarities = np.zeros(expected.shape, np.float32)
    JaccardIndex(encodings).add_similarities(encodings, ones, similarities)
    np.testing.assert_allclose(1 - similarities, plain.jaccard(expected), atol=1e-5)


@pytest.mark.parametrize("name", SETS)
@pytest.mark.parametrize("pool_once", [False, True])
@pytest.mark.parametrize(("k1", "k2", "share"), [(20, 6, 0.3), (50, 15, 0.3), (2, 6, 0.8)])
def test_reranking_equals_the_dense_algorithm(name, pool_once, k1, k2, share):
    pool = SETS[name]
    query, gallery = (pool, pool) if pool_once else np.split(pool, [len(pool) // 3])
    values = query @ gallery.T
    reranker = Reranker(query, gallery, pool_once=pool_once, k1=k1, k2=k2, cosine_share=share)
    for rows in (slice(0, 1), slice(1, len(query))):
        reranker.adjust(rows, values[rows])
    spreads = plain.squared_distances(pool).max(axis=1, keepdims=True)[: len(query)]
    distances = 1 - share + share * (2 - 2 * values) / spreads
    np.testing.assert_allclose(distances, plain.reranked(query, gallery, pool_once, k1, k2, share), atol=1e-5)
