"""Whether turning or mirroring a picture keeps its identity, judged by a frozen model's patch tokens."""

from copy import deepcopy
from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch
import torch.nn.functional as F
from torch import Tensor

from resight.data.images import decode_all, pictures_of
from resight.models.backbones import TokenBackbone
from resight.models.network import Network
from resight.training.photos import sample_rows

_CELLS = 6
_PHOTOS, _FEWEST_PHOTOS = 120, 20
_NEAREST_ONE_IN = 30


@dataclass(frozen=True)
class Symmetry:
    upside_down_told: float  # share of pictures whose way up the other identities reveal; chance is a half
    like_own_mirror: float  # median cosine between a picture and its mirror image
    like_own_match: float  # median cosine between a picture and its identity's nearest other picture

    @property
    def turns_freely(self) -> bool:
        return self.upside_down_told < 0.88

    @property
    def is_two_sided_alike(self) -> bool:
        """True of persons and cars; not of a flank, whose mirror image faces the other way."""
        return self.like_own_mirror >= max(0.3, self.like_own_match)


@torch.no_grad()
def measure_symmetry(start: Network, table: pd.DataFrame) -> Symmetry | None:
    """None where too few identities have several readable photos."""
    network = _probe(start)
    named = table["identity"].notna().all()
    if named:
        sample = table.iloc[sample_rows(table["identity"].to_numpy(object), _PHOTOS, 4, seed=0)]
    else:
        sample = table.sample(min(len(table), _PHOTOS), random_state=0)
    decoded = list(decode_all(pictures_of(sample), network.architecture.size))
    readable = [row for row, pixels in enumerate(decoded) if isinstance(pixels, np.ndarray)]
    labels = torch.from_numpy(pd.factorize(sample["identity"].iloc[readable])[0])
    if len(readable) < _FEWEST_PHOTOS or (named and labels.max() < 2):
        return None
    images = network.normalise(network.scale(np.array([decoded[row] for row in readable])))
    plain, turned, mirrored = (_layout(network, view) for view in (images, images.flip(2, 3), images.flip(3)))
    others = labels[:, None] != labels if named else _unlike(plain)
    way_up = plain - turned
    told = ((way_up @ way_up.T * others).sum(dim=1) > 0).float().mean()
    centre = plain.mean(dim=0)
    plain, mirrored = F.normalize(plain - centre), F.normalize(mirrored - centre)
    nearest = (plain @ plain.T).fill_diagonal_(-1).masked_fill(others, -1).amax(dim=1)
    return Symmetry(float(told), float((plain * mirrored).sum(dim=1).median()), float(nearest.median()))


def _unlike(layouts: Tensor) -> Tensor:
    """Without identities: the pairs that are not among a picture's nearest, which may be its own burst."""
    vectors = F.normalize(layouts - layouts.mean(dim=0))
    return (vectors @ vectors.T).argsort(dim=1, descending=True).argsort(dim=1) > len(
        vectors
    ) // _NEAREST_ONE_IN


def _probe(start: Network) -> Network:
    """A ViT shrunk to a small grid, which is quicker and is what the thresholds were set on."""
    if not isinstance(start.backbone, TokenBackbone):
        return start
    probe, side = deepcopy(start), _CELLS * start.backbone.patch
    probe.architecture = start.architecture.model_copy(update={"size": (side, side), "patch_stride": None})
    probe.vit.fit_input(probe.architecture)
    return probe


def _layout(network: Network, images: Tensor) -> Tensor:
    """Features that keep their places in the picture, since a pooled vector hardly notices a mirror."""
    backbone = network.backbone
    return torch.cat([backbone.feature_map(part).flatten(1) for part in images.split(32)]).cpu()
