import tracemalloc

import numpy as np
import pandas as pd

from resight.reports.pairs import Pairs, identity_codes


def random_pairs(queries, gallery, individuals):
    """Pairs in which some rows have no name and some have no key."""
    random = np.random.default_rng(0)
    vectors = random.standard_normal((queries + gallery, 8), dtype=np.float32)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    ids = random.integers(-1, individuals, queries + gallery)
    keys = random.integers(-1, 3, queries + gallery)
    return Pairs(*np.split(vectors, [queries]), *np.split(ids, [queries]), [tuple(np.split(keys, [queries]))])


def test_a_small_set_gives_every_counted_pair_once():
    pairs = random_pairs(30, 50, individuals=6)
    query_keys, gallery_keys = pairs.ignore[0]
    counted = (query_keys[:, None] != gallery_keys) | (gallery_keys < 0)
    counted &= (pairs.query_ids[:, None] >= 0) & (pairs.gallery_ids >= 0)
    true = pairs.query_ids[:, None] == pairs.gallery_ids
    dense = pairs.query_vectors @ pairs.gallery_vectors.T

    same, different = pairs.sample()

    np.testing.assert_allclose(np.sort(same), np.sort(dense[counted & true]), atol=1e-6)
    np.testing.assert_allclose(np.sort(different), np.sort(dense[counted & ~true]), atol=1e-6)
    for query in np.flatnonzero((counted & true).any(axis=1)):
        wanted = counted[query] & true[query]
        assert pairs.true_matches(query).tolist() == [row for row in np.argsort(-dense[query]) if wanted[row]]


def test_a_large_set_is_sampled_in_little_memory():
    pairs = random_pairs(12_000, 80_000, individuals=3_000)
    tracemalloc.start()
    same, different = pairs.sample(limit=10_000)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert 7_000 < len(same) <= 10_000
    assert 7_000 < len(different) <= 10_000
    assert peak < 20e6


def test_both_tables_share_their_codes():
    queries, gallery = pd.DataFrame({"identity": ["7", None]}), pd.DataFrame({"identity": ["007", "7", None]})
    assert [codes.tolist() for codes in identity_codes(queries, gallery)] == [[0, -1], [1, 0, -1]]
