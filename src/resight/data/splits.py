"""Making splits. None depends on the order of the rows."""

import numpy as np
import pandas as pd

from resight.errors import InputError

TRAINING_PERCENT = 70


def split_identities(identities: np.ndarray, seed: int) -> np.ndarray:
    """A mask of the rows that train: the first 70% of the identities, rounded down, in a seeded order."""
    names, rows_name = np.unique(identities, return_inverse=True)
    training = _shuffled(len(names), seed)[: len(names) * TRAINING_PERCENT // 100]
    return np.isin(rows_name, training)


def first_query_day(dates: pd.Series) -> pd.Timestamp:
    """The start of the day that has nearest to 70% of the dates before it, and at least one."""
    per_day = dates.dropna().dt.normalize().value_counts().sort_index()
    if len(per_day) < 2:
        raise InputError(
            "The date protocol needs labelled pictures from at least two days, and these are from "
            f"{'one' if len(per_day) else 'no known day'}. Fill in the date column, or use --protocol animal."
        )
    earlier = per_day.cumsum().to_numpy()
    return per_day.index[1 + np.abs(100 * earlier[:-1] - TRAINING_PERCENT * earlier[-1]).argmin()]


def hold_out_identities(identities: np.ndarray, share: float, most: int, seed: int) -> np.ndarray:
    """A mask of the rows to validate on: `share` of the identities, at least 2 and at most `most`.

    Only identities with two or more pictures can be scored or teach a match, so only they are held out, and
    two of them are always left to train on. Where that cannot be, or `share` is 0, nothing is held out.
    """
    names, rows_name, pictures = np.unique(identities, return_inverse=True, return_counts=True)
    eligible = np.flatnonzero(pictures >= 2)
    count = min(max(2, round(share * len(names))), most, len(eligible) - 2)
    if count < 2 or share <= 0:
        return np.zeros(len(identities), bool)
    return np.isin(rows_name, eligible[_shuffled(len(eligible), seed)[:count]])


def _shuffled(count: int, seed: int) -> np.ndarray:
    # NumPy keeps RandomState's stream fixed across releases, so a seed names the same split for good.
    return np.random.RandomState(seed % 2**32).permutation(count)
