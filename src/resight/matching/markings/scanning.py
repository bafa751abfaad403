"""For each mark of a query, the likest marks of the few individuals that have the likest ones."""

from typing import NamedTuple

import numpy as np

from resight.matching.kernels import kernel

CODE_WIDTH = 80  # a constant, so that the compiler unrolls the dot product
MARKS_PER_INDIVIDUAL = 8
NOTHING = -(2**30)


class Postings(NamedTuple):
    """Marks sorted by cell."""

    starts: np.ndarray  # int64 [cells + 1]
    codes: np.ndarray  # int8 [N, width]
    pictures: np.ndarray  # int32 [N]
    marks: np.ndarray  # int16 [N]: the mark's number in its picture

    @classmethod
    def of(cls, cell_count: int, cells: np.ndarray, *columns: np.ndarray) -> "Postings":
        order = np.argsort(cells, kind="stable")
        starts = np.concatenate([[0], np.bincount(cells, minlength=cell_count).cumsum()])
        return cls(starts, *(column[order] for column in columns))

    def cells(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.starts) - 1, dtype=np.int32), np.diff(self.starts))


class Nearest(NamedTuple):
    """A list for each query mark, of individuals in no order. Many photos of one take up one place."""

    individuals: np.ndarray  # int32 [marks, places]; -1 for an empty place
    best: np.ndarray  # int32 [marks, places]: the individual's highest dot product
    found: np.ndarray  # int32 [marks, places, MARKS_PER_INDIVIDUAL, 4]: product, picture, mark, turned

    @classmethod
    def empty(cls, marks: int, places: int) -> "Nearest":
        return cls(
            np.full((marks, places), -1, np.int32),
            np.full((marks, places), NOTHING, np.int32),
            np.full((marks, places, MARKS_PER_INDIVIDUAL, 4), NOTHING, np.int32),
        )

    def scan(self, codes: np.ndarray, cells: np.ndarray, postings: Postings, individuals: np.ndarray) -> None:
        """`codes` and `cells` are [2, marks, ...]: upright and turned. Individual -1 is passed over."""
        if not codes.shape[-1] == postings.codes.shape[-1] == CODE_WIDTH:  # the kernel does not check bounds
            raise ValueError(f"Codes must be {CODE_WIDTH} wide.")
        # Cell by cell, so that each is fetched from memory once; the nearest first, to raise the bars early.
        visits = np.argsort(cells + (np.arange(cells.shape[2]) > 0) * len(postings.starts), axis=None)
        _scan(codes.astype(np.int16), cells, visits, *postings, individuals, *self)


@kernel()
def _scan(
    queries: np.ndarray,
    cells: np.ndarray,
    visits: np.ndarray,
    starts: np.ndarray,
    codes: np.ndarray,
    pictures: np.ndarray,
    marks: np.ndarray,
    individual_of: np.ndarray,
    individuals: np.ndarray,
    best: np.ndarray,
    found: np.ndarray,
) -> None:
    _, count, probes = cells.shape
    for visit in visits:
        turned, mark = divmod(visit // probes, count)
        cell = cells[turned, mark, visit % probes]
        if cell < 0:
            continue
        query, bar = queries[turned, mark], best[mark].min()
        for entry in range(np.uint64(starts[cell]), np.uint64(starts[cell + 1])):
            product = np.int32(0)
            for column in range(CODE_WIDTH):
                product = np.int32(product + np.int32(query[column]) * np.int32(codes[entry, column]))
            if product <= bar:
                continue
            individual = individual_of[pictures[entry]]
            if individual < 0:
                continue
            place = 0
            for other in range(best.shape[1]):
                if individuals[mark, other] == individual:
                    place = other
                    break
                if best[mark, other] < best[mark, place]:
                    place = other
            if individuals[mark, place] != individual:
                individuals[mark, place] = individual
                for slot in range(MARKS_PER_INDIVIDUAL):
                    found[mark, place, slot, 0] = NOTHING
            slot = 0
            for other in range(1, MARKS_PER_INDIVIDUAL):
                if found[mark, place, other, 0] < found[mark, place, slot, 0]:
                    slot = other
            if product > found[mark, place, slot, 0]:
                found[mark, place, slot, 0], found[mark, place, slot, 1] = product, pictures[entry]
                found[mark, place, slot, 2], found[mark, place, slot, 3] = marks[entry], turned
            if product > best[mark, place]:
                best[mark, place] = product
                bar = product
                for other in range(best.shape[1]):
                    bar = min(bar, best[mark, other])
