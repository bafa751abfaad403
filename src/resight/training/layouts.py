"""Colour and texture by height, from an early block: what a generic model's last block has dropped."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from resight.inference.engine import batch_size_for, embed_pixels
from resight.matching.threads import blocks
from resight.models.backbones import TokenBackbone
from resight.models.network import Network
from resight.training.photos import Photos

_BANDS, _BLOCK = 4, 3


def embed_with_layout(network: Network, photos: Photos) -> tuple[np.ndarray, np.ndarray]:
    """The raw features of the photos and, from the same pass, their layouts. Only a ViT has layouts."""
    sides = network.side_indices(photos.table)
    features, layouts, views = [], [], []
    hook = None
    if isinstance(vit := network.backbone, TokenBackbone):
        block = vit.model.blocks[min(_BLOCK, len(vit.model.blocks) - 2)]
        hook = block.register_forward_hook(
            lambda _, __, tokens: views.append(network.sharing.whole(_bands(tokens, vit)))
        )
    try:
        for part in blocks(len(sides), batch_size_for(network)):
            features.append(embed_pixels(network, photos.pixels[part], sides[part], unit=False))
            layouts.append(torch.stack(views).mean(dim=0).cpu().numpy() if views else np.empty((0, 0)))
            views.clear()
    finally:
        if hook is not None:
            hook.remove()
    return np.concatenate(features), np.concatenate(layouts)


def _bands(tokens: Tensor, vit: TokenBackbone) -> Tensor:
    cells = F.layer_norm(tokens[:, vit.prefix :].float(), (vit.token_width,)).mT.unflatten(2, vit.grid)
    margin = vit.grid[1] // 4  # the sides are mostly background
    return F.adaptive_avg_pool2d(cells[..., margin : vit.grid[1] - margin], (_BANDS, 1)).flatten(1)
