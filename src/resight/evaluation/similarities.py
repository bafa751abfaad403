"""Scores for a ranking that is more than the cosine of two vectors."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from resight.errors import InputError
from resight.evaluation.keys import shared_keys
from resight.evaluation.metrics import Scores, mean_of_trials, score_blocks
from resight.evaluation.plans import Plan


def score_similarities(
    plan: Plan,
    table: pd.DataFrame,
    copies: np.ndarray,
    similarities: Callable[[slice], np.ndarray],
    keep_top: int,
) -> Scores:
    """As `score_plan`, given a way to make some rows of [plan.query, plan.gallery], higher for more alike."""
    plan.require_matches(table, copies)

    def score_trial(trial: Plan) -> Scores:
        columns = np.searchsorted(plan.gallery, trial.gallery)
        places = np.searchsorted(plan.query, trial.query)

        def block(rows: slice) -> np.ndarray:
            wanted = places[rows]
            run = similarities(slice(int(wanted[0]), int(wanted[-1]) + 1))
            return np.ascontiguousarray(run[np.ix_(wanted - wanted[0], columns)], np.float32)

        scores = score_blocks(
            block,
            shared_keys(
                *(table["identity"].iloc[rows].to_numpy(object) for rows in (trial.query, trial.gallery))
            ),
            trial.ignore_rules(table, copies),
            keep_top,
            trial.ranks_identities,
        )
        if scores is None:
            raise InputError("No query has a possible match in one of the protocol's trials.")
        return scores

    trials = [score_trial(trial) for trial in plan.each_trial()]
    return mean_of_trials(trials) if plan.trials else trials[0]
