"""From a batch's row numbers to what an objective sees."""

import numpy as np
import torch

from resight.models.network import Network
from resight.training.augment import augment, mix_channels
from resight.training.objectives.base import Batch
from resight.training.photos import Photos
from resight.training.recipe import Recipe


def make_batch(
    photos: Photos, rows: np.ndarray, labels: np.ndarray, sides: np.ndarray, recipe: Recipe, network: Network
) -> Batch:
    """`labels` and `sides` have a value for each photo. Second views, if any, come last."""
    drawn = len(rows)
    if recipe.channel_views:
        rows = np.concatenate([rows, rows[photos.modalities[rows % len(labels)] <= 0]])
    twins, rows = np.divmod(rows, len(labels))
    pixels = photos.pixels[rows]
    pixels[twins == 1] = pixels[twins == 1, :, ::-1]
    images = augment(network.scale(pixels), recipe, network)
    if recipe.channel_views:
        kinds = (np.arange(len(rows)) >= drawn, photos.modalities[rows] > 0)
        images = mix_channels(images, *(torch.as_tensor(kind, device=images.device) for kind in kinds))
    numbers = (labels[rows] + twins * (labels.max() + 1), sides[rows], rows)
    return Batch(images, *(torch.as_tensor(part).to(images.device, torch.long) for part in numbers))
