"""Muon (Jordan et al. 2024): momentum, made nearly orthogonal before each update of a matrix.

PyTorch's own always works in bf16, which is very slow on a processor without instructions for it.
"""

from collections import defaultdict
from typing import Any

import torch
from torch import Tensor

from resight.models.hardware import uses_bf16

_MOMENTUM = 0.9
_ITERATIONS = 4
_FIRST, _THIRD, _FIFTH = 3.4445, -4.7750, 2.0315  # the published Newton-Schulz coefficients


class Muon(torch.optim.Optimizer):
    def __init__(self, groups: list[dict[str, Any]], weight_decay: float) -> None:
        super().__init__(groups, {"weight_decay": weight_decay})

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        alike = defaultdict(list)
        for group in self.param_groups:
            for matrix in group["params"]:
                if matrix.grad is not None:
                    # A GPU waits on each call, so it takes a stack at once. A processor waits on its cache.
                    alike[matrix.shape if self._stacks(matrix) else id(matrix)].append((matrix, group))
        for members in alike.values():
            updates = _orthogonalised(torch.stack([self._direction(matrix) for matrix, _ in members]))
            for (matrix, group), update in zip(members, updates, strict=True):
                if group["weight_decay"]:
                    matrix.mul_(1 - group["lr"] * group["weight_decay"])
                # This scale gives updates the size of AdamW's, so that one rate serves both.
                matrix.add_(update, alpha=-group["lr"] * 0.2 * max(matrix.shape) ** 0.5)

    @staticmethod
    def _stacks(matrix: Tensor) -> bool:
        return matrix.is_cuda

    def _direction(self, matrix: Any) -> Tensor:
        state = self.state[matrix]
        if not state:
            state["momentum"] = torch.zeros_like(matrix)
        state["momentum"].lerp_(matrix.grad, 1 - _MOMENTUM)
        return matrix.grad.lerp(state["momentum"], _MOMENTUM)


def _orthogonalised(updates: Tensor) -> Tensor:
    if updates.shape[1] > updates.shape[2]:  # the Gram matrix of the short side is cheaper
        return _orthogonalised(updates.mT).mT
    updates = updates.bfloat16() if uses_bf16(updates.device) else updates
    updates = updates / updates.norm(dim=(1, 2), keepdim=True).clamp(min=1e-7)
    if updates.dtype == torch.float32 and updates.shape[2] > 2 * updates.shape[1]:
        return _factor_from_gram(updates @ updates.mT) @ updates
    for _ in range(_ITERATIONS):
        updates = torch.baddbmm(updates, _higher_terms(updates @ updates.mT), updates, beta=_FIRST)
    return updates


def _factor_from_gram(gram: Tensor) -> Tensor:
    """The product of all the iterations, found on the small square alone. bf16 is too coarse for this."""
    linear = _FIRST * torch.eye(gram.shape[1], device=gram.device)
    factor = step = linear + _higher_terms(gram)
    for _ in range(_ITERATIONS - 1):
        gram = step @ gram @ step
        step = linear + _higher_terms(gram)
        factor = step @ factor
    return factor


def _higher_terms(gram: Tensor) -> Tensor:
    return torch.baddbmm(gram, gram, gram, beta=_THIRD, alpha=_FIFTH)
