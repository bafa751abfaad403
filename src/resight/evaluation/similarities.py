"""Scores for a ranking that is more than the cosine of two vectors."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from resight.evaluation.keys import Groups, as_labels, shared_keys
from resight.evaluation.metrics import CMC_RANKS, Scores, mean_of_trials
from resight.evaluation.plans import Plan
from resight.evaluation.ranks import rank_identities, rank_matches, strike_out
from resight.matching.shortlists import Shortlists
from resight.matching.threads import blocks

_QUERIES_PER_BLOCK = 128


def score_similarities(
    plan: Plan,
    table: pd.DataFrame,
    copies: np.ndarray,
    similarities: Callable[[slice], np.ndarray],
    keep_top: int,
) -> Scores:
    """As `score_plan`, given a way to make some rows of [plan.query, plan.gallery], higher for more alike."""
    plan.require_matches(table, copies)
    trials = []
    for trial in plan.each_trial():
        sides = (trial.query, trial.gallery)
        identities = shared_keys(
            *(as_labels(table["identity"].iloc[rows], "identity", len(rows)) for rows in sides)
        )
        matches, columns = Groups.from_keys(identities), np.searchsorted(plan.gallery, trial.gallery)
        ignored = [Groups.from_keys(rule) for rule in trial.ignore_rules(table, copies)]
        top, results = Shortlists.empty(len(trial.query), keep_top), np.empty((len(trial.query), 3))
        for rows in blocks(len(trial.query), _QUERIES_PER_BLOCK):
            block = np.ascontiguousarray(similarities(rows)[:, columns], np.float32)
            for groups in ignored:
                strike_out(block, groups.of_queries(rows))
            top.offer(block, rows.start, 0)
            results[rows] = rank_matches(block.copy(), matches.of_queries(rows))
            if trial.ranks_identities:
                results[rows, 2] = rank_identities(block, identities[0][rows], identities[1])
        trials.append(_summary(results, top.positions))
    return mean_of_trials(trials) if plan.trials else trials[0]


def _summary(results: np.ndarray, top: np.ndarray) -> Scores:
    precision, penalty, first = results.T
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
