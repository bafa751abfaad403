"""Checking where a command's table and page may go, before its slow part."""

from collections.abc import Iterable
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
    refuse_overwriting(inputs, (out, report))


def refuse_overwriting(inputs: Iterable[object], outputs: Iterable[str | Path | None]) -> None:
    names = [str(given) for given in inputs if isinstance(given, str | Path)]
    names += [name.rpartition("::")[0] for name in names if "::" in name]  # PATH::species
    paths = {Path(name).expanduser().resolve() for name in names}
    for output in filter(None, outputs):
        if Path(output).resolve() in paths:
            raise InputError(f"{output} would overwrite the input. Choose another name.")


def protect(out: str | Path | None) -> None:
    """Only a file that `remember` has noted, and that nobody has changed since, may be replaced."""
    if out is not None and not holds_nothing(out) and not is_as_written(out):
        raise InputError(
            f"{out} exists, and is not as Resight wrote it. Choose another --out, or delete that file."
        )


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
