"""Filling in a table's vectors shard by shard, from where an earlier run stopped."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from resight.data.images import pictures_of
from resight.errors import InputError
from resight.inference.bulk.jobs import Done, Job, cut
from resight.inference.bulk.shards import load_shard, model_key, save_shard, shard_name
from resight.inference.bulk.vector_file import VectorFile
from resight.inference.model import Model
from resight.messages import progress, say
from resight.models.sides import side_indices


def fill(
    vectors: VectorFile,
    table: pd.DataFrame,
    model: Model,
    folder: Path,
    run: Callable[[Iterable[Job], Model, Callable[[int], None]], Iterator[Done]],
) -> None:
    """Rows that an earlier run could not read are tried again: their disk may have been unplugged."""
    tasks, shards = zip(*cut(table), strict=True)
    sides = side_indices(model.card.architecture, table)
    files = []
    if len(shards) > 1:  # a small job is done again sooner than its model is hashed
        key = model_key(model)
        files = [folder / shard_name(key, pictures_of(table.iloc[rows]), sides[rows]) for rows in shards]
    for rows, saved in zip(shards, map(load_shard, files), strict=False):
        if saved:
            vectors.put(rows[saved[0]], saved[1])
    if finished := int(vectors.filled.sum()):
        say(f"Carrying on: {finished:,} of {len(table):,} rows are in {folder} already.")

    def jobs() -> Iterator[Job]:
        for shard, rows in enumerate(shards):
            if len(missing := rows[~vectors.filled[rows]]):
                yield Job(shard, tasks[shard], missing, pictures_of(table.iloc[missing]), sides[missing])

    named: set[str] = set()
    with progress("Embedding", len(table)) as report:

        def advance(rows: int) -> None:
            nonlocal finished
            finished += rows
            report(finished)

        for done in run(jobs(), model, advance):
            vectors.put(done.rows, done.vectors)
            if files and len(done.rows):
                rows = shards[done.shard]
                places = np.flatnonzero(vectors.filled[rows])
                save_shard(files[done.shard], places, vectors.take(rows[places]))
            for fault in done.faults:
                if fault not in named:
                    named.add(fault)
                    say(f"Left out: {fault}")
    if not vectors.filled.any():
        raise InputError(
            "None of the pictures could be read. If a table's paths start elsewhere, give --root."
        )
