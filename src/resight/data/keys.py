"""Columns as whole numbers, for code that works on arrays."""

import numpy as np
import pandas as pd

from resight.data.table import FILE


def codes(table: pd.DataFrame, *columns: str) -> np.ndarray:
    """A number from 0 for each combination of values, in sorted order; -1 where a row has none of them."""
    if not table.columns.isin(columns).any():
        return np.full(len(table), -1)
    cells = table.reindex(columns=list(columns)).astype("string")
    numbers = cells.groupby(list(columns), dropna=False).ngroup().to_numpy()
    return np.where(cells.isna().all(axis=1), -1, numbers)


def track_codes(table: pd.DataFrame) -> np.ndarray:
    """A number for each track. Trackers count anew for each camera and each video."""
    cells = table.reindex(columns=[FILE, "frame", "track", "camera", "site"])
    if cells["track"].isna().all():
        return np.full(len(table), -1)
    cells["video"] = cells[FILE].where(cells["frame"].notna())
    return np.where(cells["track"].notna(), codes(cells, "track", "camera", "site", "video"), -1)
