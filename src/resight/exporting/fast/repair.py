"""A linear map from a cheaper model's features back towards the original's."""

import torch
from torch import Tensor, nn

from resight.exporting.fast.narrowing import linear

# A few hundred pictures cannot fix a whole matrix, so it stays near the identity unless they insist.
_SHRINKAGE = 1.0


def fit_repair(cheap: Tensor, original: Tensor) -> nn.Linear:
    """By ridge regression, from [N, D] features of the same pictures."""
    inputs, misses = cheap - cheap.mean(dim=0), original - cheap
    ridge = (_SHRINKAGE * inputs.square().sum(dim=1).mean() + 1e-9) * torch.eye(len(inputs))
    change = inputs.T @ torch.linalg.solve(inputs @ inputs.T + ridge, misses - misses.mean(dim=0))
    matrix = torch.eye(cheap.shape[1]) + change
    return linear(matrix, original.mean(dim=0) - cheap.mean(dim=0) @ matrix)


def fit_view_repair(each_view: Tensor, count: int) -> nn.Linear:
    """From the mean of `count` views to that of all, given [views, N, D] features.

    Each view is the first of a turned or mirrored picture, so a picture gives as many examples as views.
    """
    examples = [each_view.roll(-first, 0)[:count].mean(dim=0) for first in range(len(each_view))]
    return fit_repair(torch.cat(examples), each_view.mean(dim=0).repeat(len(each_view), 1))


def refit_repair(repair: nn.Linear, cheap: Tensor, original: Tensor) -> nn.Linear:
    """One map that applies `repair`, and then mends what that leaves."""
    second = fit_repair(repair(cheap), original)
    return linear((second.weight @ repair.weight).T, second(repair.bias))
