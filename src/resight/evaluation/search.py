"""Search from end to end: true boxes ask, and the gallery is what a detector found in its frames."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from resight.data.boxes import overlaps
from resight.data.keys import picture_codes
from resight.evaluation.keys import shared_keys
from resight.evaluation.metrics import Scores, score_blocks, summarise
from resight.evaluation.plans import Plan

LEAST_OVERLAP = 0.5
NEVER = np.iinfo(np.int32).max  # the first rank of a query whose matches were all missed


@dataclass(frozen=True)
class Search:
    table: pd.DataFrame  # the true boxes, and below them the detections
    plan: Plan  # its gallery is the detections
    photos: np.ndarray  # by row of `table`; equal within a frame and its copies
    stands_for: np.ndarray  # for each detection, the row of its true box, or -1
    true_matches: np.ndarray  # for each query, detected or not
    recall: float  # percent

    @classmethod
    def of(
        cls, split: Plan, table: pd.DataFrame, photos: np.ndarray, frames: np.ndarray, boxes: np.ndarray
    ) -> "Search":
        """Detection i has the box `boxes[i]` in the frame of the gallery row `frames[i]`."""
        split = replace(split, published=False)  # so that a query always ignores its own frame
        stands_for = _true_boxes(table, frames, boxes)
        # A true box that the protocol leaves out of the gallery is neither right nor wrong.
        kept = (stands_for < 0) | np.isin(stands_for, split.gallery)
        stands_for, frames, boxes = stands_for[kept], frames[kept], boxes[kept]
        sources = np.where(stands_for >= 0, stands_for, frames)
        found = table.iloc[sources].assign(bbox=list(map(tuple, boxes.tolist())))
        found = found.drop(
            columns="side", errors="ignore"
        )  # a model may take it in, and no detector tells it
        found["identity"] = found["identity"].where(stands_for >= 0)
        return cls(
            pd.concat([table, found], ignore_index=True),
            replace(split, gallery=len(table) + np.arange(len(found))),
            np.concatenate([photos, photos[sources]]),
            stands_for,
            split.count_matches(table, photos),
            100 * float(np.isin(split.gallery, stands_for).mean()),
        )

    @property
    def hits(self) -> pd.DataFrame:
        """The table with a name on only one detection of each true box. The others are wrong answers."""
        repeated = self.plan.gallery[pd.Series(self.stands_for).duplicated()]
        return self.table.assign(identity=self.table["identity"].mask(self.table.index.isin(repeated)))

    def score(self, similarities: Callable[[slice], np.ndarray], keep_top: int) -> Scores:
        """`similarities` makes a new float32 block of [plan.query, plan.gallery] for a run of queries."""
        hits, plan = self.hits, self.plan
        names = (hits["identity"].iloc[rows].to_numpy(object) for rows in (plan.query, plan.gallery))
        detections = pd.Series(self.stands_for).groupby(self.stands_for).indices
        rivals = [
            np.asarray(columns) for box, columns in detections.items() if box != -1 and len(columns) > 1
        ]

        def best_first(rows: slice) -> np.ndarray:
            # The hit is whichever detection of a true box the query ranks first, so the named one trades up.
            block = similarities(rows)
            for columns in rivals:
                block[:, columns] = -np.sort(-block[:, columns], axis=1)
            return block

        ignore = plan.ignore_rules(self.table, self.photos)
        ranked = score_blocks(best_first, shared_keys(*names), ignore, keep_top, ranks_identities=False)
        return self._with_misses(ranked, plan.count_matches(hits, self.photos))

    def _with_misses(self, ranked: Scores | None, detected: np.ndarray) -> Scores:
        """A match that was not detected stands at an infinite rank."""
        share = detected / np.where(self.true_matches > 0, self.true_matches, np.nan)
        if ranked is None:
            return summarise(share, share, np.full(len(share), NEVER), np.full((len(share), 1), -1))
        return summarise(
            np.nan_to_num(ranked.average_precision) * share,
            np.nan_to_num(ranked.inverse_penalty) * np.floor(share),
            np.where(detected > 0, ranked.first_rank, NEVER),
            ranked.top,
        )


def _true_boxes(table: pd.DataFrame, frames: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """For each detection, the row whose box it overlaps most, if that is by at least half."""
    pictures, boxed = picture_codes(table), np.flatnonzero(table["bbox"].notna())
    in_picture = pd.Series(boxed).groupby(pictures[boxed]).indices
    stands_for = np.full(len(frames), -1)
    for picture, found in pd.Series(frames).groupby(pictures[frames]).indices.items():
        rows = boxed[in_picture[picture]]
        shares = overlaps(boxes[found], np.array(table["bbox"].iloc[rows].tolist()))
        stands_for[found] = np.where(shares.max(axis=1) >= LEAST_OVERLAP, rows[shares.argmax(axis=1)], -1)
    return stands_for
