"""Single-shot galleries, drawn anew for each of several trials."""

import random
from dataclasses import replace

import numpy as np
import pandas as pd

from resight.evaluation.plans import Plan

TRIALS = 10


def single_shot(whole: Plan, table: pd.DataFrame, *columns: str) -> Plan:
    """For each trial, one picture of the gallery for each combination of values in `columns`.

    For SYSU-MM01 and LLCM these are the draws of the field's shared evaluation code, so the generator, its
    seeds and the order of identities, cameras and files are all part of the protocol.
    """
    candidates = table.iloc[whole.gallery].assign(row=whole.gallery).sort_values("path", kind="stable")
    folders = [group.tolist() for _, group in candidates.groupby(list(columns), sort=True)["row"]]
    generators = map(random.Random, range(TRIALS))
    trials = tuple(np.array(sorted(map(generator.choice, folders)), np.int64) for generator in generators)
    text = (
        f"{whole.description}, in {TRIALS} trials that each draw one picture for each {' and '.join(columns)}"
    )
    return replace(whole, description=text, gallery=np.unique(np.concatenate(trials)), trials=trials)
