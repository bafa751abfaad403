"""Scoring a network on pictures that it does not train on."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
import torch.nn.functional as F

from resight.data.copies import copy_groups
from resight.data.table import Dataset
from resight.evaluation.captions import captioned, score_captions
from resight.evaluation.plans import Plan
from resight.evaluation.protocols import plan, score_plan
from resight.inference.engine import embed_pixels
from resight.matching.threads import blocks
from resight.models.network import Network
from resight.training.photos import Photos, decode_photos

_CAPTIONS_AT_ONCE = 64


@dataclass(frozen=True)
class Validation:
    photos: Photos
    plan: Plan
    copies: np.ndarray

    def embed(self, network: Network) -> np.ndarray:
        return embed_pixels(network, self.photos.pixels, network.side_indices(self.photos.table))

    def mAP(self, vectors: np.ndarray) -> float:
        query, gallery = vectors[self.plan.query], vectors[self.plan.gallery]
        return score_plan(self.plan, self.photos.table, self.copies, query, gallery).mAP

    def at_size(self, size: tuple[int, int], scratch: Path) -> "Validation":
        if size == self.photos.pixels.shape[1:3]:
            return self
        return replace(self, photos=decode_photos(self.photos.table, size, scratch))


class CaptionValidation(Validation):
    """Captions ask for photos. Its vectors are those of each row's caption, stacked on the photos'."""

    @torch.no_grad()
    def embed(self, network: Network) -> np.ndarray:
        backbone: Any = network.backbone
        pictures = super().embed(network)
        numbers, captions = pd.factorize(self.photos.table["caption"])  # a row with none does not ask
        parts = (list(captions[part].astype(str)) for part in blocks(len(captions), _CAPTIONS_AT_ONCE))
        texts = F.normalize(torch.cat([backbone.embed_texts(part) for part in parts])).cpu().numpy()
        return np.stack([texts[numbers], pictures])

    def mAP(self, vectors: np.ndarray) -> float:
        return score_captions(vectors[0], vectors[1], self.photos.table).mAP


def prepare_caption_validation(
    table: pd.DataFrame, size: tuple[int, int], scratch: Path
) -> Validation | None:
    if table["identity"].nunique() < 2 or not len(captioned(table, np.arange(len(table)))):
        return None
    photos = decode_photos(table, size, scratch)
    everything = plan(Dataset("validation", photos.table), "all")
    return CaptionValidation(photos, everything, copy_groups(photos.table))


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
