"""What a model is told about each picture beside its pixels: its modality, or its camera and view."""

import numpy as np
import pandas as pd

from resight.models.card import Architecture


def side_keys_of(table: pd.DataFrame, columns: tuple[str, ...]) -> list[str]:
    """Each row's camera, view or both, as one key."""
    cells = table.reindex(columns=list(columns)).astype("string").fillna("")
    return ["/".join(row) for row in cells.to_numpy()]


def side_indices(architecture: Architecture, table: pd.DataFrame) -> np.ndarray:
    """Each row's stem, or its place in the side embedding; -1 where training never saw its value."""
    if architecture.modalities:
        names = [name.casefold() for name in side_keys_of(table, ("modality",))]
        return pd.Index(architecture.modalities).get_indexer(names)
    if not architecture.side_keys:
        return np.full(len(table), -1)
    return pd.Index(architecture.side_keys).get_indexer(side_keys_of(table, architecture.side_columns))
