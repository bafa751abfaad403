"""A loaded model: pictures to embeddings."""

from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np
import pandas as pd
from PIL import Image

from resight.data.images import Picture, decode, pictures_of
from resight.data.reading import read_dataset
from resight.data.table import FILE
from resight.errors import InputError
from resight.inference.decoding import readable_pixels
from resight.inference.exported import ExportedEngine
from resight.matching.threads import blocks
from resight.matching.vectors import rescaled, sums_by
from resight.messages import progress
from resight.models.card import ModelCard, read_card
from resight.models.exports import is_export, read_export
from resight.models.sides import side_indices

if TYPE_CHECKING:
    from resight.models.network import Network

_FRAMES_AT_ONCE = 64  # attention over a long tracklet would grow with its square
_TEXTS_AT_ONCE = 64


class Engine(Protocol):
    """What runs a model: PyTorch, or the runtime of an export."""

    dimensions: int
    batch_size: int

    def embed(self, pixels: np.ndarray, sides: np.ndarray | None) -> np.ndarray:
        """float32 unit rows for uint8 [N, H, W, 3] pictures."""

    def embed_texts(self, texts: list[str]) -> np.ndarray:
        """float32 unit rows, if the architecture has `text`."""

    def frame_weights(self, vectors: np.ndarray) -> np.ndarray:
        """Weights that sum to one for the frames of one tracklet, if the architecture has `temporal`."""

    def saliency(self, pixels: np.ndarray) -> np.ndarray:
        """A coarse [N, rows, columns] map of where the model looks."""

    def fingerprint(self) -> str:
        """Names the vectors. Catalogues store it, so the rule for an existing model must never change."""


class Model:
    def __init__(self, name: str, engine: Engine, card: ModelCard) -> None:
        self.name, self.engine, self.card = name, engine, card

    @property
    def network(self) -> "Network":
        """Only where PyTorch is the engine."""
        return self.engine.network  # type: ignore[attr-defined]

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
            wanted, sides = pictures_of(table), side_indices(self.card.architecture, table)
        elif isinstance(pictures, str | Path | Image.Image) or getattr(pictures, "ndim", 0) == 3:
            wanted = [Picture(pictures)]  # type: ignore[arg-type]
        else:
            wanted = [Picture(source) for source in pictures]
        return self._embed(wanted, sides, batch_size, skip_unreadable=False)[0]

    def embed_readable(self, table: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        """A vector for each row of a table, and which rows could be read. The others are named, and zero."""
        sides = side_indices(self.card.architecture, table)
        return self._embed(pictures_of(table), sides, None, skip_unreadable=True)

    def embed_texts(self, texts: Iterable[str]) -> np.ndarray:
        """float32 [N, D] unit rows for N descriptions, to compare with this model's pictures."""
        if not self.card.architecture.text:
            raise InputError(
                f"{self.name} does not read text. That takes a model of the CLIP family, and not its export."
            )
        texts = [texts] if isinstance(texts, str) else list(texts)
        vectors = np.empty((len(texts), self.engine.dimensions), np.float32)
        with progress("Embedding text", len(texts)) as report:
            for part in blocks(len(texts), _TEXTS_AT_ONCE):
                vectors[part] = self.engine.embed_texts(texts[part])
                report(part.stop)
        return vectors

    def pool(self, vectors: np.ndarray, tracklets: np.ndarray) -> np.ndarray:
        """A unit row for each tracklet, given the frames' vectors and their tracklets' numbers, from 0."""
        return rescaled(sums_by(tracklets, vectors, self.frame_weights(vectors, tracklets)))

    def frame_weights(self, vectors: np.ndarray, tracklets: np.ndarray) -> np.ndarray:
        """How much each frame counts in its tracklet, around 1. Without a temporal part, all are 1."""
        weights = np.ones(len(vectors), np.float32)
        if self.card.architecture.temporal:
            for rows in pd.Series(tracklets).groupby(np.asarray(tracklets)).indices.values():
                parts = -(-len(rows) // _FRAMES_AT_ONCE)
                for part in (rows[first::parts] for first in range(parts)):
                    weights[part] = len(part) * self.engine.frame_weights(vectors[part])
        return weights

    def saliency(self, pictures: Sequence[Picture]) -> np.ndarray:
        """A coarse [N, rows, columns] map of where the model looks."""
        size = self.card.architecture.size
        return self.engine.saliency(np.stack([decode(picture, size) for picture in pictures]))

    def _embed(
        self, pictures: list[Picture], sides: np.ndarray | None, batch_size: int | None, skip_unreadable: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        if batch_size is not None and batch_size < 1:
            raise InputError(f"batch_size must be at least 1, not {batch_size}.")
        vectors = np.zeros((len(pictures), self.engine.dimensions), np.float32)
        readable = np.zeros(len(pictures), bool)
        decoded = readable_pixels(pictures, self.card.architecture.size, skip_unreadable)
        with progress("Embedding", len(pictures)) as report:
            while batch := list(islice(decoded, batch_size or self.engine.batch_size)):
                rows = np.array([row for row, _ in batch])
                pixels = np.stack([picture for _, picture in batch])
                vectors[rows] = self.engine.embed(pixels, None if sides is None else sides[rows])
                readable[rows] = True
                report(rows[-1] + 1)
        return vectors, readable


def load_model(model: str | Path = "default") -> Model:
    """Load a model folder, an exported folder, a timm or Hugging Face name, or the default backbone."""
    if is_export(model):
        export, card = read_export(Path(model)), read_card(Path(model))
        return Model(str(model), ExportedEngine(Path(model), export, card.architecture), card)

    from resight.inference.engine import TorchEngine
    from resight.models.sources import find_model

    source = find_model(model)
    return Model(str(model), TorchEngine(source.load()), source.card)
