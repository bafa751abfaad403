"""How well groups agree with identities, counted over pairs of pictures."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Agreement:
    pictures: int
    identities: int
    adjusted_rand_index: float  # 1 for the same partition, about 0 for a random one
    precision: float  # the share of pairs in one group that have one identity
    recall: float  # the share of pairs with one identity that are in one group


def agreement(groups: np.ndarray, identities: np.ndarray) -> Agreement | None:
    """Both are numbers from 0. Identity -1 is left out, and group -1 stands alone. None without a pair."""
    groups = np.where(groups >= 0, groups, -1 - np.arange(len(groups)))[identities >= 0]
    identities = identities[identities >= 0]
    if len(identities) < 2:
        return None
    grouped, true, both = (_pairs(keys) for keys in ([groups], [identities], [groups, identities]))
    chance = grouped * true / (len(groups) * (len(groups) - 1) / 2)
    most = (grouped + true) / 2
    return Agreement(
        len(identities),
        len(np.unique(identities)),
        (both - chance) / (most - chance) if most > chance else 1.0,
        both / grouped if grouped else 1.0,
        both / true if true else 1.0,
    )


def _pairs(keys: list[np.ndarray]) -> int:
    counts = np.unique(np.stack(keys), axis=1, return_counts=True)[1]
    return int((counts * (counts - 1) // 2).sum())
