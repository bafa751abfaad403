"""The interface of a training method."""

from dataclasses import dataclass

import numpy as np
from torch import Tensor, nn

from resight.models.network import Network
from resight.training.photos import Photos
from resight.training.recipe import Recipe


@dataclass(frozen=True)
class Batch:
    images: Tensor  # [B, 3, H, W], augmented and normalised
    labels: Tensor  # [B], as `before_epoch` gave them
    sides: Tensor  # [B], for `network(images, sides)`


class Objective(nn.Module):
    """A method: what happens before an epoch, and the loss of a batch.

    Its parameters are trained and checkpointed with the network's, but are no part of the finished model.
    Do not keep `network` as an attribute; it is passed to each call.
    """

    def __init__(self, network: Network, identities: int, recipe: Recipe) -> None:
        super().__init__()
        self.recipe = recipe

    def before_epoch(self, network: Network, photos: Photos) -> np.ndarray:
        """Return a label for each photo, by which this epoch's batches are drawn; -1 leaves a photo out."""
        return photos.labels

    def forward(self, network: Network, batch: Batch) -> Tensor:
        raise NotImplementedError
