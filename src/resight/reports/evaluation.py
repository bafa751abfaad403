"""An evaluation as one HTML file that needs nothing else to open."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from resight.data.images import Picture
from resight.evaluation.metrics import Scores
from resight.reports.examples import best_and_worst, illustrate
from resight.reports.pages import write_page
from resight.reports.pairs import Pairs, identity_codes
from resight.reports.plots import cmc_curve, similarity_histograms


@dataclass(frozen=True)
class EvaluationReport:
    """What the page shows. Table rows, vectors and per-query scores line up by position, not by index.

    If the scores are means over trials, the gallery is that of the first.
    """

    dataset: str
    model: str
    protocol: str
    protocol_description: str
    reranked: bool
    notes: Sequence[str]  # caveats, shown above the scores
    scores: Scores
    intervals: Mapping[str, tuple[float, float]]  # 95%, for mAP, rank1, rank5 and mINP
    queries: pd.DataFrame
    gallery: pd.DataFrame
    query_vectors: np.ndarray  # unit rows
    gallery_vectors: np.ndarray
    ignore: Sequence[tuple[np.ndarray, np.ndarray]]  # a query ignores rows with its key, unless negative
    saliency: Callable[[Sequence[Picture]], np.ndarray]  # [n, h, w], each over its whole picture
    baseline: Scores | None = None  # the model before training
    ranks_identities: bool = False  # `scores` counts distinct identities in rank-k and in the first ranks
    scored: str = "pictures"  # or tracklets, frames, captions or detections
    detection_recall: float | None = None  # percent


def write_report(path: Path, report: EvaluationReport) -> None:
    scores, baseline = report.scores, report.baseline
    if not scores.top.size:
        raise ValueError("The report shows each query's best matches: score with keep_top=10.")
    query_ids, gallery_ids = identity_codes(report.queries, report.gallery)
    pairs = Pairs(report.query_vectors, report.gallery_vectors, query_ids, gallery_ids, report.ignore)
    same, different = pairs.sample()
    best, worst = best_and_worst(scores, query_ids)
    saliency = None if report.scored == "captions" else report.saliency
    examples = illustrate(best + worst, report.queries, report.gallery, scores, pairs, saliency)
    write_page(
        path,
        "evaluation.html",
        report=report,
        individuals=len(np.unique(query_ids[scores.first_rank > 0])),
        cmc_curve=cmc_curve(scores.cmc, None if baseline is None else baseline.cmc),
        histograms=similarity_histograms(same, different),
        same_pairs=len(same),
        different_pairs=len(different),
        best=examples[: len(best)],
        worst=examples[len(best) :],
    )
