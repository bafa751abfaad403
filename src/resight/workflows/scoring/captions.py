"""Descriptions that search pictures."""

import numpy as np
import pandas as pd

from resight.evaluation.captions import first_of_pictures
from resight.evaluation.plans import Plan
from resight.evaluation.protocols import score_plan
from resight.inference.model import Model
from resight.workflows.scoring.ranking import Ranking, left_out


def rank_captions(
    model: Model, table: pd.DataFrame, split: Plan, copies: np.ndarray, *, rerank: bool, keep_top: int
) -> Ranking:
    gallery, readable = model.embed_readable(table.iloc[split.gallery])
    # A picture that is left out takes all its captions along.
    pictures = first_of_pictures(table)
    split = split.without(np.flatnonzero(np.isin(pictures, pictures[split.gallery[~readable]])))
    numbers, texts = pd.factorize(table["caption"].iloc[split.query])
    queries, gallery = model.embed_texts(texts)[numbers], gallery[readable]
    scores = score_plan(split, table, copies, queries, gallery, rerank, keep_top)
    return Ranking("captions", scores, table, split, copies, queries, gallery, left_out(readable))
