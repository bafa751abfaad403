import numpy as np
import pytest
from matching import plain_matching as plain
from sklearn.cluster import DBSCAN

import resight
from resight.matching.association import associate
from resight.matching.clustering import clusters_to_train_on


def dense_labels(vectors, k1, k2, eps, min_samples):
    distances = plain.jaccard(plain.encoding(plain.squared_distances(vectors), k1, k1, k2)).clip(0)
    return DBSCAN(eps, min_samples=min_samples, metric="precomputed").fit_predict(distances)


@pytest.mark.parametrize("seed", range(12))
def test_the_labels_are_the_dense_algorithms_border_points_included(seed):
    random = np.random.default_rng(seed)
    vectors, _ = plain.clustered(int(random.integers(5, 260)), 15, random.uniform(0.6, 1.4), seed)
    settings = (
        random.choice([5, 15, 20, 30]),
        random.choice([1, 3, 6]),
        random.uniform(0.3, 0.7),
        2 + seed % 4,
    )
    assert np.array_equal(resight.pseudo_labels(vectors, *settings), dense_labels(vectors, *settings))


def test_the_defaults_find_plain_identities_over_several_blocks():
    vectors, ids = plain.clustered(2500, 60, 0.3, 0)
    labels = resight.pseudo_labels(3 * vectors)
    assert labels.max() == 59 and len(set(zip(labels[labels >= 0], ids[labels >= 0], strict=True))) == 60


def test_copies_share_a_cluster_and_too_few_rows_are_outliers():
    assert set(resight.pseudo_labels(np.ones((100, 4)))) == {0}
    assert resight.pseudo_labels(np.eye(3)).tolist() == [-1] * 3
    assert resight.pseudo_labels([[1, 0]], min_samples=1).tolist() == [0]


@pytest.mark.parametrize("setting", [{"k1": 0}, {"k2": 1.5}, {"eps": 1}, {"eps": 0}, {"min_samples": 0}])
def test_senseless_settings_are_refused_by_name(setting):
    with pytest.raises(resight.InputError, match=next(iter(setting))):
        resight.pseudo_labels(np.eye(5), **setting)


def test_training_gets_two_clusters_from_fewer_rows_than_k1():
    vectors, ids = plain.clustered(24, 3, 0.2, 0)
    assert resight.pseudo_labels(vectors, eps=0.9).max() < 1
    labels, change = clusters_to_train_on(vectors, 30, 6, 0.9, 4)
    assert "k1 6" in change and labels.max() >= 1
    assert all(len(set(ids[labels == label])) == 1 for label in range(labels.max() + 1))
    labels, change = clusters_to_train_on(vectors[:5], 30, 6, 0.6, 4)
    assert labels.tolist() == list(range(5)) and "each photo" in change


@pytest.mark.parametrize("seed", range(5))
def test_association_takes_the_most_counted_pairs_first(seed):
    vectors, ids = plain.clustered(120, 9, 1.0, seed)
    ids[60:] += 20 + np.arange(60) % 2 * 9  # the second modality splits each cluster in two
    cosines, ranked = vectors[:60] @ vectors[60:].T, []
    for first in set(ids[:60]):
        for second in set(ids[60:]):
            block = cosines[ids[:60] == first][:, ids[60:] == second]
            if (block >= 0.5).any():
                ranked.append(((block >= 0.5).sum(), block.max(), first, second))
    expected = {}
    for *_, first, second in sorted(ranked, reverse=True):
        if first not in expected and second not in expected.values():
            expected[first] = second
    found = associate(vectors[:60], ids[:60], vectors[60:], ids[60:], 0.5)
    assert len(expected) > 5 and dict(zip(*found, strict=True)) == expected


def test_surplus_copies_change_no_label():
    vectors, _ = plain.clustered(60, 6, 0.8, 0)
    vectors = vectors[np.random.default_rng(0).permutation(np.r_[np.arange(60), [0] * 50, [7] * 9])]
    assert np.array_equal(resight.pseudo_labels(vectors, 8, 3, 0.6, 4), dense_labels(vectors, 8, 3, 0.6, 4))
    assert not resight.pseudo_labels(np.ones((50_000, 4))).any()
