"""The files of a published model, in a folder or on the Hugging Face hub."""

import json
import os
import pickle
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")

import numpy as np
from huggingface_hub import hf_hub_download, metadata_load, try_to_load_from_cache
from huggingface_hub.errors import EntryNotFoundError, LocalEntryNotFoundError
from safetensors import SafetensorError, safe_open

from resight.errors import InputError

if TYPE_CHECKING:
    from torch import Tensor


def names_repository(name: str) -> bool:
    """Whether only its config.json can tell what model this is."""
    if name.startswith(("hf-hub:", "timm/")):
        return False
    return Path(name).is_dir() or (name.count("/") == 1 and not Path(name).parent.is_dir())


@dataclass(frozen=True)
class Repository:
    name: str

    def file(self, name: str) -> Path | None:
        """None if there is no such file. The hub is asked only about what its cache does not know."""
        if Path(self.name).is_dir():
            return path if (path := Path(self.name, name)).is_file() else None
        try:
            if (cached := try_to_load_from_cache(self.name, name)) is not None:
                return Path(cached) if isinstance(cached, str) else None
            return Path(hf_hub_download(self.name, name))
        except Exception as error:  # the hub's errors share no base class
            if isinstance(error, EntryNotFoundError) and not isinstance(error, LocalEntryNotFoundError):
                return None
            raise InputError(
                f"No model {self.name!r}: it is not a model folder, and its {name} could not be fetched from "
                f"huggingface.co ({first_line(error)}). Check the name and the network."
            ) from error

    def settings(self, name: str) -> dict[str, Any]:
        """A JSON file's content; empty if there is no such file."""
        file = self.file(name)
        try:
            return dict(json.loads(file.read_bytes())) if file else {}
        except (ValueError, TypeError) as error:
            raise InputError(f"The {name} of {self.name} is damaged: {error}") from error

    def licence(self) -> str:
        readme = self.file("README.md")
        return str(((readme and metadata_load(readme)) or {}).get("license") or "not stated")

    def tensors(self) -> dict[str, "Tensor"]:
        """Mapped from the files, so that only those that are used get read."""
        import torch
        from safetensors.torch import load_file

        try:
            if file := self.file("model.safetensors"):
                return load_file(file)
            if shards := self.settings("model.safetensors.index.json").get("weight_map"):
                files = filter(None, map(self.file, sorted(set(shards.values()))))
                return {name: tensor for file in files for name, tensor in load_file(file).items()}
            if file := self.file("pytorch_model.bin"):
                return torch.load(file, "cpu", weights_only=True)
        except (SafetensorError, pickle.UnpicklingError, RuntimeError, EOFError) as error:
            raise InputError(
                f"The weights of {self.name} are damaged, or hold more than tensors ({first_line(error)})."
            ) from error
        raise InputError(f"{self.name} has neither model.safetensors nor pytorch_model.bin.")

    def arrays(self) -> dict[str, np.ndarray]:
        """The weights as float32. Only the rarer forms, and damaged files, have to wait for PyTorch."""
        if file := self.file("model.safetensors"):
            with suppress(SafetensorError, ValueError):
                return _mapped(file)
        tensors = self.tensors().items()
        return {name: tensor.float().numpy() for name, tensor in tensors if tensor.is_floating_point()}


def _mapped(file: Path) -> dict[str, np.ndarray]:
    """The library checks the file, but its own NumPy loader would copy all of it."""
    with safe_open(file, "numpy"):
        content = np.asarray(np.memmap(file, mode="r"))
    start = 8 + int.from_bytes(content[:8].tobytes(), "little")
    arrays = {}
    for name, entry in json.loads(content[8:start].tobytes()).items():
        if name == "__metadata__" or entry["dtype"] == "I64":
            continue
        if entry["dtype"] != "F32":
            raise ValueError(entry["dtype"])
        arrays[name] = content[start:][slice(*entry["data_offsets"])].view("<f4").reshape(entry["shape"])
    return arrays


def first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0].partition(". ")[0][:200] or type(error).__name__
