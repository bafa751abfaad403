"""An MLP with fewer hidden units, whose output layer is refitted in closed form."""

from typing import Any

import torch
from torch import Tensor, nn

_RIDGE = 0.03  # of each unit's variance: the pull towards the weights as they were


def rank_units(block: Any, hidden: Tensor, count: int) -> list[int]:
    """The `count` most useful hidden units, the best first, given their [tokens, units] activations.

    Each explains the most of what those before it leave of the MLP's output (orthogonal least squares).
    """
    hidden = hidden - hidden.mean(dim=0)
    gram = hidden.T @ hidden / len(hidden)
    unexplained = gram @ _output_weights(block)
    gram.diagonal().add_(1e-3 * gram.diagonal().mean())
    variance, factor, order = gram.diagonal().clone(), torch.zeros(count, len(gram)), []
    for step in range(count):  # a pivoted Cholesky factorisation
        unit = int((unexplained.square().sum(dim=1) / variance).argmax())
        spread = variance[unit].sqrt()
        factor[step] = (gram[unit] - factor[:step, unit] @ factor[:step]) / spread
        unexplained.addr_(factor[step], unexplained[unit] / spread, alpha=-1)
        variance -= factor[step].square()
        variance[unit] = torch.inf
        order.append(unit)
    return order


def narrowed(block: Any, units: list[int], inputs: Tensor, wanted: Tensor, weights: Tensor) -> nn.Sequential:
    """The block's MLP and its scale with only `units`, fitted to turn rows of `inputs` into `wanted`."""
    first = block.mlp.fc1
    widen = linear(
        first.weight[units].T, torch.zeros(len(units)) if first.bias is None else first.bias[units]
    )
    hidden, weights = block.mlp.act(widen(inputs)), weights / weights.sum()
    centre = weights @ hidden
    weighted = ((hidden - centre) * weights[:, None]).T
    gram, before = weighted @ (hidden - centre), _output_weights(block)[units]
    ridge = torch.diag(_RIDGE * (gram.diagonal() + 0.1 * gram.diagonal().mean()))
    after = before + torch.linalg.solve(gram + ridge, weighted @ wanted - gram @ before)
    return nn.Sequential(widen, block.mlp.act, linear(after, weights @ wanted - centre @ after))


def linear(matrix: Tensor, offset: Tensor | None) -> nn.Linear:
    """The layer that computes `rows @ matrix + offset`."""
    layer = nn.Linear(*matrix.shape, bias=False, device="meta")  # type: ignore[misc]
    layer.weight = nn.Parameter(matrix.T.contiguous(), requires_grad=False)
    if offset is not None:
        layer.bias = nn.Parameter(offset.clone(), requires_grad=False)
    return layer


def _output_weights(block: Any) -> Tensor:
    return block.ls2(block.mlp.fc2.weight.T.clone())
