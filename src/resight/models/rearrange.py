"""How TransReID's jigsaw module and RotTrans rearrange patch tokens, given as [batch, patches, width]."""

import math

import torch
from torch import Tensor

JIGSAW_PARTS = 4


def jigsaw_parts(patches: Tensor, shift: int) -> list[Tensor]:
    """Shift, interleave the two halves, and cut into four. As published, the real shift is `shift` − 1."""
    count = patches.shape[1]
    order = (torch.arange(count) + shift - 1) % count
    if count % 2:
        order = torch.cat([order, order[-2:-1]])
    order = order.view(2, -1).T.flatten()
    length = count // JIGSAW_PARTS
    return [patches[:, part] for part in order[: JIGSAW_PARTS * length].split(length)]


def rotate_grid(patches: Tensor, grid: tuple[int, int], degrees: float) -> Tensor:
    """Rotate the row-major grid about its centre: nearest neighbour, zeros outside."""
    rows, columns = grid
    down = (torch.arange(rows) - (rows - 1) / 2)[:, None]
    right = (torch.arange(columns) - (columns - 1) / 2)[None, :]
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    column = (right * cos - down * sin + (columns - 1) / 2).round().long().flatten()
    row = (right * sin + down * cos + (rows - 1) / 2).round().long().flatten()
    inside = (column >= 0) & (column < columns) & (row >= 0) & (row < rows)
    return patches[:, (row * columns + column) * inside] * inside[:, None].to(patches)
