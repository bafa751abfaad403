"""The frames of a track, asked about and searched as one."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from resight.data.keys import codes, track_codes
from resight.evaluation.metrics import QUERIES_PER_BLOCK
from resight.evaluation.plans import Plan
from resight.matching.components import components
from resight.matching.threads import blocks


def has_tracks(table: pd.DataFrame, split: Plan) -> bool:
    return "track" in table and bool(table["track"].iloc[split.tested].notna().any())


@dataclass(frozen=True)
class Tracklets:
    """A plan's tested rows in tracklets. The middle frame of each stands for it in `plan` and `copies`."""

    plan: Plan
    copies: np.ndarray  # by row of the table; equal for tracklets that share a photo
    numbers: np.ndarray  # for each tested frame, the place of its tracklet in `plan.tested`

    @classmethod
    def of(cls, split: Plan, table: pd.DataFrame, copies: np.ndarray) -> "Tracklets":
        """A row with no track is a tracklet of one.

        A track is cut wherever its frames differ in something that the protocol goes by, so that any of a
        tracklet's frames can speak for the others.
        """
        rows = split.tested
        frames = table.iloc[rows].reset_index(drop=True)
        tracks = track_codes(frames)
        alike = [
            np.where(tracks >= 0, tracks, -1 - rows),
            codes(frames, "identity", "encounter", "modality", "outfit"),
            *(np.isin(rows, part) for part in (split.query, split.gallery, *split.trials)),
        ]
        groups = frames.groupby(alike).ngroup()
        in_order = frames.reindex(columns=["frame", "path"]).sort_values(["frame", "path"]).groupby(groups)
        is_middle = in_order.cumcount() == in_order.transform("size") // 2
        middles = np.sort(is_middle.index[is_middle])
        numbers = np.argsort(groups.to_numpy()[middles])[groups]
        shared = copies.copy()
        shared[rows] = _sharing_a_photo(numbers, copies[rows])[numbers]
        return cls(split.without(np.delete(rows, middles)), shared, numbers)


def _sharing_a_photo(tracklets: np.ndarray, photos: np.ndarray) -> np.ndarray:
    _, first, places = np.unique(photos, return_index=True, return_inverse=True)
    return components(tracklets, tracklets[first[places]], int(tracklets.max()) + 1)


def best_frames(
    similarities: Callable[[slice], np.ndarray], query: np.ndarray, gallery: np.ndarray
) -> Callable[[slice], np.ndarray]:
    """From similarities of frames to those of tracklets: the mean of each query frame's best.

    `query` and `gallery` are the frames' tracklets, which must ascend.
    """
    _, starts, lengths = np.unique(query, return_index=True, return_counts=True)
    columns = np.unique(gallery, return_index=True)[1]

    def of_tracklet(start: int, length: int) -> np.ndarray:
        runs = (slice(start + run.start, start + run.stop) for run in blocks(length, QUERIES_PER_BLOCK))
        best = [np.maximum.reduceat(similarities(run), columns, axis=1) for run in runs]
        return np.concatenate(best).mean(axis=0)

    return lambda rows: np.stack(list(map(of_tracklet, starts[rows].tolist(), lengths[rows].tolist())))
