"""VeRi-776."""

from pathlib import Path

from resight.data.readers.building import camera_set, rows_from_names
from resight.data.table import Dataset

_SPLITS = {"image_train": "train", "image_query": "query", "image_test": "gallery"}


def read(root: Path) -> Dataset | None:
    if not all((root / folder).is_dir() for folder in _SPLITS):
        return None
    raw = rows_from_names(root, _SPLITS, example="0030_c008_00049745_0.jpg")
    return camera_set("VeRi-776", root, raw, published_rows=51_035)
