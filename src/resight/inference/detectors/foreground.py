"""The default ViT as a detector of whatever stands out, for species that no detector was taught."""

from typing import Any

import numpy as np
import torch

from resight.data.images import Picture, decode, upright_size
from resight.inference.detectors.found import Found
from resight.matching.foreground import foreground_boxes
from resight.models.hardware import best_device, mixed_precision
from resight.models.pretrained import create_timm_model, find_pretrained

_PATCHES = 1000  # about 37 by 27, in which a rabbit on a trail still fills four
_THRESHOLD = 0.25


class Foreground:
    def __init__(self, threshold: float | None, model: str = "default") -> None:
        self._threshold = _THRESHOLD if threshold is None else threshold
        weights = find_pretrained(model)
        self._architecture = architecture = weights.card.architecture
        any_size = {"backbone_arguments": architecture.backbone_arguments | {"dynamic_img_size": True}}
        self._device = best_device()
        self._vit: Any = create_timm_model(architecture.model_copy(update=any_size), weights)
        self._vit.to(self._device).eval()

    def find(self, picture: Picture) -> Found:
        height, width = upright_size(picture)
        shape = np.clip(height / width, 0.02, 50)
        grid = round((_PATCHES * shape) ** 0.5), round((_PATCHES / shape) ** 0.5)
        patch = self._vit.patch_embed.patch_size[0]
        tokens, attention = self._look(decode(picture, (grid[0] * patch, grid[1] * patch)))
        corners, confidences = foreground_boxes(tokens.reshape(*grid, -1), attention.reshape(grid))
        kept = confidences >= self._threshold
        return Found(corners[kept], confidences[kept], ["foreground"] * kept.sum())

    @torch.inference_mode()
    def _look(self, pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The patch tokens, and how the class token's last attention is shared among them."""
        image = (pixels / 255 - self._architecture.mean) / self._architecture.std
        batch = torch.from_numpy(image).permute(2, 0, 1)[None].to(self._device, torch.float32)
        last, prefix, projected = self._vit.blocks[-1].attn, self._vit.num_prefix_tokens, []
        with (
            last.qkv.register_forward_hook(lambda *call: projected.append(call[2])),
            mixed_precision(self._device),
        ):
            tokens = self._vit.forward_features(batch)[0, prefix:].float()
        queries, keys, _ = projected[0][0].float().unflatten(1, (3, last.num_heads, -1)).unbind(1)
        attention = (torch.einsum("hd,nhd->hn", queries[0], keys[prefix:]) * last.scale).softmax(-1).mean(0)
        return tokens.cpu().numpy(), attention.cpu().numpy()
