"""Where the animal is, and which part of it each patch shows, from a ViT's tokens."""

from typing import NamedTuple

import numpy as np

from resight.matching.markings.record import PART_WIDTH
from resight.matching.vectors import rescaled

_SMALLEST_SHARE = 0.02  # an outline of fewer patches is more likely a mistake than an animal
_LIKENESS = 0.25  # the fall in cosine over which a patch's pull on another drops by a factor of e


class Outline(NamedTuple):
    inside: np.ndarray  # float32 [rows, columns], positive on the animal
    parts: np.ndarray  # int8 [rows, columns, PART_WIDTH]

    @property
    def share(self) -> float:
        return float((self.inside > 0).mean())


WHOLE_PICTURE = Outline(np.ones((1, 1), np.float32), np.zeros((1, 1, PART_WIDTH), np.int8))


def outline_of(summary: np.ndarray, patches: np.ndarray) -> Outline:
    """From the class token and the [rows, columns, width] patch tokens.

    The animal is what looks like the middle of the picture, and like the picture as a whole.
    """
    rows, columns, width = patches.shape
    tokens = rescaled(patches.reshape(-1, width).astype(np.float32))
    centred = rescaled(tokens - tokens.mean(axis=0))
    pull = np.exp((centred @ centred.T - 1) / _LIKENESS)
    np.fill_diagonal(pull, 0)
    pull /= pull.sum(axis=1, keepdims=True)
    down, across = np.meshgrid(np.linspace(-1, 1, rows), np.linspace(-1, 1, columns), indexing="ij")
    central = _divided(pull @ (pull @ (pull @ np.exp(-2 * (down**2 + across**2)).ravel())))
    for _ in range(2):
        central = _divided(pull @ np.tanh(2 * central))
    inside = _divided(central + _divided(tokens @ summary.astype(np.float32)) / 2)
    if (inside > 0).mean() < _SMALLEST_SHARE:
        inside = np.ones_like(inside)
    # The legacy generator, because its stream is the same in every version of NumPy.
    signs = np.random.RandomState(0).choice(np.array([-1, 1], np.float32), (width, PART_WIDTH))
    parts = (25 * tokens @ signs).round().clip(-127, 127).astype(np.int8)
    return Outline(inside.reshape(rows, columns).astype(np.float32), parts.reshape(rows, columns, -1))


def _divided(values: np.ndarray) -> np.ndarray:
    """With a spread of 1, and 0 halfway between the means of the high values and the low."""
    values = values - values.mean()
    for _ in range(5):
        high = values > 0
        if high.any() and not high.all():
            values = values - (values[high].mean() + values[~high].mean()) / 2
    return values / (values.std() + 1e-9)
