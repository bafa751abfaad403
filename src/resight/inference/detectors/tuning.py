"""Changes to a loaded detector that make it faster and leave its answers as they are."""

from contextlib import suppress
from functools import partial
from itertools import pairwise
from typing import Any

import torch
from timm.models.resnet import Bottleneck
from torch import Tensor, nn


@torch.no_grad()
def tune(model: Any) -> None:
    for parent in list(model.modules()):
        for (_, first), (name, second) in pairwise(list(parent.named_children())):
            # Each model of DETR's family has such a class of its own.
            if type(first) is nn.Conv2d and type(second).__name__.endswith("FrozenBatchNorm2d"):
                _fold(second, into=first)
                setattr(parent, name, nn.Identity())
    if model.device.type == "cpu" and torch.backends.cpu.get_cpu_capability().startswith("AVX"):
        for block in model.modules():
            if type(block) is Bottleneck:
                _fuse(block)
    with suppress(ValueError):  # the model has no fused attention
        model.set_attn_implementation("sdpa")


def _fold(norm: nn.Module, into: nn.Conv2d) -> None:
    """A frozen norm is a line for each channel, which its values at 0 and 1 give."""
    probe = torch.tensor([0, 1], dtype=torch.float64, device=into.weight.device)
    at_zero, at_one = norm(probe.expand(1, into.out_channels, 1, 2))[0, :, 0].unbind(1)
    slope = at_one - at_zero
    into.weight.data = into.weight.mul_(slope.view(-1, 1, 1, 1)).contiguous(memory_format=torch.channels_last)
    into.bias = nn.Parameter((at_zero if into.bias is None else at_zero + slope * into.bias).float())


def _fuse(block: Any) -> None:
    """Have oneDNN add and rectify as it convolves, where that gives what the block gives.

    These are the operators that torch.compile emits. They are not public, so they are tried first.
    """
    probe = torch.randn(1, block.conv1.in_channels, 4, 4, generator=torch.Generator().manual_seed(0))
    probe = probe.contiguous(memory_format=torch.channels_last)
    with suppress(AttributeError, RuntimeError, TypeError):
        if torch.allclose(block(probe), _fused_forward(block, probe), rtol=1e-3, atol=1e-3):
            block.forward = partial(_fused_forward, block)


def _fused_forward(block: Any, features: Tensor) -> Tensor:
    """The sum overwrites the shortcut, which in a ResNet nothing else reads."""
    convolve, add_to = (
        torch.ops.mkldnn._convolution_pointwise,
        torch.ops.mkldnn._convolution_pointwise_.binary,
    )
    shortcut = features if block.downsample is None else block.downsample(features)
    for layer in (block.conv1, block.conv2):
        features = convolve(features, *_arguments(layer), "relu", [], "")
    return add_to(shortcut, features, *_arguments(block.conv3), "add", 1.0, "relu", [], None)


def _arguments(layer: nn.Conv2d) -> tuple:
    return layer.weight, layer.bias, layer.padding, layer.stride, layer.dilation, layer.groups
