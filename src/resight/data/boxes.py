"""Arithmetic on [N, 4] arrays of boxes: x, y, width and height."""

import numpy as np

_SAME_OVERLAP, _PART_OVERLAP = 0.6, 0.4


def overlaps(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """[N, M] intersections over unions."""
    shared = _intersections(first, second)
    return shared / np.maximum(_areas(first)[:, None] + _areas(second) - shared, 1e-12)


def distinct(boxes: np.ndarray, scores: np.ndarray) -> list[int]:
    """The positions of the boxes that repeat no surer one, surest first.

    A box inside another repeats it only if it fills much of it: a calf may stand before its mother.
    """
    inside = _intersections(boxes, boxes) / np.maximum(_areas(boxes), 1e-12)
    overlap = overlaps(boxes, boxes)
    repeats = (overlap > _SAME_OVERLAP) | ((np.maximum(inside, inside.T) > 0.9) & (overlap > _PART_OVERLAP))
    kept: list[int] = []
    for position in np.argsort(-scores, kind="stable").tolist():
        if not repeats[position, kept].any():
            kept.append(position)
    return kept


def _areas(boxes: np.ndarray) -> np.ndarray:
    return np.reshape(boxes, (-1, 4))[:, 2:].prod(axis=1)


def _intersections(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    ours, theirs = np.reshape(first, (-1, 1, 4)), np.reshape(second, (1, -1, 4))
    starts = np.maximum(ours[..., :2], theirs[..., :2])
    ends = np.minimum(ours[..., :2] + ours[..., 2:], theirs[..., :2] + theirs[..., 2:])
    return (ends - starts).clip(0).prod(axis=2)
