"""From a batch's row numbers to what an objective sees."""

import numpy as np
import torch

from resight.models.network import Network
from resight.training.augment import augment, mix_channels
from resight.training.objectives.base import Batch
from resight.training.photos import Photos
from resight.training.recipe import Recipe
from resight.training.sketching import SKETCH, sketched

_MOST_OF_A_GPU = 0.25  # of its free memory, for pictures


class BatchMaker:
    """Where they fit, all the pictures live on the GPU, so that no step waits for data."""

    def __init__(self, photos: Photos, recipe: Recipe, network: Network) -> None:
        self.photos, self.recipe, self.network = photos, recipe, network
        self.sides, self.pixels = network.side_indices(photos.table), torch.from_numpy(photos.pixels)
        device = network.device
        if device.type == "cuda" and photos.pixels.nbytes < _MOST_OF_A_GPU * torch.cuda.mem_get_info()[0]:
            self.pixels = self.pixels.to(device)

    def make(self, rows: np.ndarray, labels: np.ndarray) -> Batch:
        """`labels` has a value for each photo. Second views, if any, come last."""
        photos, recipe, network, drawn = self.photos, self.recipe, self.network, len(rows)
        if recipe.channel_views:
            rows = np.concatenate([rows, rows[photos.modalities[rows % len(labels)] <= 0]])
        twins, rows = np.divmod(rows, len(labels))
        sides = self.sides[rows]
        images = network.scale(self.pixels[torch.from_numpy(rows).to(self.pixels.device, non_blocking=True)])
        if twins.any():
            images = torch.where(self._mask(twins == 1).view(-1, 1, 1, 1), images.flip(3), images)
        if recipe.sketch:
            chosen = (torch.rand(len(rows)) < recipe.sketch).numpy() & (photos.modalities[rows] <= 0)
            images = torch.where(self._mask(chosen).view(-1, 1, 1, 1), sketched(images), images)
            if SKETCH in network.architecture.modalities:
                sides[chosen] = network.architecture.modalities.index(SKETCH)
        images = augment(images, recipe, network)
        if recipe.channel_views:
            kinds = (np.arange(len(rows)) >= drawn, photos.modalities[rows] > 0)
            images = mix_channels(images, *map(self._mask, kinds))
        numbers = np.stack([labels[rows] + twins * (labels.max() + 1), sides, rows])
        return Batch(images, *torch.as_tensor(numbers).to(images.device, torch.long, non_blocking=True))

    def _mask(self, chosen: np.ndarray) -> torch.Tensor:
        return torch.as_tensor(chosen).to(self.network.device, non_blocking=True)
