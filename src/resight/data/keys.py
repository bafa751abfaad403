"""Columns as whole numbers, for code that works on arrays."""

import numpy as np
import pandas as pd


def codes(table: pd.DataFrame, *columns: str) -> np.ndarray:
    """A number from 0 for each combination of values, in sorted order; -1 where a row has none of them."""
    cells = table.reindex(columns=list(columns)).astype("string")
    numbers = cells.groupby(list(columns), dropna=False).ngroup().to_numpy()
    return np.where(cells.isna().all(axis=1), -1, numbers)
