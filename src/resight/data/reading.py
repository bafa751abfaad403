"""Any source of photos, read into the one table."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from resight.data.camtrap import PACKAGE, is_camtrap, read_camtrap
from resight.data.catalog_file import is_catalog, read_catalog
from resight.data.coco import coco_rows, picture_folder, read_json
from resight.data.folders import read_folder
from resight.data.headers import with_standard_headers
from resight.data.megadetector import read_megadetector
from resight.data.normalising import normalise
from resight.data.options import ReadOptions
from resight.data.photos import is_photo_or_video
from resight.data.readers import read_benchmark
from resight.data.sampling import with_videos_as_tracks
from resight.data.table import FILE, Dataset
from resight.data.table_files import read_table_file
from resight.errors import InputError

__all__ = ["ReadOptions", "read_dataset", "without_assumed_names"]


def read_dataset(source: str | Path | pd.DataFrame, options: ReadOptions = ReadOptions()) -> Dataset:  # noqa: B008
    """Read a folder, table, catalogue, JSON file or known benchmark. `PATH::species` keeps one species."""
    dataset = _read(source, options)
    if options.for_detection:
        return dataset
    return replace(dataset, table=with_videos_as_tracks(dataset.table, options.few_frames))


def without_assumed_names(source: str | Path | pd.DataFrame, options: ReadOptions) -> ReadOptions:
    """The subfolders of photos that are yet to be identified are no names, unless the user says so."""
    is_folder = not isinstance(source, pd.DataFrame) and Path(source).expanduser().is_dir()
    return replace(options, folders=options.folders or "none") if is_folder else options


def _read(source: str | Path | pd.DataFrame, options: ReadOptions) -> Dataset:
    if options.root is not None and not Path(options.root).expanduser().is_dir():
        raise InputError(f"--root {options.root} is not a folder.")
    if isinstance(source, pd.DataFrame):
        raw = source.reset_index(drop=True)
        if options.root is not None or (FILE in raw and raw[FILE].isna().any()):
            raw = raw.drop(columns=FILE, errors="ignore")
        return Dataset("table", _from_raw(raw, Path(), "The table", options))
    path, species = Path(source).expanduser(), ""
    try:
        if "::" in str(source) and not path.exists():
            written, _, species = str(source).rpartition("::")
            path = Path(written).expanduser()
        dataset = _read_path(path, options)
    except OSError as fault:
        raise InputError(f"Cannot read {fault.filename or path}: {fault.strerror or fault}.") from None
    return _one_species(dataset, species) if species else dataset


def _read_path(path: Path, options: ReadOptions) -> Dataset:
    if not path.exists():
        raise InputError(f"There is no file or folder {path}.")
    if (path / PACKAGE).is_file() and is_camtrap(read_json(path / PACKAGE)):
        return _read_json_file(path / PACKAGE, options)
    if path.is_dir():
        benchmark = read_benchmark(path)
        if benchmark is not None:
            return benchmark
        raw = read_folder(path, options.folders, options.assume_folders, options.for_detection)
        return Dataset(path.resolve().name, normalise(raw, path, str(path)))
    if is_photo_or_video(path.name):
        return Dataset(path.stem, normalise(pd.DataFrame({"path": [path.name]}), path.parent, str(path)))
    if path.suffix.lower() == ".json":
        return _read_json_file(path, options)
    if is_catalog(path):
        return Dataset(path.stem, read_catalog(path))
    raw = read_table_file(path, options).drop(columns=FILE, errors="ignore")
    return Dataset(path.stem, _from_raw(raw, path.parent, str(path), options))


def _read_json_file(path: Path, options: ReadOptions) -> Dataset:
    content, root = read_json(path), Path(options.root or path.parent).expanduser()
    if is_camtrap(content):
        return Dataset(path.resolve().parent.name, read_camtrap(content, path, root))
    if isinstance(content, dict) and "detection_categories" in content:
        return Dataset(path.stem, read_megadetector(content, path, root, options.folders))
    return Dataset(path.stem, _from_raw(coco_rows(content, path), picture_folder(path), str(path), options))


def _from_raw(raw: pd.DataFrame, default_root: Path, source: str, options: ReadOptions) -> pd.DataFrame:
    raw = with_standard_headers(raw, options.columns, source)
    return normalise(raw, Path(options.root or default_root), source, options.date_order, options.keep_empty)


def _one_species(dataset: Dataset, wanted: str) -> Dataset:
    table = dataset.table
    if "species" not in table:
        raise InputError(f"'::{wanted}' picks a species, but {dataset.name} has no species column.")
    found = sorted(table["species"].dropna().unique())
    fitting = [name for name in found if name.casefold() == wanted.casefold()]
    fitting = fitting or [name for name in found if wanted.casefold() in name.casefold()]
    if not fitting:
        raise InputError(
            f"{dataset.name} has no species like '{wanted}'. It has: {', '.join(found) or 'none'}."
        )
    kept = table[table["species"].isin(fitting)].reset_index(drop=True)
    return replace(dataset, name=f"{dataset.name}-{wanted}", table=kept)
