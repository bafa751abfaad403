"""Scoring a network on pictures that it does not train on."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from resight.data.copies import copy_groups
from resight.data.table import Dataset
from resight.evaluation.plans import Plan
from resight.evaluation.protocols import plan, score_plan
from resight.inference.engine import embed_pixels
from resight.models.network import Network
from resight.training.photos import Photos, decode_photos


@dataclass(frozen=True)
class Validation:
    photos: Photos
    plan: Plan
    copies: np.ndarray

    def embed(self, network: Network) -> np.ndarray:
        return embed_pixels(network, self.photos.pixels, network.side_indices(self.photos.table))

    def mAP(self, vectors: np.ndarray) -> float:
        return score_plan(self.plan, self.photos.table, self.copies, vectors, vectors).mAP

    def at_size(self, size: tuple[int, int], scratch: Path) -> "Validation":
        if size == self.photos.pixels.shape[1:3]:
            return self
        return replace(self, photos=decode_photos(self.photos.table, size, scratch))


def prepare_validation(
    table: pd.DataFrame, by_camera: bool, size: tuple[int, int], scratch: Path
) -> Validation | None:
    """None where no picture has a possible match, or none a possible mistake."""
    if table["identity"].nunique() < 2:
        return None
    photos = decode_photos(table, size, scratch)
    copies = copy_groups(photos.table)
    everything = plan(Dataset("validation", photos.table), "all")
    across = ["cross-modal"] * (len(photos.modality_names) > 1) + ["camera"] * by_camera
    for candidate in [replace(everything, protocol=protocol) for protocol in [*across, "all"]]:
        if not candidate.why_no_match(photos.table, copies):
            return Validation(photos, candidate, copies)
    return None
