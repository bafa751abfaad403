"""What a table says about which rows belong together, as the numbers that grouping takes."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from resight.data.keys import codes
from resight.data.table import FILE
from resight.matching.clustering import components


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
        cells = table.reindex(columns=[FILE, "frame", "bbox", "camera", "site", "track", "side"])
        names, pictures = codes(table, "identity"), codes(cells, FILE, "frame")
        # Only the first of equal boxes counts, so that a row listed twice is no second animal.
        frames = np.where(cells["bbox"].notna() & ~pd.Series(copies, cells.index).duplicated(), pictures, -1)
        # Trackers number their tracks anew for each camera and each video.
        cells["video"] = cells[FILE].where(cells["frame"].notna())
        tracks = np.where(cells["track"].notna(), codes(cells, "track", "camera", "site", "video"), -1)
        keyings = (codes(table, "encounter"), tracks, copies)
        runs = _joined([_of_one_animal(keys, frames, names) for keys in keyings])
        return cls(
            names,
            _of_one_animal(runs, frames, names),
            frames,
            codes(table, "camera", "site", "modality"),
            codes(table, "modality"),
            codes(table, "species"),
            pd.Index(["left", "right"]).get_indexer(cells["side"]),
        )

    def of(self, rows: np.ndarray) -> "Known":
        return Known(*(keys[rows] for keys in vars(self).values()))


def own_numbers(keys: np.ndarray) -> np.ndarray:
    """Numbers from 0 with no gaps, where each -1 gets one to itself."""
    return np.unique(np.where(keys >= 0, keys + len(keys), np.arange(len(keys))), return_inverse=True)[1]


def _of_one_animal(runs: np.ndarray, frames: np.ndarray, names: np.ndarray) -> np.ndarray:
    """Dissolve each run that has two boxes of one picture or two names: it is a burst of several animals."""
    rows = pd.DataFrame({"run": runs, "frame": frames, "name": names})
    crowded = rows[(frames >= 0) & rows.duplicated(["run", "frame"])]["run"]
    name_counts = rows[names >= 0].groupby("run")["name"].nunique()
    return np.where(np.isin(runs, [*crowded, *name_counts.index[name_counts > 1]]), -1, runs)


def _joined(keyings: list[np.ndarray]) -> np.ndarray:
    """One number for rows that share any of the keys."""
    count = len(keyings[0])
    firsts, seconds = [], []
    for keys in keyings:
        _, first, key = np.unique(keys, return_index=True, return_inverse=True)
        firsts.append(first[key][keys >= 0])
        seconds.append(np.flatnonzero(keys >= 0))
    return components(np.concatenate(firsts), np.concatenate(seconds), count)
