import math

import pytest
import torch

from resight.models.rearrange import jigsaw_parts, rotate_grid


def numbered(count):
    return torch.arange(1.0, count + 1).view(1, count, 1)


@pytest.mark.parametrize(("count", "shift"), [(210, 5), (441, 8), (9, 5), (4, 1), (35, 5)])
def test_jigsaw_follows_the_published_steps(count, shift):
    shifted = [(i + shift - 1) % count + 1 for i in range(count)]
    if count % 2:
        shifted.append(shifted[count - 2])
    half = len(shifted) // 2
    mixed = [shifted[a * half + j] for j in range(half) for a in range(2)]
    n = count // 4
    parts = [part.flatten().tolist() for part in jigsaw_parts(numbered(count), shift)]
    assert parts == [mixed[k * n : (k + 1) * n] for k in range(4)]


@pytest.mark.parametrize("grid", [(21, 21), (21, 10), (5, 8)])
@pytest.mark.parametrize("degrees", [-10, -7, 0, 3, 10])
def test_rotation_reads_the_nearest_source_cell_on_any_grid(grid, degrees):
    rows, columns = grid
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    expected = []
    for row in range(rows):
        for column in range(columns):
            u, v = column - (columns - 1) / 2, row - (rows - 1) / 2
            x, y = round(u * cos - v * sin + (columns - 1) / 2), round(u * sin + v * cos + (rows - 1) / 2)
            expected.append(y * columns + x + 1 if 0 <= x < columns and 0 <= y < rows else 0)
    assert rotate_grid(numbered(rows * columns), grid, degrees).flatten().tolist() == expected
