"""Wildbook's bulk import: a folder of pictures, and workbooks with a row for each encounter."""

import re
from pathlib import Path
from typing import Any

import pandas as pd

from resight.catalog.exports.pictures import write_pictures
from resight.catalog.exports.request import ExportOptions, having, require_one_species, sites_of
from resight.catalog.photos import require_photos
from resight.data.images import pictures_of
from resight.data.keys import track_codes
from resight.data.sites import Site
from resight.data.table import GUESS
from resight.data.writing import write_table
from resight.errors import InputError

_ENCOUNTERS_PER_IMPORT = 200  # the most that Wildbook's manual allows


def write_wildbook(table: pd.DataFrame, out: Path, options: ExportOptions) -> int:
    table = having(table, options, "date", "site").sort_values(["date", "sighting"])
    if options.scientific_name:
        require_one_species(table, "--scientific-name")
    sites = sites_of(table, options) if options.coordinates else {}
    encounters: dict[tuple, list[dict]] = {}
    records = table.astype(object).where(table.notna(), None).to_dict("records")
    for row, track in zip(records, track_codes(table), strict=True):
        # Photos that were added at different times may share a track's label by chance.
        run = ("track", track, row["date"].date()) if track >= 0 else row["sighting"]
        # One row has one place, name and state, so a guess never shares it with a confirmed sighting.
        key = (row["encounter"] or run, row["site"], row["identity"], row.get(GUESS))
        encounters.setdefault(key, []).append(row)
    rows = [_row(sightings, sites, options) for sightings in encounters.values()]
    require_photos(table)
    for part, start in enumerate(range(0, len(rows), _ENCOUNTERS_PER_IMPORT), 1):
        sheet = pd.DataFrame(rows[start : start + _ENCOUNTERS_PER_IMPORT], dtype=object)
        write_table(sheet.dropna(axis="columns", how="all"), out / f"encounters-{part}.xlsx")
    files = (out / f"{number}.jpg" for number in table["sighting"])
    write_pictures(dict(zip(files, pictures_of(table), strict=True)), options.coordinates)
    return len(table)


def _row(sightings: list[dict], sites: dict[str, Site], options: ExportOptions) -> dict[str, Any]:
    first = sightings[0]
    species = options.scientific_name or first["species"] or ""
    if not (binomial := re.match(r"([A-Z][a-z]+) ([a-z-]+)\b", species)):
        raise InputError(
            f"Wildbook needs a scientific name, and the species of sighting {first['sighting']} is "
            f"{repr(species) if species else 'blank'}. Give one, as in --scientific-name 'Equus quagga'."
        )
    date = first["date"]
    latitude, longitude = (sites[first["site"]].degrees if sites else None) or (None, None)
    fields = {
        "genus": binomial[1],
        "specificEpithet": binomial[2],
        "year": date.year,
        "month": date.month,
        "day": date.day,
        # From 0, as Wildbook's importer checks them, though its manual counts from 1.
        **({"hour": date.hour, "minutes": date.minute} if date > date.normalize() else {}),
        "locationID": first["site"],
        "verbatimLocality": first["site"],
        "decimalLatitude": latitude,
        "decimalLongitude": longitude,
        "state": "approved" if first["identity"] else "unapproved",  # a blank would mean approved
        **{f"mediaAsset{place}": f"{row['sighting']}.jpg" for place, row in enumerate(sightings)},
    }
    name = {"MarkedIndividual.individualID": first["identity"] or first.get(GUESS)}
    return name | {f"Encounter.{field}": value for field, value in fields.items()}
