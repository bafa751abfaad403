"""Choosing an export's format, and writing it whole or not at all."""

import tempfile
from pathlib import Path

from resight.catalog.exports.camtrap import write_camtrap
from resight.catalog.exports.histories import write_mark, write_secr
from resight.catalog.exports.request import ExportOptions, chosen_sightings
from resight.catalog.exports.tables import write_folders, write_sightings
from resight.catalog.exports.wildbook import write_wildbook
from resight.catalog.store import Store
from resight.errors import InputError

_FILES = {"table": write_sightings, "mark": write_mark}
_FOLDERS = {
    "folders": write_folders,
    "secr": write_secr,
    "wildbook": write_wildbook,
    "camtrap": write_camtrap,
}
_BY_SUFFIX = {**dict.fromkeys((".csv", ".tsv", ".xlsx", ".parquet"), "table"), ".inp": "mark"}


def export(store: Store, out: Path, form: str | None, options: ExportOptions) -> int:
    """Returns the number of sightings that went in."""
    form = form or _BY_SUFFIX.get(out.suffix.lower())
    if form not in _FILES and form not in _FOLDERS:
        raise InputError(
            f"End --out in {', '.join(_BY_SUFFIX)}, or choose a --format: {', '.join([*_FILES, *_FOLDERS])}."
        )
    # Anything there may be a photo, or the table that the catalogue was made from.
    if out.is_symlink() or (out.exists() and (form in _FILES or out.is_file() or any(out.iterdir()))):
        raise InputError(f"{out} exists already, and an export overwrites nothing. Choose another name.")
    table = chosen_sightings(store, options)
    if form in _FILES:
        return _FILES[form](table, out, options)
    out = out.resolve()
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=out.parent) as scratch:
        count = _FOLDERS[form](table, Path(scratch) / out.name, options)
        if out.exists():
            out.rmdir()
        (Path(scratch) / out.name).rename(out)
    return count
