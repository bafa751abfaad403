"""How far the scores could move with another sample of individuals."""

from typing import Any

import numpy as np
import pandas as pd

from resight.evaluation.keys import as_labels
from resight.evaluation.metrics import Scores

RESAMPLES = 2000


def intervals(scores: Scores, *query_ids: Any, seed: int = 0) -> dict[str, tuple[float, float]]:
    """95% bootstrap intervals, in percent, for mAP, rank1, rank5 and mINP.

    Whole identities are resampled, because the queries of one individual succeed or fail together.
    Their queries bring along their results in every trial. `query_ids` is given once for each trial.
    One identity says nothing about others, so its intervals are 0 to 100.
    """
    trials = scores.trials or (scores,)
    first_rank = np.concatenate([trial.first_rank for trial in trials])
    scored = first_rank > 0
    labels = [
        as_labels(ids, "query_ids", len(trial.first_rank))
        for ids, trial in zip(query_ids, trials, strict=True)
    ]
    identities = pd.factorize(np.concatenate(labels)[scored])[0]
    per_query = {
        "mAP": np.concatenate([trial.average_precision for trial in trials]),
        "rank1": first_rank == 1,
        "rank5": first_rank <= 5,
        "mINP": np.concatenate([trial.inverse_penalty for trial in trials]),
    }
    sizes = np.bincount(identities)
    if len(sizes) < 2:
        return dict.fromkeys(per_query, (0.0, 100.0))
    totals = np.column_stack([np.bincount(identities, values[scored]) for values in per_query.values()])
    random = np.random.default_rng(seed % 2**32)
    means = np.empty((RESAMPLES, len(per_query)))
    for mean in means:
        times_drawn = np.bincount(random.integers(len(sizes), size=len(sizes)), minlength=len(sizes))
        mean[:] = times_drawn @ totals / (times_drawn @ sizes)
    bounds = np.percentile(100 * means, [2.5, 97.5], axis=0).T
    return {name: (float(low), float(high)) for name, (low, high) in zip(per_query, bounds, strict=True)}
