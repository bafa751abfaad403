"""An epoch's batches of P identities × K photos. Every batch is full."""

import math

import numpy as np

from resight.training.photos import rows_by_label
from resight.training.recipe import Recipe


def epoch_batches(labels: np.ndarray, recipe: Recipe, epoch: int) -> np.ndarray:
    """Row numbers, [batches, P × K]. P shrinks to the number of identities.

    With mirror twins, row N + i is the mirror image of row i, under an identity of its own.
    """
    assert recipe.identities_per_batch != "auto"
    groups = rows_by_label(labels)
    if recipe.mirror_twins:
        groups += [rows + len(labels) for rows in groups]
    sampler = _by_chunks if recipe.sampler == "chunks" else _balanced
    rng = np.random.default_rng([recipe.seed, epoch])
    return np.stack(
        sampler(groups, min(recipe.identities_per_batch, len(groups)), recipe.photos_per_identity, rng)
    )


def _draw(rows: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """`count` rows, repeating none until all are used."""
    return np.resize(rng.permutation(rows), count)


def _by_chunks(groups: list[np.ndarray], p: int, k: int, rng: np.random.Generator) -> list[np.ndarray]:
    """The published sampler, topped up when identities run out, so that an epoch has its full length."""
    chunks = [list(_draw(rows, max(k, len(rows) // k * k), rng).reshape(-1, k)) for rows in groups]
    left = np.array([len(own) for own in chunks])
    batches = []
    for _ in range(math.ceil(left.sum() / p)):
        chosen = rng.permutation(np.flatnonzero(left))[:p]
        spare = rng.permutation(np.flatnonzero(left == 0))[: p - len(chosen)]
        batches.append(
            np.concatenate([chunks[i].pop() for i in chosen] + [_draw(groups[i], k, rng) for i in spare])
        )
        left[chosen] -= 1
    return batches


def _balanced(groups: list[np.ndarray], p: int, k: int, rng: np.random.Generator) -> list[np.ndarray]:
    """Identities take turns, so that one long burst of photos weighs no more than a short one."""
    count = max(1, sum(map(len, groups)) // (p * k))
    batches: list[np.ndarray] = []
    while len(batches) < count:
        turns = rng.permutation(len(groups))[: len(groups) // p * p].reshape(-1, p)
        batches += [np.concatenate([_draw(groups[i], k, rng) for i in turn]) for turn in turns]
    return batches
