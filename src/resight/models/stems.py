"""What turns a picture into patch tokens, where it is not timm's one convolution."""

import torch
from torch import Tensor, nn

_CHANNELS = 64
_GREY = 0.01  # JPEG leaves a grey picture's channels less than this apart, on a scale of 0 to 1


class _HalfInstanceNorm(nn.Module):
    """IBN. The parts are named as in published checkpoints."""

    def __init__(self) -> None:
        super().__init__()
        self.IN = nn.InstanceNorm2d(_CHANNELS // 2, affine=True)
        self.BN = nn.BatchNorm2d(_CHANNELS // 2)

    def forward(self, features: Tensor) -> Tensor:
        first, second = features.chunk(2, dim=1)
        return torch.cat([self.IN(first), self.BN(second)], dim=1)


class IcsStem(nn.Module):
    """TransReID-SSL's convolution stem: three convolutions at half size, then patches of half the side."""

    def __init__(self, width: int, patch: int, grid: tuple[int, int]) -> None:
        super().__init__()
        self.patch_size, self.grid_size = (patch, patch), grid
        self.conv = nn.Sequential(
            nn.Conv2d(3, _CHANNELS, 7, stride=2, padding=3, bias=False),
            _HalfInstanceNorm(),
            nn.ReLU(),
            nn.Conv2d(_CHANNELS, _CHANNELS, 3, padding=1, bias=False),
            _HalfInstanceNorm(),
            nn.ReLU(),
            nn.Conv2d(_CHANNELS, _CHANNELS, 3, padding=1, bias=False),
            nn.BatchNorm2d(_CHANNELS),
            nn.ReLU(),
        )
        self.proj = nn.Conv2d(_CHANNELS, width, patch // 2, stride=patch // 2)

    def forward(self, images: Tensor) -> Tensor:
        return self.proj(self.conv(images)).flatten(2).mT


def colourfulness(images: Tensor) -> Tensor:
    """How far apart each picture's channels are, for [B, 3, H, W] between 0 and 1."""
    return (images.amax(dim=1) - images.amin(dim=1)).mean(dim=(1, 2))


def is_grey(images: Tensor) -> Tensor:
    return colourfulness(images) < _GREY
