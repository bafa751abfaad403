"""Exports as single files, kept until a browser has fetched them."""

import secrets
import shutil
import tempfile
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from resight.errors import InputError
from resight.workflows.app.queue import Queue
from resight.workflows.catalog import Catalog

Format = Literal["csv", "tsv", "xlsx", "parquet", "mark", "folders", "secr", "wildbook", "camtrap"]
_SUFFIXES = {"csv": ".csv", "tsv": ".tsv", "xlsx": ".xlsx", "parquet": ".parquet", "mark": ".inp"}
_MOST_KEPT = 4  # an export with photos can be as large as the photos


@dataclass(frozen=True)
class Download:
    key: str
    name: str
    sightings: int
    notes: list[str]


class Downloads:
    def __init__(self, catalog: Catalog, queue: Queue) -> None:
        self._catalog, self._queue = catalog, queue
        self._kept: dict[str, tuple[tempfile.TemporaryDirectory, Path]] = {}

    def prepare(self, form: Format, sites: bytes | None, **options: Any) -> Download:
        """`sites` is the content of a table of sites. A format that is a folder becomes a zip file."""
        self._queue.store_guesses()
        scratch = tempfile.TemporaryDirectory(prefix="resight-export-")
        folder, notes = Path(scratch.name), list[str]()
        out = folder / "out" / f"{self._catalog.path.stem}{_SUFFIXES.get(form, f'-{form}')}"
        options["paths_from"] = self._catalog.store.home
        if sites is not None:
            options["sites"] = folder / ("sites.xlsx" if sites.startswith(b"PK") else "sites.csv")
            options["sites"].write_bytes(sites)
        try:
            count = self._catalog.export(
                out, None if form in _SUFFIXES else form, on_note=notes.append, **options
            )
        except InputError as fault:
            scratch.cleanup()
            raise InputError(
                str(fault).replace(str(options.get("sites", "\0")), "The table of sites")
            ) from None
        file, key = _zipped(out) if out.is_dir() else out, secrets.token_hex(8)
        self._kept[key] = scratch, file
        self.clear(but=_MOST_KEPT)
        return Download(key, file.name, count, notes)

    def file(self, key: str) -> Path:
        if not (kept := self._kept.get(key)):
            raise InputError("That export is no longer kept. Ask for it again.")
        return kept[1]

    def clear(self, but: int = 0) -> None:
        for key in list(self._kept)[: -but or None]:
            if kept := self._kept.pop(key, None):
                kept[0].cleanup()


def _zipped(folder: Path) -> Path:
    file = folder.with_name(f"{folder.name}.zip")
    with zipfile.ZipFile(file, "w", strict_timestamps=False) as archive:  # photos do not compress
        for path in sorted(folder.rglob("*")):
            archive.write(path, path.relative_to(folder.parent))
    shutil.rmtree(folder)
    return file
