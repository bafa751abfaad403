"""Decoded pictures through a network, in PyTorch."""

import hashlib
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import nn

from resight.models.hardware import best_device, uses_bf16
from resight.models.network import Network, move_to

# A processor is fastest while a batch's activations stay in its cache.
_PIXELS_PER_BATCH = {"cpu": 16 * 224 * 224, "cuda": 128 * 224 * 224}


def batch_size_for(network: Network) -> int:
    height, width = network.architecture.size
    return max(1, _PIXELS_PER_BATCH[network.device.type] // (height * width))


def freeze_for_inference(network: Network) -> None:
    """Move to the best device, and round the weights to bf16 once instead of at every batch."""
    device = best_device()
    move_to(network, device)
    network.eval().requires_grad_(False)
    if uses_bf16(device):
        for layer in network.backbone.modules():
            if type(layer) in (nn.Linear, nn.Conv2d):
                layer.bfloat16()


@torch.no_grad()
def embed_pixels(
    network: Network, pixels: np.ndarray, sides: np.ndarray | None = None, unit: bool = True
) -> np.ndarray:
    """float32 rows for uint8 [N, H, W, 3] pictures."""
    network.eval()
    vectors = np.empty((len(pixels), network.dimensions), np.float32)
    size = batch_size_for(network)
    for start in range(0, len(pixels), size):
        rows = slice(start, start + size)
        images = network.normalise(network.scale(pixels[rows]))
        indices = None if sides is None else torch.as_tensor(sides[rows], device=network.device)
        vectors[rows] = network.embed(images, indices, unit).cpu().numpy()
    return vectors


def fingerprint_of(network: Network) -> str:
    """Weights are hashed as bf16, so that a machine which computes in fp32 arrives at the same name."""
    digest = hashlib.sha256(network.architecture.model_dump_json(exclude_defaults=True).encode())
    for name, tensor in sorted(network.state_dict().items()):
        if "pos_embed" not in name:  # resampled on loading, with rounding that differs between processors
            digest.update(tensor.bfloat16().float().cpu().numpy().tobytes())
    return digest.hexdigest()[:16]


class TorchEngine:
    def __init__(self, network: Network) -> None:
        freeze_for_inference(network)
        self.network, self.dimensions, self.batch_size = network, network.dimensions, batch_size_for(network)

    def embed(self, pixels: np.ndarray, sides: np.ndarray | None) -> np.ndarray:
        return embed_pixels(self.network, pixels, sides)

    @torch.no_grad()
    def embed_texts(self, texts: list[str]) -> np.ndarray:
        backbone: Any = self.network.backbone
        return F.normalize(backbone.embed_texts(texts)).cpu().numpy()

    @torch.no_grad()
    def frame_weights(self, vectors: np.ndarray) -> np.ndarray:
        assert self.network.temporal is not None
        return self.network.temporal(torch.from_numpy(vectors).to(self.network.device)[None])[0].cpu().numpy()

    @torch.no_grad()
    def saliency(self, pixels: np.ndarray) -> np.ndarray:
        network = self.network
        return network.backbone.saliency(network.normalise(network.scale(pixels))).cpu().numpy()

    def fingerprint(self) -> str:
        return fingerprint_of(self.network)
