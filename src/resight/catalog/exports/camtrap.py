"""A Camtrap DP 1.0 package: three tables, their description, and the photos."""

import json
from datetime import UTC, date, datetime, time
from pathlib import Path
from typing import Any

import pandas as pd

from resight.catalog.exports.pictures import write_pictures
from resight.catalog.exports.request import ExportOptions, having, require_one_species, sites_of
from resight.catalog.photos import require_photos
from resight.data.camtrap import BOX_FIELDS, PACKAGE, TAGS
from resight.data.images import Picture, pictures_of, upright_size
from resight.data.sites import Site
from resight.data.table import FILE, GUESS, GUESS_PROBABILITY
from resight.data.writing import write_table
from resight.errors import InputError
from resight.files import write_text

_STANDARD = "https://raw.githubusercontent.com/tdwg/camtrap-dp/1.0.2"
# A validator wants every field, in this order.
_FIELDS = {
    "deployments": """deploymentID locationID locationName latitude longitude coordinateUncertainty
        deploymentStart deploymentEnd setupBy cameraID cameraModel cameraDelay cameraHeight cameraDepth
        cameraTilt cameraHeading detectionDistance timestampIssues baitUse featureType habitat
        deploymentGroups deploymentTags deploymentComments""",
    "media": """mediaID deploymentID captureMethod timestamp filePath filePublic fileName fileMediatype
        exifData favorite mediaComments""",
    "observations": """observationID deploymentID mediaID eventID eventStart eventEnd observationLevel
        observationType cameraSetupType scientificName count lifeStage sex behavior individualID
        individualPositionRadius individualPositionAngle individualSpeed bboxX bboxY bboxWidth bboxHeight
        classificationMethod classifiedBy classificationTimestamp classificationProbability
        observationTags observationComments""",
}

Record = dict[str, Any]


def write_camtrap(table: pd.DataFrame, out: Path, options: ExportOptions) -> int:
    if not options.coordinates:
        raise InputError("A Camtrap DP package must say where each site is. Add --coordinates to allow that.")
    table = having(table, options, "date", "site")
    if options.scientific_name:
        require_one_species(table, "--scientific-name")
    sites = sites_of(table, options)
    deployments = _deployments(table, sites, options)
    require_photos(table)
    media: dict[Picture, Record] = {}
    observations = []
    records = table.astype(object).where(table.notna(), None).to_dict("records")
    for row, whole in zip(records, pictures_of(table.assign(bbox=None)), strict=True):
        photo = media.setdefault(whole, _media(row, whole, len(media) + 1, sites[row["site"]], deployments))
        observations.append(_observation(row, whole, photo, options))
    for name, rows in zip(_FIELDS, (deployments, list(media.values()), observations), strict=True):
        write_table(pd.DataFrame(rows, columns=_FIELDS[name].split(), dtype=object), out / f"{name}.csv")
    write_pictures({out / photo["filePath"]: whole for whole, photo in media.items()}, coordinates=True)
    write_text(out / PACKAGE, json.dumps(_package(deployments, observations), indent=2))
    options.on_note(
        f"Before you publish the package, fill in the contributors and the project in its {PACKAGE}."
    )
    return len(table)


def _deployments(table: pd.DataFrame, sites: dict[str, Site], options: ExportOptions) -> list[Record]:
    """One for each working period of a site, or else from its first sighting to its last."""
    deployments: list[Record] = []
    for name, site in sites.items():
        days = table["date"][table["site"] == name].dt.date
        periods = site.periods or ([(days.min(), days.max())] if len(days) else [])
        for start, end in periods:
            if site.degrees is None or site.zone is None:
                raise InputError(f"{options.sites}: '{name}' needs a latitude, a longitude and a timezone.")
            deployments.append(
                {
                    "deploymentID": f"d{len(deployments) + 1}",
                    "locationName": name,
                    "latitude": site.degrees[0],
                    "longitude": site.degrees[1],
                    "deploymentStart": _stamp(start, time.min, site),
                    "deploymentEnd": _stamp(end, time.max, site),
                }
            )
    return deployments


def _stamp(day: date, clock: time, site: Site) -> str:
    return datetime.combine(day, clock, site.zone).isoformat(timespec="seconds")


def _media(row: Record, whole: Picture, number: int, site: Site, deployments: list[Record]) -> Record:
    stamp = _stamp(row["date"].date(), row["date"].time(), site)
    deployment = next(
        fitting
        for fitting in deployments
        if fitting["locationName"] == row["site"]
        and fitting["deploymentStart"][:10] <= stamp[:10] <= fitting["deploymentEnd"][:10]
    )
    return {
        "mediaID": f"m{number}",
        "deploymentID": deployment["deploymentID"],
        "timestamp": stamp,
        "filePath": f"media/m{number}.jpg",
        "filePublic": "false",
        "fileName": Path(row[FILE]).name,
        "fileMediatype": "image/jpeg",
        "mediaComments": None if whole.frame is None else f"frame {whole.frame} of the video",
    }


def _observation(row: Record, whole: Picture, photo: Record, options: ExportOptions) -> Record:
    observation = {
        "observationID": f"o{row['sighting']}",
        "deploymentID": photo["deploymentID"],
        "mediaID": photo["mediaID"],
        "eventStart": photo["timestamp"],
        "eventEnd": photo["timestamp"],
        "observationLevel": "media",
        "observationType": "animal",
        "scientificName": options.scientific_name or row["species"],
        "count": 1,
        "individualID": row["identity"] or row.get(GUESS),
        "classificationMethod": "human" if row["identity"] else "machine" if row.get(GUESS) else None,
        "classificationProbability": row.get(GUESS_PROBABILITY),
        "observationTags": "|".join(f"{tag}:{row[tag].replace('|', '/')}" for tag in TAGS if row[tag]),
    }
    if row["bbox"] is None:
        return observation
    height, width = upright_size(whole)
    x, y, across, down = row["bbox"]
    left, top, right, bottom = max(x, 0), max(y, 0), min(x + across, width), min(y + down, height)
    shares = (left / width, top / height, (right - left) / width, (bottom - top) / height)
    return observation | dict(zip(BOX_FIELDS, shares, strict=True))


def _package(deployments: list[Record], observations: list[Record]) -> Record:
    sites = pd.DataFrame(deployments)
    west, east, south, north = (f(sites[axis]) for axis in ("longitude", "latitude") for f in (min, max))
    corners = [[west, south], [east, south], [east, north], [west, north], [west, south]]
    species = sorted({observation["scientificName"] for observation in observations} - {None})
    return {
        "profile": f"{_STANDARD}/camtrap-dp-profile.json",
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
        "contributors": [{"title": "To be filled in", "role": "contact"}],
        "project": {
            "title": "To be filled in",
            "samplingDesign": "opportunistic",
            "captureMethod": ["activityDetection"],
            "individualAnimals": True,
            "observationLevel": ["media"],
        },
        "spatial": {"type": "Polygon", "coordinates": [corners]},
        "temporal": {"start": min(sites["deploymentStart"])[:10], "end": max(sites["deploymentEnd"])[:10]},
        "taxonomic": [{"scientificName": name} for name in species],
        "resources": [
            {
                "name": name,
                "path": f"{name}.csv",
                "profile": "tabular-data-resource",
                "format": "csv",
                "mediatype": "text/csv",
                "encoding": "utf-8",
                "schema": f"{_STANDARD}/{name}-table-schema.json",
            }
            for name in _FIELDS
        ],
    }
