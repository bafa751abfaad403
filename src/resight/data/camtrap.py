"""Camtrap DP packages: a row for each animal that was observed in a photo."""

from collections import defaultdict
from datetime import datetime
from pathlib import Path
from typing import Any

import pandas as pd

from resight.data.cells import Box, text
from resight.data.fractions import with_pixel_boxes
from resight.data.normalising import normalise
from resight.data.table import GUESS, GUESS_PROBABILITY
from resight.data.table_files import read_other_table
from resight.errors import InputError
from resight.messages import say

PACKAGE = "datapackage.json"
BOX_FIELDS = ("bboxX", "bboxY", "bboxWidth", "bboxHeight")
TAGS = ("side", "encounter")  # the standard has no fields for these, so they travel in observationTags

Record = dict[str, Any]


def is_camtrap(package: object) -> bool:
    return isinstance(package, dict) and "camtrap-dp" in str(package.get("profile"))


def read_camtrap(package: dict, path: Path, root: Path) -> pd.DataFrame:
    try:
        deployments = _records(package, path, "deployments", "deploymentID")
        media = _records(package, path, "media", "mediaID")
        observations = _records(package, path, "observations", "observationID")
        pairs = _animals_in_media(media, observations)
        local = [(photo, animal) for photo, animal in pairs if "://" not in photo["filePath"]]
        rows = [_row(deployments[photo["deploymentID"]], photo, animal) for photo, animal in local]
        boxes = [_box(animal) for _, animal in local]
    except InputError:
        raise
    except (KeyError, TypeError, ValueError) as fault:
        raise InputError(f"{path} is not a whole Camtrap DP package: {fault!r}.") from None
    remote = f"{len(pairs) - len(local):,} observation(s) in photos that are given as web addresses"
    if not rows:
        cure = f" It has {remote}: download them, and put their paths in filePath." if pairs else ""
        raise InputError(f"{path} has no animal in a photo on this computer.{cure}")
    if len(local) < len(pairs):
        say(f"{path}: left out {remote}.")
    raw = pd.DataFrame(rows, dtype=object)
    unused = [
        name
        for name in raw
        if raw[name].isna().all() and (name != GUESS_PROBABILITY or raw[GUESS].isna().all())
    ]
    return with_pixel_boxes(normalise(raw.drop(columns=unused), root, str(path)), boxes, str(path))


def _records(package: dict, path: Path, name: str, key: str) -> dict[str, Record]:
    resource = {resource["name"]: resource for resource in package["resources"]}[name]
    table = read_other_table(path.parent / resource["path"], key, resource.get("encoding"))
    return {row[key]: {field: text(cell) for field, cell in row.items()} for row in table.to_dict("records")}


def _animals_in_media(
    media: dict[str, Record], observations: dict[str, Record]
) -> list[tuple[Record, Record]]:
    """An event's observation stands for each of its photos, but names an animal only if it was alone."""
    in_photo, events = defaultdict(list), defaultdict(list)
    for observation in observations.values():
        if observation.get("mediaID"):
            in_photo[observation["mediaID"]].append(observation)
        elif observation["observationType"] == "animal":
            start, end = (datetime.fromisoformat(observation[key]) for key in ("eventStart", "eventEnd"))
            events[observation["deploymentID"]].append((start, end, observation))
    pairs = []
    for key, photo in media.items():
        if not photo["fileMediatype"].startswith("image"):
            continue
        time = datetime.fromisoformat(photo["timestamp"])
        around = [event for start, end, event in events[photo["deploymentID"]] if start <= time <= end]
        animals = [seen for seen in in_photo[key] if seen["observationType"] in ("animal", "unclassified")]
        if not in_photo[key]:
            animals = [{"scientificName": around[0].get("scientificName") if len(around) == 1 else None}]
            animals = animals if around or not observations else []
        if len(animals) == len(around) == 1 and _is_one(around[0]) and not animals[0].get("individualID"):
            naming = ("individualID", "classificationMethod", "classificationProbability")
            animals = [animals[0] | {field: around[0].get(field) for field in naming}]
        # Without boxes, nothing says which of several animals has which name.
        unboxed = [animal for animal in animals if _box(animal) is None]
        if unboxed and len(animals) > 1:
            animals = [animal for animal in animals if _box(animal)] or [unboxed[0] | {"individualID": None}]
        pairs += [(photo, animal) for animal in animals]
    return pairs


def _is_one(observation: Record) -> bool:
    return float(observation.get("count") or 1) == 1


def _box(observation: Record) -> Box | None:
    if not all(observation.get(field) for field in BOX_FIELDS):
        return None
    x, y, width, height = (float(observation[field]) for field in BOX_FIELDS)
    return x, y, width, height


def _row(deployment: Record, photo: Record, animal: Record) -> Record:
    name = animal.get("individualID") if _is_one(animal) else None
    is_guess = name is not None and animal.get("classificationMethod") == "machine"
    tags = dict(tag.strip().partition(":")[::2] for tag in (animal.get("observationTags") or "").split("|"))
    return {
        "path": photo["filePath"],
        "identity": None if is_guess else name,
        "species": animal.get("scientificName"),
        "date": photo["timestamp"],
        "site": deployment.get("locationName") or deployment.get("locationID") or deployment["deploymentID"],
        "camera": deployment.get("cameraID"),
        **{tag: tags.get(tag) for tag in TAGS},
        **{field: animal.get(field) for field in ("eventID", "sex", "lifeStage")},
        GUESS: name if is_guess else None,
        GUESS_PROBABILITY: animal.get("classificationProbability") if is_guess else None,
    }
