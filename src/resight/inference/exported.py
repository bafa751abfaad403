"""Decoded pictures through an exported graph, without PyTorch."""

from functools import cached_property
from itertools import product
from pathlib import Path

import numpy as np

from resight.inference.runtimes import Graph, open_graph
from resight.matching.threads import blocks
from resight.models.card import Architecture
from resight.models.exports import Export
from resight.models.precision import full_precision

_CELLS = 5  # a side of the saliency map; each cell costs one more embedding


def takes_sides(architecture: Architecture) -> bool:
    return bool(architecture.side_keys) or len(architecture.modalities) > 1


def graph_inputs(
    architecture: Architecture, pixels: np.ndarray, sides: np.ndarray | None
) -> dict[str, np.ndarray]:
    inputs = {"pixels": np.ascontiguousarray(pixels)}
    if takes_sides(architecture):
        inputs["sides"] = np.full(len(pixels), -1, np.int64) if sides is None else sides.astype(np.int64)
    return inputs


class ExportedEngine:
    def __init__(self, folder: Path, export: Export, architecture: Architecture) -> None:
        self.folder, self.export, self.architecture = folder, export, architecture
        self.dimensions, self.batch_size = export.dimensions, export.batch_size
        self._graph = open_graph(export.graph(folder))

    def embed(self, pixels: np.ndarray, sides: np.ndarray | None) -> np.ndarray:
        vectors = self._graph(graph_inputs(self.architecture, pixels, sides))
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)  # bf16 leaves them slightly off

    def embed_texts(self, texts: list[str]) -> np.ndarray:
        raise NotImplementedError("The card of an export never has `text`.")

    def frame_weights(self, vectors: np.ndarray) -> np.ndarray:
        return self._frames({"frames": np.ascontiguousarray(vectors[None], np.float32)})[0]

    @cached_property
    def _frames(self) -> Graph:
        with full_precision():
            return open_graph(self.export.graph(self.folder, "frames"))

    def saliency(self, pixels: np.ndarray) -> np.ndarray:
        """How far the vector moves when each cell is painted over. A graph does not show its attention."""
        bands = (np.array_split(np.arange(side), _CELLS) for side in self.architecture.size)
        cells = [np.ix_(*cell) for cell in product(*bands)]
        maps = []
        for picture in pixels:
            covered = np.repeat(picture[None], len(cells) + 1, axis=0)
            for copy, cell in zip(covered[1:], cells, strict=True):
                copy[cell] = picture.mean(axis=(0, 1))
            parts = blocks(len(covered), self.batch_size)
            vectors = np.concatenate([self.embed(covered[part], None) for part in parts])
            maps.append(np.linalg.norm(vectors[1:] - vectors[0], axis=1))
        return np.reshape(maps, (len(pixels), _CELLS, _CELLS))

    def fingerprint(self) -> str:
        return self.export.fingerprint
