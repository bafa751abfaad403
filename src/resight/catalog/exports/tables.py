"""The catalogue as a table, and as a folder for each individual."""

import re
from pathlib import Path

import pandas as pd

from resight.catalog.exports.labels import distinct_labels, folder_name
from resight.catalog.exports.pictures import write_pictures
from resight.catalog.exports.request import ExportOptions, having
from resight.catalog.photos import place_of, require_photos
from resight.data.catalog_file import as_users_table, path_from
from resight.data.images import pictures_of
from resight.data.keys import track_codes
from resight.data.table import FILE
from resight.data.writing import write_table

_POSITION = re.compile(
    r"latit|longit|coord|easting|northing|geometry|gps|utm|latlon|latlng|lonlat"
    r"|\b(lat|lon|long|lng|wkt|mgrs|grid ?ref\w*)\b|^(point |pos )?[xy]$"
)


def write_sightings(table: pd.DataFrame, out: Path, options: ExportOptions) -> int:
    if options.paths_from:
        paths = [place_of(file, Path(options.paths_from))["nearby"] for file in table[FILE]]
    else:
        paths = [path_from(out.parent.resolve(), file) for file in table[FILE]]
    write_table(_shown(table.assign(path=paths), options), out)
    return len(table)


def write_folders(table: pd.DataFrame, out: Path, options: ExportOptions) -> int:
    """A box is cut out, since a photo may show several animals. `sightings.csv` has the true names."""
    table = having(table, options, "identity")
    require_photos(table)
    folders = distinct_labels([*table["identity"], "sightings.csv"], folder_name)
    paths = [
        f"{folders[name]}/{number} {folder_name(Path(file).stem)}.jpg"
        for name, number, file in zip(table["identity"], table["sighting"], table[FILE], strict=True)
    ]
    write_pictures(
        dict(zip((out / path for path in paths), pictures_of(table), strict=True)), options.coordinates
    )
    if "track" in table:  # two videos' tracks may share a label, and the copies no longer tell them apart
        table = table.assign(track=[None if track < 0 else str(track + 1) for track in track_codes(table)])
    write_table(_shown(table.assign(path=paths, bbox=None), options), out / "sightings.csv")
    return len(table)


def _shown(table: pd.DataFrame, options: ExportOptions) -> pd.DataFrame:
    table = as_users_table(table)
    positions = [name for name in table if _is_position(name)]
    if positions and not options.coordinates:
        options.on_note(
            f"Left out {', '.join(positions)}, which may locate the animals. --coordinates keeps them."
        )
        return table.drop(columns=positions)
    return table


def _is_position(header: str) -> bool:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_\d]+", " ", header).strip().casefold()
    return bool(_POSITION.search(words))
