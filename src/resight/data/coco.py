"""COCO files in Wild Me's form, where an annotation is one animal and its `name` is the identity."""

import json
from pathlib import Path
from typing import Any

import pandas as pd

from resight.data.delimited import read_text
from resight.errors import InputError


def read_json(path: Path) -> Any:
    try:
        return json.loads(read_text(path))
    except json.JSONDecodeError as fault:
        raise InputError(f"{path} is not valid JSON: {fault}.") from None


def read_coco(path: Path) -> pd.DataFrame:
    return coco_rows(read_json(path), path)


def coco_rows(coco: Any, path: Path) -> pd.DataFrame:
    """A row per annotation, numbered from 1."""
    if not isinstance(coco, dict) or not {"images", "annotations"} <= coco.keys():
        raise InputError(f"{path} is not a COCO file: it needs the lists 'images' and 'annotations'.")
    try:
        images = {str(image["id"]): image for image in coco["images"]}
        species = {str(category["id"]): category["name"] for category in coco.get("categories") or []}
        rows = [_row(annotation, images, species) for annotation in coco["annotations"]]
    except KeyError as fault:
        raise InputError(f"{path} is not a whole COCO file: it lacks {fault}.") from None
    except (TypeError, AttributeError, ValueError) as fault:
        raise InputError(f"{path} is not in COCO's form: {fault}.") from None
    if not rows:
        raise InputError(f"{path} has no annotations.")
    return pd.DataFrame(rows, index=range(1, len(rows) + 1), dtype=object).dropna(axis="columns", how="all")


def picture_folder(path: Path) -> Path:
    """Where the file names start: `annotations/instances_train2020.json` goes with `images/train2020`."""
    part = path.stem.removeprefix("instances_")
    here = path.absolute().parent
    bases = [here.parent, here] if here.name == "annotations" else [here]
    places = [base / folder for base in bases for folder in (f"images/{part}", part, "images")]
    return next((place for place in places if place.is_dir()), bases[0])


def _row(annotation: dict, images: dict[str, dict], species: dict[str, str]) -> dict[str, object]:
    if str(annotation["image_id"]) not in images:
        raise KeyError(f"image {annotation['image_id']}")
    image = images[str(annotation["image_id"])]
    return {
        "path": image["file_name"],
        "identity": annotation.get("name"),
        "bbox": _outline_extent(annotation.get("segmentation")) or annotation.get("bbox"),
        "species": species.get(str(annotation.get("category_id"))),
        "viewpoint": annotation.get("viewpoint"),
        "date": image.get("date_captured"),
    }


def _outline_extent(outline: object) -> list[float] | None:
    """Wild Me's `bbox` is the box before its rotation, so only the outline says where the animal is."""
    if not isinstance(outline, list) or not outline:
        return None
    points = [float(value) for part in outline for value in (part if isinstance(part, list) else [part])]
    if len(points) < 4:
        return None
    xs, ys = points[0::2], points[1::2]
    return [min(xs), min(ys), max(xs) - min(xs), max(ys) - min(ys)]
