"""torch.compile for a ViT's blocks, where a run is long enough to repay it."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from importlib.util import find_spec
from typing import Any

import torch
from timm.models.vision_transformer import Block
from torch import Tensor

from resight.models.backbones import TokenBackbone
from resight.models.network import Network
from resight.training.choices import Choice

# Compiling takes half a minute for each token count. It fuses what lies between the matrix products, which
# saves 8% of an fp32 step on a processor, and more where the products are fast.
_FEWEST_MINUTES = {"cuda": 5, "cpu": 15}


def choose_compiling(network: Network, minutes: float, even_batches: bool = True) -> Choice:
    kind = network.device.type
    if not _blocks(network):
        return False, "only a plain Vision Transformer is compiled"
    if not even_batches:
        return False, "the batches vary in size, and each size would be compiled anew"
    if minutes < _FEWEST_MINUTES[kind]:
        return False, "the run is too short to repay it"
    if not (shutil.which("g++") or shutil.which("clang++")) or (kind == "cuda" and not find_spec("triton")):
        return False, "it needs a C++ compiler, and Triton on a GPU"
    return True, "the run is long enough to repay it"


@contextmanager
def compiled(network: Network) -> Iterator[None]:
    """All blocks share two small graphs, which compile far sooner than the whole network would."""
    blocks = _blocks(network)
    attention, mlp = (torch.compile(half, dynamic=False) for half in (_attention, _mlp))
    for block in blocks:
        block.forward = partial(_forward, block, attention, mlp)
    try:
        # A graph for each token count, frozen or not. Where the compiler fails, PyTorch says so and runs on.
        # The graphs are too small to be worth cutting at DDP's buckets.
        with torch._dynamo.config.patch(recompile_limit=32, suppress_errors=True, optimize_ddp=False):
            yield
    finally:
        for block in blocks:
            del block.forward


def _blocks(network: Network) -> list[Any]:
    """Not a text tower's, which take a mask and a different number of captions at each step."""
    if not isinstance(network.backbone, TokenBackbone):
        return []
    layers = [*network.backbone.model.blocks, *(network.jigsaw or ())]
    return [layer for layer in layers if type(layer) is Block]


def _forward(block: Any, attention: Callable, mlp: Callable, tokens: Tensor) -> Tensor:
    if not block.training:  # validation's batches come in many sizes
        return Block.forward(block, tokens)
    tokens = tokens + block.drop_path1(attention(block, tokens))
    return tokens + block.drop_path2(mlp(block, tokens))


def _attention(block: Any, tokens: Tensor) -> Tensor:
    return block.ls1(block.attn(block.norm1(tokens)))


def _mlp(block: Any, tokens: Tensor) -> Tensor:
    return block.ls2(block.mlp(block.norm2(tokens)))
