"""A linear map from a cheaper model's features back towards the original's."""

import torch
from torch import Tensor, nn

from resight.exporting.fast.narrowing import linear

# A few hundred pictures cannot fix a whole matrix, so it stays near the identity unless they insist.
_SHRINKAGE = 3.0


def fit_repair(cheap: Tensor, original: Tensor) -> nn.Linear:
    """By ridge regression, from [N, D] features of the same pictures."""
    inputs, misses = cheap - cheap.mean(dim=0), original - cheap
    ridge = (_SHRINKAGE * inputs.square().sum(dim=1).mean() + 1e-9) * torch.eye(len(inputs))
    change = inputs.T @ torch.linalg.solve(inputs @ inputs.T + ridge, misses - misses.mean(dim=0))
    matrix = torch.eye(cheap.shape[1]) + change
    return linear(matrix, original.mean(dim=0) - cheap.mean(dim=0) @ matrix)
