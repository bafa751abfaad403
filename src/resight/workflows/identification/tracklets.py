"""A track is one question, put through a few of its frames, so that a long one costs no more."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from resight.data.keys import playing_order, track_codes
from resight.errors import InputError
from resight.inference.model import Model
from resight.matching.evidence import Query
from resight.matching.vectors import rescaled
from resight.workflows.identification.answers import Answer

MOST_EMBEDDED, MOST_MATCHED = 32, 4  # frames of a track that give a vector, and that give markings too

Vectors = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]  # rows to their vectors, and which were read
Queries = Callable[[np.ndarray], Iterator[tuple[int, Query]]]  # rows to a query for each readable one


@dataclass(frozen=True)
class Tracklet:
    rows: np.ndarray  # of the table, in playing order
    asked: list[int]  # the rows that speak for all. Empty if no frame could be read
    vector: np.ndarray  # the frames' weighted mean, of length 1


def tracklets_of(table: pd.DataFrame, runs: np.ndarray, vectors_of: Vectors, model: Model) -> list[Tracklet]:
    """Of tracks with several rows. `runs` parts one that shows several animals; -1 leaves a row out."""
    order = playing_order(table)
    keys = pd.DataFrame({"track": track_codes(table), "run": runs}).iloc[order]
    keys = keys[(keys >= 0).all(axis=1) & keys.duplicated(keep=False)]
    tracks = [rows.to_numpy() for rows in keys.groupby(["track", "run"]).groups.values()]
    if not tracks:
        return []
    samples = [
        rows[np.linspace(0, len(rows) - 1, min(len(rows), MOST_EMBEDDED), dtype=int)] for rows in tracks
    ]
    embedded = order[np.isin(order, np.concatenate(samples))]  # so that a video is decoded once
    try:
        vectors, readable = vectors_of(embedded)
    except InputError:  # no frame could be read, which is a fault only if no other row can
        return []
    places = pd.Index(embedded)
    found = []
    for rows, sample in zip(tracks, samples, strict=True):
        sample = sample[readable[places.get_indexer(sample)]]
        found.append(_tracklet(rows, sample, vectors[places.get_indexer(sample)], model))
    return found


def _tracklet(rows: np.ndarray, sample: np.ndarray, vectors: np.ndarray, model: Model) -> Tracklet:
    if not len(sample):
        return Tracklet(rows, [], vectors.sum(axis=0))
    weights = model.frame_weights(vectors, np.zeros(len(sample), int))
    [mean] = rescaled(weights[None] @ vectors)
    # From each stretch, the frame that is most like the whole: seldom a blurred or hidden one.
    merits = weights * (1 + vectors @ mean)
    stretches = np.array_split(np.arange(len(sample)), min(len(sample), MOST_MATCHED))
    return Tracklet(rows, [int(sample[part[merits[part].argmax()]]) for part in stretches], mean)


def questions_for(count: int, tracklets: list[Tracklet], queries_of: Queries) -> Iterator[tuple[int, Query]]:
    """For each of `count` rows that is in no tracklet or speaks for one."""
    pooled = {row: tracklet.vector for tracklet in tracklets for row in tracklet.asked}
    is_asked = np.ones(count, bool)
    for tracklet in tracklets:
        is_asked[tracklet.rows] = np.isin(tracklet.rows, tracklet.asked)
    for row, query in queries_of(np.flatnonzero(is_asked)):
        yield row, query._replace(track=pooled.get(row))


def for_all_frames(answers: Mapping[int, Answer], tracklets: list[Tracklet]) -> dict[int, Answer]:
    """In the order of the rows. A frame that was not asked has its track's answer, with no marks to draw."""
    lent: dict[int, Answer] = {}
    for tracklet in tracklets:
        if answer := next((answers[row] for row in tracklet.asked if row in answers), None):
            candidates = [replace(one, marks=one.marks[:0]) for one in answer.candidates]
            lent |= dict.fromkeys(tracklet.rows.tolist(), replace(answer, candidates=candidates))
    return dict(sorted({**lent, **answers}.items()))
