"""Reading an outside checkpoint's tensors without running any code from it."""

import argparse
import re
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import load_file
from torch import Tensor

from resight.errors import InputError

# Trainers save their arguments, and scores and learning rates that are NumPy scalars, beside the weights.
_NUMPY_SCALAR = np.float64(0).__reduce__()[0]
_PLAIN_DATA: list[Any] = [
    argparse.Namespace,
    (_NUMPY_SCALAR, "numpy.core.multiarray.scalar"),  # as NumPy 1 wrote it
    (_NUMPY_SCALAR, "numpy._core.multiarray.scalar"),
    np.dtype,
    *{type(np.dtype(code)) for code in "?" + np.typecodes["AllInteger"] + np.typecodes["Float"]},
]
_WRAPPERS = ("teacher", "state_dict", "model")


def read_tensors(path: Path) -> dict[str, Tensor]:
    """The network's tensors in fp32, out of any training dict and without DataParallel's prefix."""
    content = _load(path)
    if isinstance(content, dict):
        content = next((content[key] for key in _WRAPPERS if isinstance(content.get(key), dict)), content)
    if not isinstance(content, dict):
        raise InputError(f"{path} holds a {type(content).__name__}, not a dictionary of named tensors.")
    tensors = {}
    for key, value in content.items():
        if not isinstance(value, Tensor):
            raise InputError(
                f"{path}: {key} is not a tensor. The weights must stand alone, or under one of: "
                f"{', '.join(_WRAPPERS)}."
            )
        name = str(key).removeprefix("module.").removeprefix("backbone.")  # the second is DINO's
        if name in tensors:
            raise InputError(f"{path} holds {name} twice, under different prefixes. Keep one network a file.")
        tensors[name] = value.detach().float()
    return tensors


def _load(path: Path) -> object:
    if not path.is_file():
        raise InputError(f"{path} is not a file. Give the checkpoint itself, such as transformer_120.pth.")
    try:
        if path.suffix == ".safetensors":
            return load_file(path)
        with torch.serialization.safe_globals(_PLAIN_DATA):
            return torch.load(path, map_location="cpu", weights_only=True)
    except (PermissionError, MemoryError):
        raise
    except Exception as error:  # a damaged file fails in many ways
        if pickled := re.search(r"GLOBAL ([\w.]+)", str(error)):
            raise InputError(
                f"{path} holds a pickled object ({pickled[1]}). Loading it could run any code, so Resight "
                "does not. Ask its publisher for the weights alone: torch.save(model.state_dict(), FILE)."
            ) from error
        raise InputError(
            f"{path} is not a whole file of weights from torch.save or safetensors. If it was downloaded, "
            "download it again."
        ) from error
