"""What an exported folder's `export.json` says. The folder also has its source's `model.json`."""

import hashlib
from pathlib import Path
from typing import Literal

from pydantic import PositiveInt

from resight.errors import InputError
from resight.models.card import Strict, read_versioned

FORMAT_VERSION = 1
RECORD = "export.json"
SUFFIXES = {"onnx": ".onnx", "openvino": ".xml"}
_GRAPH_FILES = [name + end for name in ("model", "frames") for end in (".onnx", ".onnx.data", ".xml", ".bin")]


class Measured(Strict):
    pictures_per_second: float  # without decoding
    validation_mAP: float | None
    neighbour_agreement: float


class Speedup(Strict):
    """What `--fast` changed, and what it measured."""

    data: str  # the fingerprint of the table
    shortcuts: tuple[str, ...]
    before: Measured  # in fp32 PyTorch
    after: Measured


class Export(Strict):
    format_version: int = FORMAT_VERSION
    format: Literal["onnx", "openvino"]
    dimensions: PositiveInt
    batch_size: PositiveInt
    fingerprint: str  # the source's, unless the vectors differ
    source_fingerprint: str
    digest: str = ""  # of the graphs' files
    fast: Speedup | None = None

    def graph(self, folder: Path, name: str = "model") -> Path:
        return folder / f"{name}{SUFFIXES[self.format]}"


def is_export(model: str | Path) -> bool:
    return model != "default" and (Path(model) / RECORD).is_file()


def digest_of(folder: Path) -> str:
    digest = hashlib.sha256()
    for path in (folder / name for name in _GRAPH_FILES):
        if path.is_file():
            with path.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:16]


def read_export(folder: Path) -> Export:
    """Another model's graph would load as well, and put its vectors into this one's catalogues."""
    export = read_versioned(folder / RECORD, Export, FORMAT_VERSION, "the record of a Resight export")
    if digest_of(folder) != export.digest:
        raise InputError(
            f"The graph in {folder} is missing, damaged, or not the one that {RECORD} describes. "
            "Copy the whole folder again, or export again."
        )
    return export
