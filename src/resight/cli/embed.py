"""`resight embed`."""

from pathlib import Path
from typing import Annotated

from typer import Option

import resight
from resight.cli import options as o


@o.reads_data
def embed(
    data: o.Data,
    out: Annotated[Path, Option(metavar="FILE.npz|FILE.parquet", help="Where the vectors go.")],
    model: o.Model = "default",
    ray: Annotated[
        str | None, Option(metavar="ADDRESS", help="Embed on a running Ray cluster: HOST:PORT, or auto.")
    ] = None,
    *,
    options: o.Reading,
) -> None:
    """Write a vector for each picture. If it is interrupted, the same command carries on."""
    count = resight.embed(data, out, model=model, ray=ray, options=options)
    print(f"{count:,} embeddings in {out}")
