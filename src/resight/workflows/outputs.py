"""Checking the names of a command's table and page before its slow part."""

from pathlib import Path

from resight.errors import InputError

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
