"""Checking where a command's table and page may go, before its slow part."""

from pathlib import Path

import numpy as np

from resight.data.copies import file_digests
from resight.errors import InputError
from resight.workflows.identification import cache

_TABLES = (".csv", ".tsv", ".xlsx", ".parquet")


def check_names(*inputs: object, out: str | Path | None = None, report: str | Path | None = None) -> None:
    if out is not None and Path(out).suffix.lower() not in _TABLES:
        raise InputError(f"--out must end in {', '.join(_TABLES)}, unlike {out}.")
    if report is not None and Path(report).suffix.lower() not in (".html", ".htm"):
        raise InputError(f"The report is a web page, so its name must end in .html, unlike {report}.")
    paths = {Path(given).expanduser().resolve() for given in inputs if isinstance(given, str | Path)}
    for output in filter(None, (out, report)):
        if Path(output).resolve() in paths:
            raise InputError(f"{output} would overwrite the input. Choose another name.")


def holds_nothing(out: str | Path) -> bool:
    return not Path(out).is_file() or not Path(out).stat().st_size


def remember(out: str | Path) -> None:
    """Note a file's bytes in the user's cache, so that any later change shows, be it only a cell's colour."""
    cache.keep(_key(out), {"digest": _digest(out)})


def is_as_written(out: str | Path) -> bool | None:
    """None if nothing is remembered of the file."""
    noted = cache.load(_key(out))
    return None if noted is None else np.array_equal(noted["digest"], _digest(out))


def _key(out: str | Path) -> tuple[str, str]:
    return "written", str(Path(out).resolve())


def _digest(out: str | Path) -> np.ndarray:
    return np.frombuffer(file_digests([str(out)]).get(str(out), b""), np.uint8)
