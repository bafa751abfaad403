"""Boxes around whatever a ViT's class token attends to, wherever that is in the picture."""

import numpy as np
from scipy import ndimage

from resight.matching.vectors import rescaled

_LIKENESS = 0.1  # the fall in cosine over which a patch's pull on another drops by a factor of e
_EDGE = 0.3  # of the attention that is usual on an animal
_FEWEST_PATCHES = 4
_ONE_KIND = 0.6  # the cosine from which two things count as alike


def foreground_boxes(patches: np.ndarray, attention: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Corners, as shares of the picture, and confidences.

    From [rows, columns, width] patch tokens and the [rows, columns] attention that they get. A confidence is
    the share of attention that a thing and its likes draw beyond their size, so a herd does not dilute it.
    """
    rows, columns, width = patches.shape
    tokens = rescaled(patches.reshape(-1, width).astype(np.float32))
    tokens = rescaled(tokens - tokens.mean(axis=0))
    shares = attention.ravel() / attention.sum()
    # Averaging over look-alikes spreads attention from a face to its body, and mutes stray patches.
    pull = np.exp((tokens @ tokens.T - 1) / _LIKENESS)
    np.fill_diagonal(pull, 0)
    drawn = len(shares) * (pull @ shares) / pull.sum(axis=1)
    usual = np.quantile(drawn, 0.75, weights=shares, method="inverted_cdf")
    # The ground around an animal takes on its look, but draws little attention of its own.
    strength = np.sqrt(drawn * len(shares) * shares)
    regions, _ = ndimage.label(strength.reshape(rows, columns) > max(1, _EDGE * usual))
    corners, members = [], []
    for number, (down, across) in enumerate(ndimage.find_objects(regions), 1):
        if (inside := regions.ravel() == number).sum() >= _FEWEST_PATCHES:
            corners.append(
                (across.start / columns, down.start / rows, across.stop / columns, down.stop / rows)
            )
            members.append(inside)
    membership = np.reshape(members, (-1, len(shares))).astype(np.float32)
    kinds = rescaled(membership @ tokens)
    surplus = membership @ (drawn / drawn.sum() - 1 / len(shares))
    return np.reshape(corners, (-1, 4)), ((kinds @ kinds.T > _ONE_KIND) @ surplus).clip(0, 1)
