"""An epoch's batches of P identities × K photos. Every batch is full."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from resight.data.keys import codes, track_codes
from resight.training.photos import Photos, rows_by_label
from resight.training.recipe import CLIP_FRAMES, Recipe

Draw = Callable[[np.ndarray, int, np.random.Generator], np.ndarray]


def epoch_batches(labels: np.ndarray, photos: Photos, recipe: Recipe, epoch: int) -> np.ndarray:
    """Row numbers, [batches, P × K]. P shrinks to the number of identities.

    With mirror twins, row N + i is the mirror image of row i, under an identity of its own.
    """
    rng = np.random.default_rng([recipe.seed, epoch])
    p, k = int(recipe.identities_per_batch), recipe.photos_per_identity
    cameras, modalities = (np.tile(keys, 2) for keys in (codes(photos.table, "camera"), photos.modalities))
    draw = _draw
    if recipe.sampler == "spread":
        draw = partial(_draw_spread, cameras, modalities)
    elif recipe.sampler == "tracks":
        draw = partial(_draw_clips, np.tile(track_codes(photos.table), 2))
    elif recipe.sampler in ("cameras", "modalities"):
        draw = partial(_draw_across, cameras)
    if recipe.sampler == "modalities":
        return _side_by_side(labels, photos.modalities, recipe, rng, draw)
    groups = rows_by_label(labels)
    if recipe.mirror_twins:
        groups += [rows + len(labels) for rows in groups]
    if recipe.sampler == "chunks":
        return np.stack(_by_chunks(groups, min(p, len(groups)), k, rng))
    return np.stack(_balanced(groups, min(p, len(groups)), k, rng, draw))


def _draw(rows: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """`count` rows, repeating none until all are used."""
    return np.resize(rng.permutation(rows), count)


def _draw_across(cameras: np.ndarray, rows: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """One row, and the rest from other cameras than its own if there are any."""
    anchor = rng.choice(rows)
    pools = (rows[cameras[rows] != cameras[anchor]], rows[rows != anchor], rows)
    pool = next(pool for pool in pools if len(pool))
    return np.append(anchor, rng.choice(pool, count - 1, replace=len(pool) < count))


def _draw_clips(tracks: np.ndarray, rows: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Runs of frames, each from another track while there are any. Rows with no track are one more."""
    clips = _draw(np.unique(tracks[rows]), count // CLIP_FRAMES, rng)
    return np.concatenate([_draw(rows[tracks[rows] == track], CLIP_FRAMES, rng) for track in clips])


def _draw_spread(
    cameras: np.ndarray, modalities: np.ndarray, rows: np.ndarray, count: int, rng: np.random.Generator
) -> np.ndarray:
    """Modalities take turns, and within each the cameras do."""
    rows = rng.permutation(rows)
    for keys in (cameras, modalities):
        order = np.argsort(keys[rows], kind="stable")
        ordered = keys[rows][order]
        turns = np.empty(len(rows), int)
        turns[order] = np.arange(len(rows)) - np.searchsorted(ordered, ordered)
        rows = rows[np.argsort(turns, kind="stable")]
    return np.resize(rows, count)


def _side_by_side(
    labels: np.ndarray, modalities: np.ndarray, recipe: Recipe, rng: np.random.Generator, draw: Draw
) -> np.ndarray:
    """Each modality fills its own part of every batch, from its own identities."""
    streams = []
    for modality in np.unique(modalities[labels >= 0]):
        groups = rows_by_label(np.where(modalities == modality, labels, -1))
        p = round(int(recipe.identities_per_batch) * (recipe.infrared_factor if modality > 0 else 1))
        streams.append(
            _balanced(groups, int(np.clip(p, 1, len(groups))), recipe.photos_per_identity, rng, draw)
        )
    return np.stack([np.concatenate(parts) for parts in zip(*streams, strict=False)])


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


def _balanced(
    groups: list[np.ndarray], p: int, k: int, rng: np.random.Generator, draw: Draw
) -> list[np.ndarray]:
    """Identities take turns, so that one long burst of photos weighs no more than a short one."""
    count = max(1, sum(map(len, groups)) // (p * k))
    batches: list[np.ndarray] = []
    while len(batches) < count:
        turns = rng.permutation(len(groups))[: len(groups) // p * p].reshape(-1, p)
        batches += [np.concatenate([draw(groups[i], k, rng) for i in turn]) for turn in turns]
    return batches
