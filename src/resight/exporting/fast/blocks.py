"""A ViT's blocks, run on fewer tokens and with narrower MLPs."""

from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from resight.exporting.fast.merging import means
from resight.exporting.fast.narrowing import linear

Merge = Callable[[Tensor, Tensor], Tensor]  # members and keys to the new members


class SlimBlock(nn.Module):
    """Tokens merge only as queries, so that this block's attention still sees them all.

    The class and register tokens, the `prefix`, never merge and keep the whole MLP.
    """

    def __init__(self, block: Any, prefix: int) -> None:
        super().__init__()
        self.block, self.prefix, self.only_prefix = block, prefix, False
        qkv = block.attn.qkv
        biases = [None] * 3 if qkv.bias is None else qkv.bias.chunk(3)
        self.query, self.key, self.value = map(linear, qkv.weight.T.chunk(3, dim=1), biases)
        self.merge: Merge | None = None
        self.narrow: nn.Module | None = None

    def forward(self, tokens: Tensor, members: Tensor | None) -> tuple[Tensor, Tensor | None]:
        """`members` is None until the first merge."""
        tokens, members = self.attend(tokens, members)
        return self.feed_forward(tokens), members

    def attend(self, tokens: Tensor, members: Tensor | None) -> tuple[Tensor, Tensor | None]:
        attention, prefix, normed = self.block.attn, self.prefix, self.block.norm1(tokens)
        keys, values = self.key(normed), self.value(normed)
        # A merged token draws the attention of all the patches that it stands for.
        bias = None if members is None else F.pad(members.sum(dim=2).log(), (prefix, 0))[:, None, None]
        if self.only_prefix:
            tokens, normed = tokens[:, :prefix], normed[:, :prefix]
        elif self.merge:
            alone = torch.eye(tokens.shape[1] - prefix).expand(tokens.shape[0], -1, -1)
            merged = self.merge(alone if members is None else members, keys[:, prefix:])
            shares = means(merged if members is None else merged @ members.mT)
            tokens = torch.cat([tokens[:, :prefix], shares @ tokens[:, prefix:]], dim=1)
            normed, members = self.block.norm1(tokens), merged
        query, key, value = (
            part.unflatten(2, (attention.num_heads, -1)).transpose(1, 2)
            for part in (self.query(normed), keys, values)
        )
        read = F.scaled_dot_product_attention(attention.q_norm(query), attention.k_norm(key), value, bias)
        read = attention.proj(attention.norm(read.transpose(1, 2).flatten(2)))
        return tokens + self.block.ls1(read), members

    def feed_forward(self, tokens: Tensor) -> Tensor:
        block, normed = self.block, self.block.norm2(tokens)
        if self.narrow is None:
            return tokens + block.ls2(block.mlp(normed))
        parts = [block.ls2(block.mlp(normed[:, : self.prefix]))] if self.prefix else []
        return tokens + torch.cat([*parts, self.narrow(normed[:, self.prefix :])], dim=1)


class SlimBlocks(nn.Module):
    """At the end each patch gets its merged token back, so that pooling and JPM work unchanged."""

    def __init__(self, blocks: list[SlimBlock]) -> None:
        super().__init__()
        self.blocks, self.prefix, self.only_prefix = (
            nn.ModuleList(blocks),
            blocks[-1].prefix,
            blocks[-1].only_prefix,
        )

    def forward(self, tokens: Tensor) -> Tensor:
        members = None
        for block in self.blocks:
            tokens, members = block(tokens, members)
        if members is None or self.only_prefix:
            return tokens
        return torch.cat([tokens[:, : self.prefix], members.mT @ tokens[:, self.prefix :]], dim=1)
