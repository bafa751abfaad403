"""`resight embed`: a dataset's vectors in a file."""

from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from resight.data.keys import track_codes
from resight.data.reading import ReadOptions, read_dataset
from resight.data.table import is_empty
from resight.data.writing import write_table
from resight.errors import InputError
from resight.files import replacing
from resight.inference.bulk import cluster, jobs
from resight.inference.bulk.resuming import fill
from resight.inference.bulk.shards import ROWS, shard_folder
from resight.inference.bulk.vector_file import vector_file
from resight.inference.bulk.writing import Tracks, pool_tracks, write_npz, write_parquet
from resight.inference.model import load_model
from resight.workflows.outputs import refuse_overwriting


def embed(
    data: str | Path | pd.DataFrame,
    out: str | Path,
    *,
    model: str | Path = "default",
    ray: str | None = None,
    options: ReadOptions | None = None,
) -> int:
    """Write a vector for each readable row, and return how many there are. The same call resumes.

    `ray` is the address of a running Ray cluster, whose workers then do the embedding.
    """
    out = Path(out)
    if out.suffix not in (".npz", ".parquet"):
        raise InputError(f"--out must end in .npz or .parquet, unlike {out}.")
    refuse_overwriting([data], [out])
    if out.is_dir():
        raise InputError(f"--out {out} is a folder. Choose another name.")
    table = read_dataset(data, replace(options or ReadOptions(), keep_empty=True)).table
    table = table[~is_empty(table)]  # its index still has each row's place in the user's table
    try:
        with shard_folder(out) as folder:
            return _embed(table, out, folder, model, ray)
    except OSError as fault:
        raise InputError(
            f"Cannot make {out}: {fault}. Once that is put right, the same command carries on."
        ) from None


def _embed(table: pd.DataFrame, out: Path, folder: Path, name: str | Path, address: str | None) -> int:
    # First, so that a table which Parquet cannot hold is refused before the slow part.
    columns = _as_arrow(table, folder) if out.suffix == ".parquet" else None
    with ExitStack() as stack:
        run = jobs.run
        if address is not None:
            run = partial(cluster.run_on, stack.enter_context(cluster.connected(address)))
        model = load_model(name)
        vectors = stack.enter_context(vector_file(folder, len(table), model.engine.dimensions))
        fill(vectors, table, model, folder, run)

        tracks, numbers = None, np.where(vectors.filled, track_codes(table), -1)
        if (tracked := numbers >= 0).any():
            numbers[tracked] = pd.factorize(numbers[tracked])[0]
            pooled = stack.enter_context(vector_file(folder, numbers.max() + 1, vectors.dimensions))
            tracks = Tracks(numbers, pooled)
            pool_tracks(tracks, vectors, model)
        with replacing(out) as scratch:
            if columns is None:
                write_npz(scratch, table, vectors, tracks)
            else:
                write_parquet(scratch, columns, vectors, tracks)
        return int(vectors.filled.sum())


def _as_arrow(table: pd.DataFrame, folder: Path) -> pa.Table:
    replaced = ["embedding", *(["track_number", "track_embedding"] if "track" in table else [])]
    write_table(table.drop(columns=replaced, errors="ignore"), folder / ROWS)
    with (folder / ROWS).open("rb") as stream:
        return pq.ParquetFile(stream).read().combine_chunks()
