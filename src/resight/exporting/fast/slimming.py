"""Cheaper versions of a plain ViT."""

from copy import deepcopy
from functools import cached_property, partial
from typing import Any

import torch
from timm.layers import Attention, Mlp
from timm.models.vision_transformer import Block
from torch import Tensor, nn

from resight.exporting.fast.blocks import SlimBlock, SlimBlocks
from resight.exporting.fast.merging import means, merge_alike
from resight.exporting.fast.narrowing import narrowed, rank_units
from resight.models.backbones import TokenBackbone
from resight.models.network import Network

WIDTHS = (1, 0.8, 0.65, 0.5, 0.35, 0.25)  # the share of each MLP's units that stays
# The share of the tokens that stays after a quarter, a half and three quarters of the blocks.
MERGES = ((1, 1, 1), (1, 1, 0.6), (1, 0.7, 0.5), (0.75, 0.6, 0.5), (0.5, 0.5, 0.5))


def can_slim(network: Network) -> bool:
    return isinstance(network.backbone, TokenBackbone) and all(
        type(block) is Block
        and type(block.attn) is Attention
        and getattr(block.attn, "gate", None) is None
        and type(block.mlp) is Mlp
        and type(block.mlp.norm) is nn.Identity
        for block in network.vit.model.blocks
    )


def reads_only_prefix(network: Network) -> bool:
    """Whether the last block may leave out the patches at no loss."""
    vit = network.vit
    return vit.model.global_pool == "token" and not vit.pool_patches and network.jigsaw is None


class Slimmer:
    def __init__(self, network: Network, images: Tensor, sides: Tensor) -> None:
        """Narrowed MLPs are fitted on the normalised `images`."""
        self.network, self.images, self.sides, self.prefix = network, images, sides, network.vit.prefix
        blocks = list(network.vit.model.blocks)
        # JPM branches off before the last block, and needs every patch there.
        self.last: nn.Module = nn.Identity() if network.jigsaw is None else blocks.pop()
        self.blocks = blocks

    def slim(self, width: float, merges: tuple[float, ...]) -> Network:
        blocks = [SlimBlock(block, self.prefix) for block in self.blocks]
        count = self.network.vit.grid[0] * self.network.vit.grid[1]
        for quarter, share in enumerate(merges, 1):
            block, fewer = blocks[quarter * len(blocks) // 4], max(round(share * count), count // 2 + 1)
            if fewer < count and block.merge is None:
                block.merge, count = partial(merge_alike, count=fewer), fewer
        blocks[-1].only_prefix = reads_only_prefix(self.network)
        if width < 1:
            self._narrow(blocks, width)
        return self._with_blocks(SlimBlocks(blocks), self.last)

    def _narrow(self, blocks: list[SlimBlock], width: float) -> None:
        """Each MLP aims at the original's tokens from the slim model's, which mends earlier errors too."""
        (tokens, originals), members, patches = self._original_run, None, slice(self.prefix, None)
        for block, (original, order) in zip(blocks, originals, strict=True):
            if block.only_prefix:
                break
            tokens, members = block.attend(tokens, members)
            wanted = original[:, patches] if members is None else means(members) @ original[:, patches]
            sizes = torch.ones(wanted.shape[:2]) if members is None else members.sum(dim=2)
            block.narrow = narrowed(
                block.block,
                order[: _units(block.block, width)],
                block.block.norm2(tokens[:, patches]).flatten(0, 1),
                (wanted - tokens[:, patches]).flatten(0, 1),
                sizes.flatten(),
            )
            tokens = block.feed_forward(tokens)

    @cached_property
    def _original_run(self) -> tuple[Tensor, list[tuple[Tensor, list[int]]]]:
        """The tokens that enter the blocks; then each block's output, and its hidden units by usefulness."""
        bare = self._with_blocks(nn.Identity())
        tokens = first = bare.vit.trunk(bare.patches(self.images, self.sides), bare.side_offset(self.sides))
        outputs = []
        for block in self.blocks:
            tokens = tokens + block.ls1(block.attn(block.norm1(tokens)))
            hidden = block.mlp.act(block.mlp.fc1(block.norm2(tokens)))
            tokens = tokens + block.ls2(block.mlp.fc2(hidden))
            order = rank_units(block, hidden[:, self.prefix :].flatten(0, 1), _units(block, WIDTHS[1]))
            outputs.append((tokens, order))
        return first, outputs

    def _with_blocks(self, *blocks: nn.Module) -> Network:
        """A network that shares this one's weights."""
        network = deepcopy(self.network, {id(weight): weight for weight in self.network.parameters()})
        network.vit.model.blocks = nn.Sequential(*blocks)
        return network


def _units(block: Any, width: float) -> int:
    return 16 * max(1, int(width * block.mlp.fc1.out_features) // 16)  # whole vector registers
