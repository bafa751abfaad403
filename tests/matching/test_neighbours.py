import numpy as np
import pytest
import torch
from matching.plain_matching import clustered, nearest_first, squared_distances, tied
from threadpoolctl import threadpool_limits

from resight.matching.device_neighbours import neighbours_on
from resight.matching.neighbours import neighbours_within
from resight.matching.threads import blocks, run_all, thread_count


@pytest.mark.parametrize("count", [1, 2, 9, 130])
@pytest.mark.parametrize("distinct", [None, 1, 4])
@pytest.mark.parametrize(("k", "tile_side"), [(1, 17), (12, 5), (12, 1024)])
def test_one_set_equals_sorting_whatever_the_tiles(count, distinct, k, tile_side):
    vectors = tied(count, seed=count, distinct=distinct)
    found = neighbours_within(vectors, k, tile_side)
    expected, cosines = nearest_first(squared_distances(vectors))[:, :k], vectors @ vectors.T
    np.testing.assert_array_equal(found.positions, expected)
    np.testing.assert_array_equal(found.similarities, np.take_along_axis(cosines, expected, axis=1))
    np.testing.assert_array_equal(found.lowest, cosines.min(axis=1))


@pytest.mark.parametrize("distinct", [None, 1, 4])
@pytest.mark.parametrize("k", [1, 12, 130])
def test_the_search_for_a_gpu_finds_the_same(distinct, k):
    vectors = tied(130, seed=0, distinct=distinct)
    found = neighbours_on("cuda" if torch.cuda.is_available() else "cpu", vectors, k, band_values=2000)
    for ours, expected in zip(found, neighbours_within(vectors, k), strict=True):
        np.testing.assert_array_equal(ours, expected)


def test_a_row_comes_before_its_duplicates_despite_rounding():
    vectors = np.tile(clustered(10, 3, 1, seed=0)[0], (8, 1))
    np.testing.assert_array_equal(neighbours_within(vectors, 3, 16).positions[:, 0], np.arange(80))


def test_blocks_cover_every_row_once():
    for count in range(20):
        runs = [list(range(count)[rows]) for rows in blocks(count, 6)]
        assert [row for run in runs for row in run] == list(range(count))
        assert all(1 <= len(run) <= 6 for run in runs)


def test_the_blas_limit_is_respected_and_restored_after_a_failure():
    before = thread_count()
    with pytest.raises(ZeroDivisionError):
        run_all(lambda number: 1 / number, [1, 0, 2])
    assert thread_count() == before
    with threadpool_limits(1):
        assert thread_count() <= before
        assert run_all(abs, [-1, -2, -3]) == [1, 2, 3]
