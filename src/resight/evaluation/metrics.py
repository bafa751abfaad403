"""mAP, CMC and mINP from vectors, one block of queries at a time."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from resight.errors import InputError
from resight.evaluation.keys import Groups, KeyPair, as_labels, both, shared_keys
from resight.evaluation.ranks import rank_identities, rank_matches, strike_out
from resight.matching.reranking import Reranker
from resight.matching.shortlists import Shortlists
from resight.matching.threads import blocks, run_all, thread_count
from resight.matching.vectors import unit_rows

CMC_RANKS = 50
QUERIES_PER_BLOCK = 256  # fewer would slow the matrix product
SIMILARITIES_AT_ONCE = 2**26  # over all threads: 256 MB


@dataclass(frozen=True)
class Scores:
    """Means in percent over the scored queries, and what lies behind them for every query."""

    mAP: float
    rank1: float
    rank5: float
    mINP: float
    queries: int  # those scored
    skipped_queries: int  # those with no true match left in the gallery
    cmc: np.ndarray = field(repr=False)  # percent, at ranks 1 to 50
    average_precision: np.ndarray = field(repr=False)  # 0 to 1; NaN if skipped
    inverse_penalty: np.ndarray = field(repr=False)  # 0 to 1; NaN if skipped
    first_rank: np.ndarray = field(repr=False)  # from 1; 0 if skipped
    top: np.ndarray = field(repr=False)  # the best gallery positions that were not ignored, padded with -1
    # Under a protocol with several galleries, the scores of each. The values per query are then the first's.
    trials: tuple["Scores", ...] = field(default=(), repr=False, kw_only=True)


def mean_of_trials(trials: Sequence[Scores]) -> Scores:
    cmc = np.mean([trial.cmc for trial in trials], axis=0)
    return replace(
        trials[0],
        mAP=float(np.mean([trial.mAP for trial in trials])),
        rank1=float(cmc[0]),
        rank5=float(cmc[4]),
        mINP=float(np.mean([trial.mINP for trial in trials])),
        cmc=cmc,
        trials=tuple(trials),
    )


def score(
    query: Any,
    gallery: Any,
    query_ids: Any,
    gallery_ids: Any,
    query_cameras: Any = None,
    gallery_cameras: Any = None,
    rerank: bool = False,
) -> Scores:
    """Rank the gallery for each query by cosine, ties by gallery index, and score the rankings.

    Vectors, ids and cameras may be lists, arrays or tensors; ids and cameras may be of any type.
    With cameras, a query ignores the pictures of its own identity from its own camera.
    If the query and the gallery hold the same vectors and ids, they are one set, and each picture ignores
    itself. `rerank` applies k-reciprocal re-ranking (k1 = 20, k2 = 6, λ = 0.3).
    """
    if (query_cameras is None) != (gallery_cameras is None):
        raise InputError("Give both query_cameras and gallery_cameras, or neither.")
    query, gallery = _unit_pair(query, gallery)
    identities = _label_keys(query_ids, gallery_ids, "ids", len(query), len(gallery))
    ignore = []
    if query_cameras is not None:
        cameras = _label_keys(query_cameras, gallery_cameras, "cameras", len(query), len(gallery))
        ignore.append(both(identities, cameras))
    one_set = np.array_equal(*identities) and bool(np.abs(query - gallery).max() < 1e-6)
    if one_set:
        ignore.append((np.arange(len(query)), np.arange(len(gallery))))
    scores = _score(query, gallery, identities, ignore, rerank, keep_top=0, pool_once=one_set)
    if scores is not None:
        return scores
    if not np.isin(identities[0][identities[0] >= 0], identities[1]).any():
        cause = 'no query id is among the gallery ids (note that 7 and "7" differ)'
    elif query_cameras is not None:
        cause = "a match must come from another camera, and none does. Leave the cameras out to count all"
    else:
        cause = "the queries are the gallery, and no identity has a second picture"
    raise InputError(f"No query has a possible match: {cause}.")


def score_queries(
    query: Any,
    gallery: Any,
    query_ids: Any,
    gallery_ids: Any,
    ignore: Sequence[KeyPair] = (),
    rerank: bool = False,
    keep_top: int = 0,
    pool_once: bool = False,
    ranks_identities: bool = False,
) -> Scores:
    """Score under any ignore rules. A query ignores the gallery rows that share its key in any rule.

    `keep_top` is how many of each query's best answers to keep. `pool_once` says that the queries are the
    gallery, so that re-ranking counts each picture once; ignoring oneself still takes a rule. With
    `ranks_identities`, rank-k counts distinct identities; mAP and mINP always count pictures.
    """
    query, gallery = _unit_pair(query, gallery)
    identities = _label_keys(query_ids, gallery_ids, "ids", len(query), len(gallery))
    # The kernels do not check bounds.
    if any((len(ours), len(theirs)) != (len(query), len(gallery)) for ours, theirs in ignore):
        raise ValueError("An ignore rule needs one key for each query and one for each gallery row.")
    if pool_once and len(query) != len(gallery):
        raise ValueError("pool_once needs the queries to be the gallery.")
    scores = _score(query, gallery, identities, ignore, rerank, keep_top, pool_once, ranks_identities)
    if scores is None:
        raise InputError("No query has a possible match among the gallery pictures that it does not ignore.")
    return scores


def _unit_pair(query: Any, gallery: Any) -> tuple[np.ndarray, np.ndarray]:
    query, gallery = unit_rows(query, "query"), unit_rows(gallery, "gallery")
    if query.shape[1] != gallery.shape[1]:
        raise InputError(
            f"The query vectors are {query.shape[1]} wide and the gallery vectors {gallery.shape[1]}. "
            "Embed both with the same model."
        )
    return query, gallery


def _label_keys(query: Any, gallery: Any, kind: str, query_count: int, gallery_count: int) -> KeyPair:
    return shared_keys(
        as_labels(query, f"query_{kind}", query_count), as_labels(gallery, f"gallery_{kind}", gallery_count)
    )


def _score(
    query: np.ndarray,
    gallery: np.ndarray,
    identities: KeyPair,
    ignore: Sequence[KeyPair],
    rerank: bool,
    keep_top: int,
    pool_once: bool,
    ranks_identities: bool = False,
) -> Scores | None:
    return score_blocks(
        cosines(query, gallery, rerank, pool_once), identities, ignore, keep_top, ranks_identities
    )


def cosines(
    query: np.ndarray, gallery: np.ndarray, rerank: bool, pool_once: bool = False
) -> Callable[[slice], np.ndarray]:
    """A function from a run of the unit query rows to their similarities with the gallery's."""
    reranker = Reranker(query, gallery, pool_once=pool_once) if rerank else None

    def similarities(rows: slice) -> np.ndarray:
        block = query[rows] @ gallery.T
        if reranker:
            reranker.adjust(rows, block)
        return block

    return similarities


def score_blocks(
    similarities: Callable[[slice], np.ndarray],
    identities: KeyPair,
    ignore: Sequence[KeyPair],
    keep_top: int,
    ranks_identities: bool,
) -> Scores | None:
    """`similarities` makes a new float32 block for a run of queries. None if no query has a match."""
    matches, (queries, gallery) = Groups.from_keys(identities), map(len, identities)
    if np.array_equal(matches.starts, matches.stops):
        return None
    ignored = [Groups.from_keys(rule) for rule in ignore]
    top = Shortlists.empty(queries, keep_top)

    def rank(rows: slice) -> np.ndarray:
        block = similarities(rows)
        for groups in ignored:
            strike_out(block, groups.of_queries(rows))
        top.offer(block, rows.start, 0)
        distinct = rank_identities(block, identities[0][rows], identities[1]) if ranks_identities else None
        results = rank_matches(block, matches.of_queries(rows))
        if distinct is not None:
            results[:, 2] = distinct
        return results

    block_size = min(QUERIES_PER_BLOCK, max(1, SIMILARITIES_AT_ONCE // (thread_count() * gallery)))
    precision, penalty, first = np.concatenate(run_all(rank, blocks(queries, block_size))).T.copy()
    return None if np.isnan(precision).all() else summarise(precision, penalty, first, top.positions)


def summarise(precision: np.ndarray, penalty: np.ndarray, first: np.ndarray, top: np.ndarray) -> Scores:
    """The means of each query's results. One whose precision is NaN is skipped."""
    scored = ~np.isnan(precision)
    cmc = 100 * (first[scored, None] <= np.arange(1, CMC_RANKS + 1)).mean(axis=0)
    return Scores(
        mAP=100 * float(precision[scored].mean()),
        rank1=float(cmc[0]),
        rank5=float(cmc[4]),
        mINP=100 * float(penalty[scored].mean()),
        queries=int(scored.sum()),
        skipped_queries=int((~scored).sum()),
        cmc=cmc,
        average_precision=precision,
        inverse_penalty=penalty,
        first_rank=np.where(scored, first, 0).astype(np.int64),
        top=top.astype(np.int64),
    )
