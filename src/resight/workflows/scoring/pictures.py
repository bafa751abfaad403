"""Pictures that search pictures, one by one or as tracklets."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from resight.data.keys import track_codes
from resight.evaluation.plans import Plan
from resight.evaluation.protocols import score_plan
from resight.evaluation.similarities import score_similarities
from resight.evaluation.tracklets import Tracklets, best_frames, has_tracks
from resight.inference.model import Model
from resight.messages import say
from resight.workflows.identification.described import Described
from resight.workflows.scoring.ranking import Ranking, left_out

_FRAME_PAIRS_UNASKED = 10**9  # a small cost beside the embedding; MARS has 60 times as many


def rank_pictures(
    model: Model,
    table: pd.DataFrame,
    split: Plan,
    copies: np.ndarray,
    *,
    frames: bool,
    rerank: bool,
    local: bool,
    keep_top: int,
) -> Ranking:
    asked = split.tested
    described = Described.of(table.iloc[asked], model) if local else None
    vectors, readable = (
        (described.vectors, described.readable) if described else model.embed_readable(table.iloc[asked])
    )
    split = split.without(asked[~readable])
    split.require_matches(table, copies)
    vectors, single_frames, tracklets = vectors[readable], None, None
    scored, scoring = "frames" if has_tracks(table, split) else "pictures", split
    if scored == "frames" and not frames:
        if not (rerank or local) and len(split.query) * len(split.gallery) <= _FRAME_PAIRS_UNASKED:
            single_frames = score_plan(split, table, copies, *_parts(split, vectors))
        tracklets = Tracklets.of(split, table, copies)
        _mention_cuts(table.iloc[split.tested], tracklets)
        vectors = model.pool(vectors, tracklets.numbers)
        scored, scoring, copies = "tracklets", tracklets.plan, tracklets.copies
    queries, gallery = _parts(scoring, vectors)
    if described:
        similarities = _by_markings(described, table, asked, split, tracklets)
        scores = score_similarities(scoring, table, copies, similarities, keep_top)
    else:
        scores = score_plan(scoring, table, copies, queries, gallery, rerank, keep_top)
    return Ranking(
        scored, scores, table, scoring, copies, queries, gallery, left_out(readable), single_frames
    )


def _parts(split: Plan, tested: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of values that follow `split.tested`, those of the queries and those of the gallery."""
    rows = split.tested
    return tested[np.searchsorted(rows, split.query)], tested[np.searchsorted(rows, split.gallery)]


def _by_markings(
    described: Described, table: pd.DataFrame, asked: np.ndarray, split: Plan, tracklets: Tracklets | None
) -> Callable[[slice], np.ndarray]:
    queries, gallery = (np.searchsorted(asked, part) for part in (split.query, split.gallery))
    if tracklets is None:
        return described.similarities(table.iloc[asked], queries, gallery)
    ours, theirs = _parts(split, tracklets.numbers)
    queries, gallery = queries[np.argsort(ours)], gallery[np.argsort(theirs)]
    return best_frames(
        described.similarities(table.iloc[asked], queries, gallery), np.sort(ours), np.sort(theirs)
    )


def _mention_cuts(frames: pd.DataFrame, tracklets: Tracklets) -> None:
    tracks = track_codes(frames)
    pieces = pd.Series(tracklets.numbers).groupby(tracks).nunique().drop(-1, errors="ignore")
    if len(cut := pieces.index[pieces > 1]):
        say(
            f"{len(cut):,} of {len(pieces):,} tracks, such as {frames['track'][tracks == cut[0]].iloc[0]}, "
            "span several identities, splits, encounters, modalities or outfits. Each part is a tracklet."
        )
