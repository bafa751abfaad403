"""Outlines from a frozen DINOv2, whichever model makes the vectors."""

import threading
from functools import cache

import numpy as np
import torch

from resight.errors import InputError
from resight.inference.engine import TorchEngine
from resight.inference.model import Model, load_model
from resight.matching.markings.outlines import Outline, outline_of
from resight.matching.vectors import rescaled
from resight.models.hardware import mixed_precision
from resight.models.network import Network
from resight.models.pretrained import DEFAULT_BACKBONE, find_pretrained

SIZE = find_pretrained("default").card.architecture.size

_one_pass = threading.Lock()  # PyTorch uses every core by itself


def is_outliner(model: Model) -> bool:
    """Whether this is the default model, under any name. Then one pass gives the vector and the outline."""
    architecture = model.card.architecture
    return (
        isinstance(model.engine, TorchEngine)
        and model.card.training is None
        and DEFAULT_BACKBONE.startswith(architecture.backbone)
        and architecture.model_copy(update={"backbone": DEFAULT_BACKBONE})
        == find_pretrained("default").card.architecture
    )


def outline_of_pixels(pixels: np.ndarray) -> Outline:
    with _one_pass:
        return vectors_and_outlines(_outliner(), pixels[None])[1][0]


@cache
def _outliner() -> Network:
    try:
        return load_model().network
    except InputError as error:
        raise InputError(
            f"Markings need the default model, which downloads from huggingface.co once. Connect, or do "
            f"without markings. The download said: {error.__cause__ or error}"
        ) from error


@torch.no_grad()
def vectors_and_outlines(network: Network, pixels: np.ndarray) -> tuple[np.ndarray, list[Outline]]:
    """For uint8 [N, H, W, 3] pictures of `SIZE`."""
    vit = network.vit
    with mixed_precision(network.device):
        tokens = vit.model.forward_features(network.normalise(network.scale(pixels))).float().cpu().numpy()
    patches = tokens[:, vit.prefix :].reshape(len(tokens), *vit.grid, -1)
    return rescaled(tokens[:, 0]), list(map(outline_of, tokens[:, 0], patches))
