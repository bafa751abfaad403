"""Cutting a table into shards, and embedding them. One process and Ray's actors do this alike."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby, islice

import numpy as np
import pandas as pd

from resight.data.images import Picture, UnreadablePicture, decode_all
from resight.data.keys import frames_of
from resight.data.table import FILE
from resight.inference.model import Model

SHARD_ROWS = 512  # what a kill wastes: a second on a GPU, two minutes on one slow core
_ROWS_IN_HAND = 8192  # the model waits for the decoder once in so many


@dataclass(frozen=True)
class Job:
    """The rows of one shard that have no vector yet."""

    shard: int
    task: int  # named by how many rows come before it
    rows: np.ndarray
    pictures: list[Picture]
    sides: np.ndarray


@dataclass(frozen=True)
class Done:
    shard: int
    rows: np.ndarray
    vectors: np.ndarray
    faults: list[str]  # why each other row could not be read


def cut(table: pd.DataFrame) -> list[tuple[int, np.ndarray]]:
    """Each shard's task and rows. One process does a task from end to end.

    A video lies in one task in the order of its frames, so that it is decoded once. A long one has several
    shards, so that it resumes too.
    """
    count = len(table)
    frames = np.array(frames_of(table), float)  # NaN for a photo
    leaders, filmed = np.arange(count), np.flatnonzero(~np.isnan(frames))
    videos = pd.factorize(table[FILE].iloc[filmed])[0]
    leaders[filmed] = filmed[np.unique(videos, return_index=True)[1]][videos]
    order = np.lexsort((frames, leaders))
    ends = np.flatnonzero(np.diff(leaders[order], append=count)) + 1

    shards, start = [], 0
    while start < count:
        stop = ends[np.searchsorted(ends, min(start + SHARD_ROWS, count))]
        parts = np.array_split(order[start:stop], max(1, (stop - start) // SHARD_ROWS))
        shards += [(int(start), part) for part in parts]
        start = stop
    return shards


def run(jobs: Iterable[Job], model: Model, advance: Callable[[int], None]) -> Iterator[Done]:
    """Decoding runs on from one job into the next. Batches do not, so a rerun makes the same ones."""
    for _, group in groupby(jobs, lambda job: job.task // _ROWS_IN_HAND):
        some = list(group)
        pictures = [picture for job in some for picture in job.pictures]
        decoded = decode_all(pictures, model.card.architecture.size)
        for job in some:
            yield _embed(job, islice(decoded, len(job.rows)), model, advance)


def _embed(
    job: Job, decoded: Iterator[np.ndarray | UnreadablePicture], model: Model, advance: Callable[[int], None]
) -> Done:
    vectors = np.empty((len(job.rows), model.engine.dimensions), np.float32)
    faults: dict[int, str] = {}

    def readable() -> Iterator[tuple[int, np.ndarray]]:
        for place, pixels in enumerate(decoded):
            if isinstance(pixels, UnreadablePicture):
                faults[place] = str(pixels)
            else:
                yield place, pixels

    stream = readable()
    while batch := list(islice(stream, model.engine.batch_size)):
        places = [place for place, _ in batch]
        vectors[places] = model.engine.embed(np.stack([pixels for _, pixels in batch]), job.sides[places])
        advance(len(batch))
    advance(len(faults))
    read = np.delete(np.arange(len(job.rows)), list(faults))
    return Done(job.shard, job.rows[read], vectors[read], list(faults.values()))
