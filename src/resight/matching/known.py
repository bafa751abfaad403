"""What a table says about which rows belong together, as the numbers that grouping takes."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from resight.data.keys import codes, track_codes
from resight.data.table import FILE
from resight.matching.components import components


@dataclass(frozen=True)
class Known:
    """A number from 0 for each row in each array. -1 says nothing."""

    names: np.ndarray  # equal: one individual; different: two
    runs: np.ndarray  # equal: one individual, as in a track or an encounter
    frames: np.ndarray  # equal: two individuals, since they stand in one picture
    settings: np.ndarray  # equal: one camera, site and modality
    modalities: np.ndarray  # different: so unlike that each other's photos are seldom neighbours
    species: np.ndarray  # different: never alike
    flanks: np.ndarray  # different: never alike, since left and right carry different patterns

    @classmethod
    def from_table(cls, table: pd.DataFrame, copies: np.ndarray) -> "Known":
        """`copies` is equal for rows that are the same photo and box."""
        cells = table.reindex(
            columns=[FILE, "frame", "bbox", "camera", "site", "modality", "species", "side"]
        )
        for column in ("modality", "species"):
            cells[column] = cells[column].astype("string").str.casefold()
        names, species, pictures = (
            codes(table, "identity"),
            codes(cells, "species"),
            codes(cells, FILE, "frame"),
        )
        # Only the first of equal boxes counts, so that a row listed twice is no second animal.
        frames = np.where(cells["bbox"].notna() & ~pd.Series(copies, cells.index).duplicated(), pictures, -1)
        keyings = (codes(table, "encounter"), track_codes(table), copies)
        runs = joined([_of_one_animal(keys, frames, names, species) for keys in keyings])
        return cls(
            names,
            _of_one_animal(runs, frames, names, species),
            frames,
            codes(cells, "camera", "site", "modality"),
            codes(cells, "modality"),
            species,
            pd.Index(["left", "right"]).get_indexer(cells["side"]),
        )


def own_numbers(keys: np.ndarray) -> np.ndarray:
    """Numbers from 0 with no gaps, where each -1 gets one to itself."""
    return np.unique(np.where(keys >= 0, keys + len(keys), np.arange(len(keys))), return_inverse=True)[1]


def _of_one_animal(runs: np.ndarray, frames: np.ndarray, *kinds: np.ndarray) -> np.ndarray:
    """Dissolve each run with two boxes of one picture, or of two `kinds`: it shows several animals."""
    pairs, counts = np.unique(np.stack([runs, frames])[:, frames >= 0], axis=1, return_counts=True)
    crowded = [pairs[0, counts > 1]]
    for kind in kinds:
        owners = np.unique(np.stack([runs, kind])[:, kind >= 0], axis=1)[0]
        crowded.append(owners[1:][np.diff(owners) == 0])
    return np.where(np.isin(runs, np.concatenate(crowded)), -1, runs)


def joined(keyings: list[np.ndarray]) -> np.ndarray:
    """One number for rows that share any of the keys."""
    count = len(keyings[0])
    firsts, seconds = [], []
    for keys in keyings:
        _, first, key = np.unique(keys, return_index=True, return_inverse=True)
        firsts.append(first[key][keys >= 0])
        seconds.append(np.flatnonzero(keys >= 0))
    return components(np.concatenate(firsts), np.concatenate(seconds), count)
