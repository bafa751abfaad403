"""Training pictures, decoded once."""

import tempfile
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from resight.data.images import pictures_of
from resight.inference.decoding import readable_pixels
from resight.messages import progress
from resight.models.stems import colourfulness

_MOST_BYTES_IN_MEMORY = 1 << 30


@dataclass(frozen=True)
class Photos:
    table: pd.DataFrame
    pixels: np.ndarray  # uint8 [N, H, W, 3]
    labels: np.ndarray  # identities in sorted order, from 0; -1 where there is none

    @cached_property
    def modality_names(self) -> tuple[str, ...]:
        """From the most colourful to the greyest, so that no name has to mean infrared."""
        names = self.table.reindex(columns=["modality"])["modality"]
        colour = {}
        for name, rows in names.groupby(names).indices.items():
            sample = torch.from_numpy(self.pixels[rows[:: max(1, len(rows) // 100)]])
            colour[name] = float(colourfulness(sample.permute(0, 3, 1, 2) / 255).mean())
        return tuple(sorted(colour, key=lambda name: (-colour[name], name)))

    @cached_property
    def modalities(self) -> np.ndarray:
        """Each photo's place in `modality_names`, or -1."""
        return pd.Index(self.modality_names).get_indexer(self.table.reindex(columns=["modality"])["modality"])


def decode_photos(table: pd.DataFrame, size: tuple[int, int], scratch: Path) -> Photos:
    """Decode the readable rows of a table. A large set goes to a nameless file in `scratch`."""
    shape, rows = (*size, 3), []
    with tempfile.SpooledTemporaryFile(_MOST_BYTES_IN_MEMORY, dir=str(scratch)) as store:
        with progress("Decoding", len(table)) as report:
            for row, picture in readable_pixels(pictures_of(table), size):
                store.write(picture.tobytes())
                rows.append(row)
                report(row)
        if store.tell() > _MOST_BYTES_IN_MEMORY:
            store.flush()
            pixels: np.ndarray = np.memmap(store, np.uint8, "c", shape=(len(rows), *shape))
        else:
            pixels = np.empty((len(rows), *shape), np.uint8)
            store.seek(0)
            store.readinto(pixels.data)
    table = table.iloc[rows].reset_index(drop=True)
    return Photos(table, pixels, pd.factorize(table["identity"], sort=True)[0])


def sample_rows(identities: np.ndarray, most: int, per_identity: int, seed: int) -> np.ndarray:
    """About `most` rows, in even shares from identities with several photos, `per_identity` or more each."""
    rng = np.random.default_rng(seed)
    groups = [rows for rows in rows_by_label(pd.factorize(identities, sort=True)[0]) if len(rows) > 1]
    share = max(per_identity, most // max(len(groups), 1))
    drawn = [rng.permutation(groups[index])[:share] for index in rng.permutation(len(groups))]
    return np.sort(np.concatenate([np.empty(0, int), *drawn])[:most])


def rows_by_label(labels: np.ndarray) -> list[np.ndarray]:
    """The rows of each label that is not negative."""
    order = np.flatnonzero(labels >= 0)
    order = order[np.argsort(labels[order], kind="stable")]
    return np.split(order, np.flatnonzero(np.diff(labels[order])) + 1)
