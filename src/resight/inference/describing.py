"""What a catalogue keeps of each picture: its vector and its markings."""

import hashlib
from collections.abc import Iterator
from itertools import islice

import numpy as np
import pandas as pd

from resight.data.images import pictures_of
from resight.inference.decoding import readable_pixels
from resight.inference.engine import batch_size_for, embed_pixels
from resight.inference.model import Model


class Describer:
    def __init__(self, model: Model, markings: bool = True) -> None:
        self.model = model
        self.fingerprints = {"identity": _fingerprint(model)}
        if markings:
            self.fingerprints["markings"] = "none-0"

    def describe(self, table: pd.DataFrame) -> Iterator[tuple[int, dict[str, bytes]]]:
        """Row position and one blob a purpose, in order. Unreadable pictures are named and left out."""
        network = self.model.network
        sides = network.side_indices(table)
        decoded = readable_pixels(pictures_of(table), network.architecture.size)
        while batch := list(islice(decoded, batch_size_for(network))):
            rows = [row for row, _ in batch]
            vectors = embed_pixels(network, np.stack([pixels for _, pixels in batch]), sides[rows])
            for row, vector in zip(rows, vectors, strict=True):
                blobs = {"identity": vector.astype("<f4").tobytes(), "markings": b""}
                yield row, {purpose: blobs[purpose] for purpose in self.fingerprints}


def _fingerprint(model: Model) -> str:
    """Weights are hashed as bf16, so that a machine which computes in fp32 arrives at the same name."""
    digest = hashlib.sha256(model.network.architecture.model_dump_json(exclude_defaults=True).encode())
    for name, tensor in sorted(model.network.state_dict().items()):
        if "pos_embed" not in name:  # resampled on loading, with rounding that differs between processors
            digest.update(tensor.bfloat16().float().cpu().numpy().tobytes())
    return digest.hexdigest()[:16]
