"""The best and the worst queries, each with the matches that it found."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from resight.data.images import Picture, pictures_of, thumbnail
from resight.data.keys import frames_of
from resight.evaluation.metrics import Scores
from resight.reports.pairs import Pairs
from resight.reports.pictures import data_uri, spotlight

_QUERIES_SHOWN = 5  # of the best, and again of the worst
_MATCHES_SHOWN = 6
_LONGEST_SIDE = 240


@dataclass(frozen=True)
class Match:
    name: str
    path: str
    picture: str
    similarity: float
    right: bool
    rank: int | None  # None: a true match from further down, shown for comparison


@dataclass(frozen=True)
class Example:
    name: str
    path: str
    picture: str
    looked_at: str | None  # None where a caption asked
    caption: str | None
    tall: bool
    average_precision: float  # percent
    first_rank: int
    true_matches: int
    matches: list[Match]


def best_and_worst(scores: Scores, query_ids: np.ndarray) -> tuple[list[int], list[int]]:
    """Positions of the queries to show, the most extreme first. No query is in both lists."""
    scored = np.flatnonzero(scores.first_rank > 0)
    worst_first = scored[np.lexsort((-scores.first_rank[scored], scores.average_precision[scored]))]
    worse_half, better_half = np.split(worst_first, [len(scored) // 2])
    return _spread(better_half[::-1], query_ids), _spread(worse_half, query_ids)


def _spread(queries: np.ndarray, query_ids: np.ndarray) -> list[int]:
    """The first few queries, with no individual twice until each has had a turn."""
    turns = pd.Series(queries).groupby(query_ids[queries]).cumcount().to_numpy()
    return queries[np.sort(np.argsort(turns, kind="stable")[:_QUERIES_SHOWN])].tolist()


def illustrate(
    positions: list[int],
    queries: pd.DataFrame,
    gallery: pd.DataFrame,
    scores: Scores,
    pairs: Pairs,
    saliency: Callable[[Sequence[Picture]], np.ndarray] | None,
) -> list[Example]:
    """Without `saliency`, the queries are their rows' captions."""
    if not positions:
        return []
    shown = queries.iloc[positions]
    pictures = pictures_of(shown)
    examples = []
    maps = saliency(pictures) if saliency else [None] * len(pictures)
    for query, picture, looked_at in zip(positions, pictures, maps, strict=True):
        image = thumbnail(picture, _LONGEST_SIDE)
        examples.append(
            Example(
                name=_name(queries["identity"].iloc[query]),
                path=_place(queries, query),
                picture=data_uri(image),
                looked_at=None if looked_at is None else data_uri(spotlight(image, looked_at)),
                caption=None if saliency else str(queries["caption"].iloc[query]),
                tall=image.height > 1.3 * image.width,
                average_precision=100 * float(scores.average_precision[query]),
                first_rank=int(scores.first_rank[query]),
                true_matches=len(pairs.true_matches(query)),
                matches=_matches(query, gallery, scores, pairs),
            )
        )
    return examples


def _matches(query: int, gallery: pd.DataFrame, scores: Scores, pairs: Pairs) -> list[Match]:
    rows = [int(row) for row in scores.top[query, :_MATCHES_SHOWN] if row >= 0]
    ranks: list[int | None] = list(range(1, len(rows) + 1))
    if pairs.query_ids[query] not in pairs.gallery_ids[rows] and len(missed := pairs.true_matches(query)):
        # Seeing what was missed tells a hard photo from a wrong label.
        rows[-1], ranks[-1] = int(missed[0]), None
    similarities = pairs.similarities(np.full(len(rows), query), np.array(rows, np.int64))
    pictures = pictures_of(gallery.iloc[rows])
    return [
        Match(
            name=_name(gallery["identity"].iloc[row]),
            path=_place(gallery, row),
            picture=data_uri(thumbnail(picture, _LONGEST_SIDE)),
            similarity=float(similarity),
            right=bool(pairs.gallery_ids[row] == pairs.query_ids[query]),
            rank=rank,
        )
        for row, rank, similarity, picture in zip(rows, ranks, similarities, pictures, strict=True)
    ]


def _place(table: pd.DataFrame, row: int) -> str:
    path, (frame,) = table["path"].iloc[row], frames_of(table.iloc[[row]])
    return str(path) if frame is None else f"{path}, frame {frame}"


def _name(identity: object) -> str:
    return "(no name)" if pd.isna(identity) else str(identity)
