"""What each way of scoring hands back."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from resight.evaluation.metrics import Scores
from resight.evaluation.plans import Plan


@dataclass(frozen=True)
class Ranking:
    scored: str  # pictures, tracklets, frames, captions or detections
    scores: Scores
    table: pd.DataFrame
    plan: Plan  # one row of `table` for each thing that asked or was searched
    copies: np.ndarray
    query_vectors: np.ndarray
    gallery_vectors: np.ndarray
    warnings: list[str] = field(default_factory=list)
    single_frames: Scores | None = None
    detection_recall: float | None = None


def left_out(readable: np.ndarray, what: str = "pictures") -> list[str]:
    if readable.all():
        return []
    return [f"{(~readable).sum():,} of {len(readable):,} {what} could not be read and are left out."]
