"""What runs on a Ray worker."""

import os
import pickle
import socket
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

from resight.errors import InputError
from resight.inference.bulk.jobs import Job, run
from resight.inference.model import Model, load_model


def file_sizes(jobs: list[Job]) -> dict[str, int | None]:
    """None for a file that this machine cannot read."""
    files = dict.fromkeys(str(picture.source) for job in jobs for picture in job.pictures)
    return {file: _size(file) for file in files}


def _size(file: str) -> int | None:
    try:
        with Path(file).open("rb") as stream:
            return os.fstat(stream.fileno()).st_size
    except (OSError, ValueError):
        return None


class Embedder:
    """Loads the model once. An InputError travels back as a result, since Ray would wrap it in tracebacks."""

    def __init__(self, model: str, fingerprint: str, precision: str) -> None:
        self._name, self._fingerprint = model, fingerprint
        os.environ["RESIGHT_PRECISION"] = precision

    def __call__(self, row: dict[str, Any]) -> Iterator[dict[str, bytes]]:
        jobs, sizes = pickle.loads(row["task"])
        try:
            _check_photos(jobs, sizes)
            for done in run(jobs, self._model, lambda _: None):
                yield {"result": pickle.dumps(done)}
        except InputError as error:
            yield {"result": pickle.dumps(InputError(f"On the Ray worker {socket.gethostname()}: {error}"))}

    @cached_property
    def _model(self) -> Model:
        cure = "Every worker needs the same model under this name, on a shared disk or as a copy."
        try:
            model = load_model(self._name)
        except (InputError, OSError) as error:
            raise InputError(f"{self._name} does not load. {cure} ({error})") from None
        if model.engine.fingerprint() != self._fingerprint:
            raise InputError(f"{self._name} is another model. {cure}")
        return model


def _check_photos(jobs: list[Job], expected: dict[str, int | None]) -> None:
    for file, size in file_sizes(jobs).items():
        if size != expected[file]:
            raise InputError(
                f"{file} {'cannot be read' if size is None else 'is another file'}. "
                "Every worker needs the same photos at the same paths, on a shared disk or as copies."
            )
