"""CUHK-PEDES, ICFG-PEDES and RSTPReid. A picture has one row for each of its captions."""

from pathlib import Path

import pandas as pd

from resight.data import cells
from resight.data.coco import read_json
from resight.data.readers.building import camera_set
from resight.data.table import Dataset
from resight.errors import InputError

_SETS = {  # file: the set's name, its key for a path, and its published number of pictures
    "reid_raw.json": ("CUHK-PEDES", "file_path", 40_206),
    "ICFG-PEDES.json": ("ICFG-PEDES", "file_path", 54_522),
    "data_captions.json": ("RSTPReid", "img_path", 20_505),
}


def read(root: Path) -> Dataset | None:
    labels = next((root / file for file in _SETS if (root / file).is_file()), None)
    if labels is None or not (root / "imgs").is_dir():
        return None
    name, key, pictures = _SETS[labels.name]
    try:
        rows = [
            ("imgs/" + record[key], *_identity_and_split(record), caption)
            for record in read_json(labels)
            for caption in _captions(record["captions"])
        ]
    except (KeyError, TypeError):
        raise InputError(f"{labels} needs a list of records with split, id, {key} and captions.") from None
    except cells.BadCell as fault:
        raise InputError(f"{labels}: {fault}") from None
    raw = pd.DataFrame(rows, columns=["path", "identity", "split", "caption"], dtype=object)
    return camera_set(name, root, raw, published_rows=pictures, protocol="text")


def _identity_and_split(record: dict) -> tuple[str | None, str | None]:
    """The splits share no one, whether or not they number their people anew."""
    number, split = cells.code(record["id"]), cells.split(record["split"])
    return number and split and f"{split}-{number:0>5}", split


def _captions(captions: object) -> list:
    """A picture with none still stands in the gallery."""
    return captions if isinstance(captions, list) and captions else [captions or None]
