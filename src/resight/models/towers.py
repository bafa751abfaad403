"""The two towers of a CLIP-family model, both from timm's blocks."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from timm.layers import get_act_layer
from timm.models import VisionTransformer
from timm.models.vision_transformer import Block
from torch import Tensor, nn

from resight.models.card import Architecture
from resight.models.clip_family import Shape, Stack
from resight.models.hardware import mixed_precision
from resight.models.words import Words


def _block_arguments(stack: Stack) -> dict[str, Any]:
    return {
        "num_heads": stack.heads,
        "mlp_ratio": (stack.hidden + 0.5) / stack.width,  # timm rounds the product down
        "qkv_bias": True,
        "act_layer": get_act_layer(stack.activation),
        "norm_layer": partial(nn.LayerNorm, eps=stack.eps),
    }


class TextTower(nn.Module):
    """CLIP reads left to right and sums up at the closing token. SigLIP reads both ways, padding and all,
    and sums up at the last place."""

    words: Words

    def __init__(self, shape: Shape, causal: bool) -> None:
        super().__init__()
        stack, self.causal = shape.texts, causal
        self.tokens = nn.Parameter(torch.empty(shape.vocabulary, stack.width))
        self.positions = nn.Parameter(torch.empty(shape.length, stack.width))
        self.blocks = nn.ModuleList(Block(stack.width, **_block_arguments(stack)) for _ in range(stack.depth))
        self.norm = nn.LayerNorm(stack.width, stack.eps)
        self.projection = nn.Linear(stack.width, shape.dimensions, bias=not causal)

    def forward(self, numbers: Tensor, ends: Tensor) -> Tensor:
        return self.project(self.summarise(numbers, ends))

    def encode(self, texts: list[str]) -> tuple[Tensor, Tensor]:
        numbers, ends = (torch.from_numpy(part).to(self.tokens.device) for part in self.words.encode(texts))
        return numbers, ends

    def summarise(self, numbers: Tensor, ends: Tensor) -> Tensor:
        """What the blocks make of each description."""
        length = numbers.shape[1]
        states = nn.functional.embedding(numbers, self.tokens) + self.positions[:length]
        mask = states.new_full((length, length), -torch.inf).triu(1) if self.causal else None
        with mixed_precision(states.device):
            for block in self.blocks:
                states = block(states, attn_mask=mask)
        return states.take_along_dim(ends[:, None, None], dim=1)[:, 0] if self.causal else states[:, -1]

    def project(self, summaries: Tensor) -> Tensor:
        with mixed_precision(summaries.device):
            return self.projection(self.norm(summaries)).float()


@dataclass(frozen=True)
class Towers:
    pictures: VisionTransformer
    projection: nn.Module  # of the pooled picture, into the joint space
    text: TextTower
    dimensions: int


def hollow_towers(architecture: Architecture) -> Towers:
    """With no memory behind the weights: drawing random ones would take longer than loading."""
    shape, is_clip = Shape.model_validate(architecture.backbone_arguments), architecture.backbone == "clip"
    with torch.device("meta"):
        pictures = VisionTransformer(
            shape.side,
            shape.patch,
            num_classes=0,
            global_pool="token" if is_clip else "map",
            embed_dim=shape.pictures.width,
            depth=shape.pictures.depth,
            class_token=is_clip,
            pre_norm=is_clip,
            weight_init="skip",
            **_block_arguments(shape.pictures),
        )
        projection = nn.Linear(shape.pictures.width, shape.dimensions, False) if is_clip else nn.Identity()
        return Towers(pictures, projection, TextTower(shape, causal=is_clip), shape.dimensions)
