"""A loaded model: pictures to embeddings."""

from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image

from resight.data.images import Picture, decode, pictures_of
from resight.data.reading import read_dataset
from resight.data.table import FILE
from resight.errors import InputError
from resight.inference.decoding import readable_pixels
from resight.inference.engine import batch_size_for, embed_pixels, freeze_for_inference, saliency_of
from resight.messages import progress
from resight.models.card import ModelCard
from resight.models.network import Network
from resight.models.sources import find_model


class Model:
    def __init__(self, name: str, network: Network, card: ModelCard) -> None:
        freeze_for_inference(network)
        self.name, self.network, self.card = name, network, card

    def embed(
        self, pictures: Iterable[Any] | pd.DataFrame | str | Path, batch_size: int | None = None
    ) -> np.ndarray:
        """float32 [N, D] unit rows for N paths, PIL images or uint8 arrays, or for the rows of a table.

        An unreadable picture raises InputError, because leaving it out would shift the rows after it.
        """
        sides = None
        if isinstance(pictures, pd.DataFrame):
            undated = pictures.drop(columns="date", errors="ignore")  # an ambiguous date does not matter here
            table = pictures if FILE in pictures else read_dataset(undated).table
            if len(table) != len(pictures):
                raise InputError("The table has rows that name no picture. Drop them first.")
            wanted, sides = pictures_of(table), self.network.side_indices(table)
        elif isinstance(pictures, str | Path | Image.Image) or getattr(pictures, "ndim", 0) == 3:
            wanted = [Picture(pictures)]  # type: ignore[arg-type]
        else:
            wanted = [Picture(source) for source in pictures]
        return self._embed(wanted, sides, batch_size, skip_unreadable=False)[0]

    def embed_readable(self, table: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        """A vector for each row of a table, and which rows could be read. The others are named, and zero."""
        return self._embed(pictures_of(table), self.network.side_indices(table), None, skip_unreadable=True)

    def saliency(self, pictures: Sequence[Picture]) -> np.ndarray:
        """A coarse [N, rows, columns] map of where the model looks."""
        size = self.card.architecture.size
        return saliency_of(self.network, np.stack([decode(picture, size) for picture in pictures]))

    def _embed(
        self, pictures: list[Picture], sides: np.ndarray | None, batch_size: int | None, skip_unreadable: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        if batch_size is not None and batch_size < 1:
            raise InputError(f"batch_size must be at least 1, not {batch_size}.")
        vectors = np.zeros((len(pictures), self.network.dimensions), np.float32)
        readable = np.zeros(len(pictures), bool)
        decoded = readable_pixels(pictures, self.card.architecture.size, skip_unreadable)
        with progress("Embedding", len(pictures)) as report:
            while batch := list(islice(decoded, batch_size or batch_size_for(self.network))):
                rows = np.array([row for row, _ in batch])
                pixels = np.stack([picture for _, picture in batch])
                vectors[rows] = embed_pixels(self.network, pixels, None if sides is None else sides[rows])
                readable[rows] = True
                report(rows[-1] + 1)
        return vectors, readable


def load_model(model: str | Path = "default") -> Model:
    """Load a model folder, a timm or Hugging Face name, or the default backbone."""
    source = find_model(model)
    return Model(str(model), source.load(), source.card)
