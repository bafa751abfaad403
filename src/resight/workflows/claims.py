"""An output folder belongs to one request: the same command carries on there, any other is refused."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from resight.errors import InputError
from resight.files import write_text

_REQUEST = "request.json"


@contextmanager
def claimed(
    folder: Path, request: dict[str, Any], defaults: dict[str, Any] | None = None
) -> Iterator[Callable[[], None]]:
    """Hold `folder` against other processes. Call the yielded function before writing to it.

    Until then the folder is not marked, so a command that was refused can be corrected and run again.
    `defaults` stand for the settings that did not exist when it was marked.
    """
    request, unsaid = json.loads(json.dumps([request, defaults or {}]))
    _refuse_other_work(folder, request, unsaid)
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / ".lock").acquire(timeout=0)
    except Timeout:
        raise InputError(f"Another process is writing to {folder}.") from None
    with lock:
        _refuse_other_work(folder, request, unsaid)
        yield lambda: write_text(folder / _REQUEST, json.dumps(request, indent=2))


def _refuse_other_work(folder: Path, request: dict[str, Any], unsaid: dict[str, Any]) -> None:
    if not folder.exists():
        return
    if not folder.is_dir():
        raise InputError(f"{folder} is a file. Choose another --out.")
    try:
        earlier = unsaid | dict(json.loads((folder / _REQUEST).read_bytes()))
    except (FileNotFoundError, ValueError, TypeError):
        if any(not path.name.startswith(".") for path in folder.iterdir()):
            raise InputError(f"{folder} already holds other files. Choose another --out.") from None
        return
    if differing := [key for key in request if earlier.get(key) != request[key]]:
        raise InputError(
            f"{folder} holds another run, which differs in: {', '.join(differing)}. Choose another --out."
        )
