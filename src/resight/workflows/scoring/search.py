"""True boxes that search whole frames through a detector."""

import numpy as np
import pandas as pd

from resight.data.copies import copy_groups
from resight.data.keys import picture_codes
from resight.data.table import FILE, is_empty
from resight.errors import InputError
from resight.evaluation.metrics import cosines
from resight.evaluation.plans import Plan
from resight.evaluation.search import Search
from resight.inference.model import Model
from resight.workflows.detection.finding import find_boxes
from resight.workflows.detection.settings import Detection
from resight.workflows.scoring.ranking import Ranking, left_out


def rank_detections(
    model: Model, table: pd.DataFrame, split: Plan, detection: Detection, *, rerank: bool, keep_top: int
) -> Ranking:
    _check(table, split)
    photos = copy_groups(table.drop(columns="bbox"))
    split.require_matches(table, photos)

    pictures = picture_codes(table)
    frames = split.gallery[np.unique(pictures[split.gallery], return_index=True)[1]]
    found = find_boxes(table.iloc[frames].filter(["path", FILE, "frame"]).assign(row=frames), detection)
    opened = np.isin(frames, found["row"])
    lost = np.isin(pictures, pictures[frames[~opened]])
    found = found[~is_empty(found)]

    queries, readable = model.embed_readable(table.iloc[split.query])
    lost[split.query[~readable]] = True
    queries, split = queries[~lost[split.query]], split.without(np.flatnonzero(lost))
    split.require_matches(table, photos)
    search = Search.of(
        split, table, photos, found["row"].to_numpy(np.int64), np.array(found["bbox"].tolist())
    )
    if not len(search.plan.gallery):
        raise InputError(
            f"The detector found nothing to search in the gallery's {opened.sum():,} frames. "
            "Try another --detector, or a lower --threshold; persons and vehicles need --label."
        )
    gallery = model.embed(search.table.iloc[search.plan.gallery])
    scores = search.score(cosines(queries, gallery, rerank), keep_top)
    warnings = [*left_out(readable, "queries"), *left_out(opened, "gallery frames")]
    return Ranking(
        "detections",
        scores,
        search.hits,
        search.plan,
        search.photos,
        queries,
        gallery,
        warnings,
        detection_recall=search.recall,
    )


def _check(table: pd.DataFrame, split: Plan) -> None:
    if split.asks_in_words or split.trials:
        raise InputError(f"--detect cannot be combined with the {split.protocol} protocol. Choose another.")
    boxed = table["bbox"].iloc[split.gallery].notna().sum() if "bbox" in table else 0
    if boxed < len(split.gallery):
        raise InputError(
            f"--detect is scored against true boxes, and {len(split.gallery) - boxed:,} of the gallery's "
            f"{len(split.gallery):,} rows have none. Fill in the bbox column, or leave --detect out."
        )
