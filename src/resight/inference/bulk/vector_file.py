"""A vector for each row of a table, kept on disk."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import IO

import numpy as np

_MOST_IN_MEMORY = 4 * 2**20


class VectorFile:
    """Not a memory map, whose pages count as the process's memory, and which crashes on a full disk."""

    def __init__(self, file: IO[bytes], count: int, dimensions: int) -> None:
        self._file, self.dimensions = file, dimensions
        self.filled = np.zeros(count, bool)

    def put(self, rows: np.ndarray, vectors: np.ndarray) -> None:
        for run in self._seek_runs(rows):
            self._file.write(vectors[run].astype(np.float32, copy=False).tobytes())
        self.filled[rows] = True

    def take(self, rows: np.ndarray) -> np.ndarray:
        vectors = np.empty((len(rows), self.dimensions), np.float32)
        for run in self._seek_runs(rows):
            read = np.frombuffer(self._file.read(vectors[run].nbytes), np.float32)
            vectors[run] = read.reshape(-1, self.dimensions)
        return vectors

    def _seek_runs(self, rows: np.ndarray) -> Iterator[slice]:
        """Each run of consecutive rows, with the file at its start."""
        starts = np.flatnonzero(np.diff(rows, prepend=-2) != 1).tolist()
        for start, stop in pairwise([*starts, len(rows)]):
            self._file.seek(int(rows[start]) * self.dimensions * 4)
            yield slice(start, stop)


@contextmanager
def vector_file(folder: Path, count: int, dimensions: int) -> Iterator[VectorFile]:
    """The file has no name, so a kill leaves nothing of it."""
    with SpooledTemporaryFile(_MOST_IN_MEMORY, dir=str(folder)) as file:
        if count * dimensions * 4 > _MOST_IN_MEMORY:
            file.rollover()  # or the first write of a late row would fill memory up to it
        yield VectorFile(file, count, dimensions)
