"""The output of `resight embed`, written a block of rows at a time."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from resight.data.keys import frames_of
from resight.inference.bulk.vector_file import VectorFile
from resight.inference.model import Model

_BLOCK_BYTES = 4 * 2**20


@dataclass(frozen=True)
class Tracks:
    numbers: np.ndarray  # for each row of the table; -1 if it has no track, or could not be read
    vectors: VectorFile


def pool_tracks(tracks: Tracks, vectors: VectorFile, model: Model) -> None:
    rows = np.flatnonzero(tracks.numbers >= 0)
    rows = rows[np.argsort(tracks.numbers[rows], kind="stable")]
    numbers = tracks.numbers[rows]
    starts = np.unique(np.searchsorted(numbers, numbers[:: _block_rows(vectors)]))  # no track is cut
    for start, stop in pairwise([*starts, len(rows)]):
        pooled = model.pool(vectors.take(rows[start:stop]), numbers[start:stop] - numbers[start])
        tracks.vectors.put(numbers[start] + np.arange(len(pooled)), pooled)


def write_npz(file: Path, table: pd.DataFrame, vectors: VectorFile, tracks: Tracks | None) -> None:
    rows, paths = np.flatnonzero(vectors.filled), table["path"]
    frames = np.array([-1 if frame is None else frame for frame in frames_of(table)])
    text = f"U{max(map(len, paths.iloc[rows]))}"

    def write(name: str, wanted: np.ndarray, take: Callable[[np.ndarray], np.ndarray]) -> None:
        empty = take(wanted[:0])
        header = {"descr": empty.dtype.str, "fortran_order": False, "shape": (len(wanted), *empty.shape[1:])}
        with archive.open(f"{name}.npy", "w", force_zip64=True) as stream:
            np.lib.format.write_array_header_1_0(stream, header)
            for block in _blocks(wanted, vectors):
                stream.write(take(block).tobytes())

    with ZipFile(file, "w") as archive:
        write("embeddings", rows, vectors.take)
        write("paths", rows, lambda block: np.array(paths.iloc[block].tolist(), text))
        write("rows", rows, table.index.to_numpy().take)
        if (frames >= 0).any():
            write("frames", rows, frames.take)
        if tracks:
            write("track_numbers", rows, tracks.numbers.take)
            write("track_embeddings", np.flatnonzero(tracks.vectors.filled), tracks.vectors.take)


def write_parquet(file: Path, table: pa.Table, vectors: VectorFile, tracks: Tracks | None) -> None:
    def with_vectors(rows: np.ndarray) -> pa.Table:
        part = table.take(rows).append_column("embedding", _lists(vectors, rows))
        if tracks:
            numbers = tracks.numbers[rows]
            part = part.append_column("track_number", pa.array(numbers))
            part = part.append_column("track_embedding", _lists(tracks.vectors, numbers))
        return part

    rows = np.flatnonzero(vectors.filled)
    schema = with_vectors(rows[:1]).schema
    # Looking for repeats among the vectors' values would take most of the time.
    with (
        file.open("wb") as stream,
        pq.ParquetWriter(stream, schema, use_dictionary=table.column_names) as writer,
    ):
        for block in _blocks(rows, vectors):
            writer.write_table(with_vectors(block))


def _lists(vectors: VectorFile, rows: np.ndarray) -> pa.ListArray:
    """Null for a row of -1."""
    present = rows >= 0
    offsets = (np.r_[0, np.cumsum(present)] * vectors.dimensions).astype(np.int32)
    return pa.ListArray.from_arrays(offsets, vectors.take(rows[present]).ravel(), mask=pa.array(~present))


def _block_rows(vectors: VectorFile) -> int:
    return max(1, _BLOCK_BYTES // (4 * vectors.dimensions))


def _blocks(rows: np.ndarray, vectors: VectorFile) -> Iterator[np.ndarray]:
    size = _block_rows(vectors)
    return (rows[start : start + size] for start in range(0, len(rows), size))
