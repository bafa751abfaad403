"""Arrays that were slow to make, kept outside the catalogue. Losing them costs only time."""

import hashlib
import os
import tempfile
import time
import zipfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import numpy as np

_VERSION = 1  # of the arrays' meaning
_MOST_BYTES = 4 * 2**30
_WORTH_KEEPING_SECONDS = 1


def load(key: object) -> dict[str, np.ndarray] | None:
    with suppress(OSError, RuntimeError, ValueError, EOFError, zipfile.BadZipFile):
        os.utime(_path(key))
        with _path(key).open("rb") as stream, np.load(stream, allow_pickle=False) as arrays:
            return dict(arrays)
    return None


def is_worth_keeping(started: float) -> bool:
    return time.monotonic() - started >= _WORTH_KEEPING_SECONDS


def keep(key: object, arrays: Mapping[str, np.ndarray]) -> None:
    """Past 4 GB in all, the least recently used go."""
    with suppress(OSError, RuntimeError):  # a full disk, or no home folder
        path = _path(key)
        path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        # A scratch folder of its own, because two programs may finish the same work at once.
        with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
            np.savez(Path(scratch, path.name), **arrays)  # type: ignore[arg-type]
            Path(scratch, path.name).replace(path)
        total = 0
        for file in sorted(path.parent.glob("*.npz"), key=lambda file: -file.stat().st_mtime):
            total += file.stat().st_size
            if total > _MOST_BYTES and file != path:
                file.unlink()


def _path(key: object) -> Path:
    caches = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    name = hashlib.sha256(ascii((_VERSION, key)).encode()).hexdigest()[:32]
    return caches / "resight" / "identify" / f"{name}.npz"
