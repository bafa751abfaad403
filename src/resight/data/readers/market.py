"""Market-1501, and sets repacked in its layout."""

from pathlib import Path

from resight.data.readers.building import camera_set, rows_from_names
from resight.data.table import Dataset

_SPLITS = {"bounding_box_train": "train", "query": "query", "bounding_box_test": "gallery"}
_CAMERAS = set("123456")


def read(root: Path) -> Dataset | None:
    if not all((root / folder).is_dir() for folder in _SPLITS):
        return None
    raw = rows_from_names(root, _SPLITS, example="0002_c1s1_000451_03.jpg")
    if not set(raw["camera"]) <= _CAMERAS:  # another set in this layout
        return camera_set(root.resolve().name, root, raw, published_rows=None)
    return camera_set("Market-1501", root, raw, published_rows=32_217)
