"""Marks as short codes, and the cells that spare a search most of them. Both are learned without names."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from resight.matching.markings.record import HALF_TURN, KINDS, Markings
from resight.matching.markings.scanning import CODE_WIDTH
from resight.matching.vectors import rescaled

CODE_LENGTH = 250  # of an int8 code, so a dot product is a cosine times its square
_PART_WIDTH = 16
_LOOK_WIDTH = CODE_WIDTH - _PART_WIDTH
_PART_SHARE = 0.25  # of a cosine: a mark on a shoulder should be compared with marks on shoulders
_MARKS_PER_CELL = 500
_MARKS_TO_PLACE_A_CELL = 40


class Vocabulary(NamedTuple):
    """Projections are [kinds, width + 1, narrower]: their last row takes the mean away."""

    looks: np.ndarray
    parts: np.ndarray
    centres: np.ndarray  # float32 [cells, code width], kind after kind
    first_cells: np.ndarray  # of each kind, and the count of cells

    @classmethod
    def learn(cls, sample: Sequence[Markings], pictures: int) -> "Vocabulary":
        """From a sample of the `pictures` that are to be searched."""
        marks = np.concatenate([markings.marks for markings in sample])
        parts = np.concatenate([markings.parts_at_marks().astype(np.int8) for markings in sample])
        random = np.random.default_rng(0)
        projections, centres = [], []
        for kind in range(len(KINDS)):
            rows = random.permutation(np.flatnonzero(marks["kind"] == kind))
            expected = len(rows) * pictures / len(sample)
            cells = max(1, min(int(min(expected / _MARKS_PER_CELL, 1.2 * expected**0.5)), len(rows)))
            rows = rows[: max(20_000, _MARKS_TO_PLACE_A_CELL * cells)]
            descriptors = marks["descriptor"][rows]
            both_ways = np.vstack([descriptors, descriptors[:, HALF_TURN]])
            pair = _whitening(both_ways, _LOOK_WIDTH, 1), _whitening(parts[rows], _PART_WIDTH, 0.5)
            projections.append(pair)
            centres.append(_k_means(_codes(descriptors, parts[rows], *pair), cells))
        looks, part_projections = map(np.stack, zip(*projections, strict=True))
        return cls(looks, part_projections, np.vstack(centres), np.cumsum([0, *map(len, centres)]))

    def encode(self, markings: Markings, cells: int, turned: bool = False) -> tuple[np.ndarray, np.ndarray]:
        """Each mark's int8 code and its nearest cells. -1 pads those of a kind with too few cells."""
        marks, parts = markings.marks, markings.parts_at_marks()
        codes = np.zeros((len(marks), self.centres.shape[1]), np.int8)
        nearest = np.full((len(marks), cells), -1, np.int32)
        for kind, (first, stop) in enumerate(zip(self.first_cells, self.first_cells[1:], strict=False)):
            rows = np.flatnonzero(marks["kind"] == kind)
            descriptors = marks["descriptor"][rows][:, HALF_TURN if turned else slice(None)]
            exact = _codes(descriptors, parts[rows], self.looks[kind], self.parts[kind])
            codes[rows] = (CODE_LENGTH * exact).round().clip(-127, 127)
            cosines = exact @ self.centres[first:stop].T
            for rank in range(min(cells, stop - first)):
                best = cosines.argmax(axis=1)
                nearest[rows, rank] = first + best
                cosines[np.arange(len(rows)), best] = -np.inf
        return codes, nearest


def _codes(
    descriptors: np.ndarray, parts: np.ndarray, looks: np.ndarray, part_projection: np.ndarray
) -> np.ndarray:
    halves = ((descriptors, looks, 1 - _PART_SHARE), (parts, part_projection, _PART_SHARE))
    return np.hstack(
        [
            rescaled(rows.astype(np.float32) @ matrix[:-1] + matrix[-1]) * share**0.5
            for rows, matrix, share in halves
        ]
    )


def _whitening(rows: np.ndarray, width: int, strength: float) -> np.ndarray:
    rows, count = rows.astype(np.float32), max(len(rows), 1)
    mean = rows.sum(axis=0) / count
    rows -= mean
    variances, axes = np.linalg.eigh((rows.T @ rows).astype(np.float64) / count)
    matrix = axes[:, -width:] / (variances[-width:] + 1) ** (
        strength / 2
    )  # 1 is the step of the stored values
    return np.vstack([matrix, -mean @ matrix], dtype=np.float32)


def _k_means(codes: np.ndarray, count: int) -> np.ndarray:
    """Spherical, from the first rows. Cells need only be even, so a few rounds do."""
    centres = np.zeros((count, codes.shape[1]), np.float32)
    centres[: len(codes)] = codes[:count]
    for _ in range(4):
        sums = centres * 1e-3  # an empty cell stays where it is
        for start in range(0, len(codes), 4096):
            block = codes[start : start + 4096]
            np.add.at(sums, (block @ centres.T).argmax(axis=1), block)
        centres = rescaled(sums)
    return centres
