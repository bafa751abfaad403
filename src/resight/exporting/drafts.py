"""Graphs in a scratch folder, until one of them becomes the export."""

from dataclasses import dataclass
from pathlib import Path
from uuid import uuid4

from resight.exporting.checking import CLOSE, Embed, check_embeddings, check_frame_weights
from resight.exporting.graph import Embedder
from resight.exporting.tracing import convert, trace_embedder, trace_weigher
from resight.inference.exported import ExportedEngine, takes_sides
from resight.models.exports import Export
from resight.models.network import Network
from resight.models.precision import full_precision

_BF16_CURE = "It is right in fp32: set RESIGHT_PRECISION=fp32, here and wherever it runs."


@dataclass(frozen=True)
class Drafts:
    scratch: Path
    network: Network
    export: Export

    def trace(self, embedder: Embedder) -> Path:
        """An ONNX file, from which `draft` makes either format."""
        path, architecture = self.new_folder() / "traced.onnx", self.network.architecture
        with full_precision():
            trace_embedder(embedder, architecture.size, takes_sides(architecture), path)
        return path

    def draft(self, traced: Path, batch_size: int) -> ExportedEngine:
        """A folder of its own with the graph, opened as `load_model` would on this machine."""
        folder, export = self.new_folder(), self.export.model_copy(update={"batch_size": batch_size})
        convert(traced, export.graph(folder))
        return ExportedEngine(folder, export, self.network.architecture)

    def check(self, engine: ExportedEngine, reference: Embed, tolerance: float) -> float:
        """In fp32, and loosely in the precision that this machine chooses."""
        with full_precision():
            exact = ExportedEngine(engine.folder, engine.export, engine.architecture)
            distance = check_embeddings(exact, reference, tolerance)
        check_embeddings(engine, exact.embed, CLOSE, _BF16_CURE)
        return distance

    def add_frame_weigher(self, engine: ExportedEngine) -> None:
        if weigher := self.network.temporal:
            traced = self.new_folder() / "traced.onnx"
            trace_weigher(weigher, engine.dimensions, traced)
            convert(traced, engine.export.graph(engine.folder, "frames"))
            check_frame_weights(engine, weigher)

    def new_folder(self) -> Path:
        folder = self.scratch / uuid4().hex
        folder.mkdir()  # not mkdtemp, whose folders only their owner may read
        return folder
