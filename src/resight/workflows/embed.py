"""`resight embed`: a dataset's vectors in a file."""

from pathlib import Path

import numpy as np
import pandas as pd

from resight.data.reading import ReadOptions, read_dataset
from resight.data.writing import write_table
from resight.errors import InputError
from resight.files import replacing
from resight.inference.model import load_model


def embed(
    data: str | Path | pd.DataFrame,
    out: str | Path,
    *,
    model: str | Path = "default",
    options: ReadOptions | None = None,
) -> int:
    """Write a vector for each readable row, and return how many there are."""
    out = Path(out)
    if out.suffix not in (".npz", ".parquet"):
        raise InputError(f"--out must end in .npz or .parquet, unlike {out}.")
    if not isinstance(data, pd.DataFrame) and out.resolve() == Path(data).resolve():
        raise InputError(f"--out would overwrite the input, {out}.")
    table = read_dataset(data, options or ReadOptions()).table
    vectors, readable = load_model(model).embed_readable(table)
    table, vectors = table[readable], vectors[readable]
    if out.suffix == ".parquet":
        write_table(table.assign(embedding=list(vectors)), out)
    else:
        with replacing(out) as scratch:
            np.savez(
                scratch, embeddings=vectors, paths=table["path"].to_numpy(str), rows=np.flatnonzero(readable)
            )
    return len(table)
