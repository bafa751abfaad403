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
    rows: Tensor  # [B], positions in the photos that `before_epoch` was given


class Objective(nn.Module):
    """A method: what happens before an epoch, and the loss of a batch.

    Its parameters are trained and checkpointed with the network's, but are no part of the finished model.
    Do not keep `network` as an attribute; it is passed to each call.
    """

    def __init__(self, network: Network, identities: int, recipe: Recipe) -> None:
        super().__init__()
        self.recipe = recipe
        self.progress = 0.0  # how much of the run is done, kept up to date by the loop
        self.register_load_state_dict_pre_hook(_take_buffer_shapes)

    def before_epoch(self, network: Network, photos: Photos) -> np.ndarray:
        """Return a label for each photo, by which this epoch's batches are drawn; -1 leaves a photo out."""
        return photos.labels

    def forward(self, network: Network, batch: Batch) -> Tensor:
        raise NotImplementedError


def _take_buffer_shapes(objective: nn.Module, state: dict[str, Tensor], prefix: str, *_: object) -> None:
    """A buffer such as a memory of clusters changes its size from epoch to epoch."""
    for name, buffer in list(objective.named_buffers(recurse=False)):
        if (shape := state.get(prefix + name, buffer).shape) != buffer.shape:
            setattr(objective, name, buffer.new_empty(shape))  # its memory may be NumPy's or another buffer's
