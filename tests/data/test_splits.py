import numpy as np
import pandas as pd
import pytest

from resight.data.splits import first_query_day, hold_out_identities, split_identities


def herd(pictures):
    return np.repeat([f"cow {number}" for number in range(len(pictures))], pictures).astype(object)


@pytest.mark.parametrize(("count", "training"), [(0, 0), (1, 0), (2, 1), (10, 7), (46, 32), (90, 63)])
def test_seventy_percent_of_identities_train_rounded_down(count, training):
    identities = herd([2] * count)
    trains = split_identities(identities, seed=0)
    assert len(set(identities[trains])) == training
    assert not set(identities[trains]) & set(identities[~trains])


def test_a_seed_names_one_split_for_good():
    identities = herd([1] * 10)
    assert identities[~split_identities(identities, 0)].tolist() == ["cow 0", "cow 3", "cow 5"]
    assert identities[~split_identities(identities, 1)].tolist() != ["cow 0", "cow 3", "cow 5"]


@pytest.mark.parametrize(
    ("pictures", "share", "most", "held"),
    [
        ([3] * 40, 0.1, 50, 4),
        ([3] * 40, 0.5, 6, 6),
        ([3] * 10, 0.01, 50, 2),
        ([3] * 5, 0.9, 50, 3),
        ([1] * 30 + [2] * 4, 0.2, 50, 2),
        ([1] * 30 + [2] * 3, 0.2, 50, 0),
        ([3] * 40, 0.1, 1, 0),
        ([3] * 40, 0, 50, 0),
        ([], 0.1, 50, 0),
    ],
)
def test_whole_identities_with_several_pictures_are_held_out(pictures, share, most, held):
    identities = herd(pictures)
    mask = hold_out_identities(identities, share, most, seed=3)
    names, counts = np.unique(identities[mask], return_counts=True)
    assert len(names) == held and all(counts >= 2)
    assert not set(names) & set(identities[~mask])
    np.testing.assert_array_equal(hold_out_identities(identities[::-1], share, most, seed=3), mask[::-1])


@pytest.mark.parametrize(("per_day", "day"), [([1] * 10, 8), ([99, 1], 2), ([1, 99], 2), ([3, 3, 4], 3)])
def test_the_cut_is_the_midnight_nearest_to_seventy_percent(per_day, day):
    days = np.repeat(np.arange(len(per_day)), per_day)
    dates = pd.Timestamp("2024-05-01") + pd.to_timedelta(days * 1440 + np.arange(len(days)), "min")
    assert first_query_day(pd.Series(dates)) == pd.Timestamp(2024, 5, day)
