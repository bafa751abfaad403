"""Muon (Jordan et al. 2024): momentum, made nearly orthogonal before each update of a matrix.

PyTorch's own always works in bf16, which is very slow on a processor without instructions for it.
"""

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
        for group in self.param_groups:
            for matrix in group["params"]:
                if matrix.grad is None:
                    continue
                state = self.state[matrix]
                if not state:
                    state["momentum"] = torch.zeros_like(matrix)
                state["momentum"].lerp_(matrix.grad, 1 - _MOMENTUM)
                update = _orthogonalised(matrix.grad.lerp(state["momentum"], _MOMENTUM))
                if group["weight_decay"]:
                    matrix.mul_(1 - group["lr"] * group["weight_decay"])
                # This scale gives updates the size of AdamW's, so that one rate serves both.
                matrix.add_(update, alpha=-group["lr"] * 0.2 * max(matrix.shape) ** 0.5)


def _orthogonalised(update: Tensor) -> Tensor:
    if len(update) > update.shape[1]:  # the Gram matrix of the short side is cheaper
        return _orthogonalised(update.T).T
    update = update.bfloat16() if uses_bf16(update.device) else update
    update = update / update.norm().clamp(min=1e-7)
    if update.dtype == torch.float32 and update.shape[1] > 2 * len(update):
        return _factor_from_gram(update @ update.T) @ update
    for _ in range(_ITERATIONS):
        update = torch.addmm(update, _higher_terms(update @ update.T), update, beta=_FIRST)
    return update


def _factor_from_gram(gram: Tensor) -> Tensor:
    """The product of all the iterations, found on the small square alone. bf16 is too coarse for this."""
    linear = _FIRST * torch.eye(len(gram), device=gram.device)
    factor = step = linear + _higher_terms(gram)
    for _ in range(_ITERATIONS - 1):
        gram = step @ gram @ step
        step = linear + _higher_terms(gram)
        factor = step @ factor
    return factor


def _higher_terms(gram: Tensor) -> Tensor:
    return torch.addmm(gram, gram, gram, beta=_THIRD, alpha=_FIFTH)
