"""PRAI-1581, in Market-1501's folders as RotTrans arranges it."""

import re
from pathlib import Path

from resight.data.readers.building import camera_set, named_like, rows_from_names
from resight.data.table import Dataset

_SPLITS = {"bounding_box_train": "train", "query": "query", "bounding_box_test": "gallery"}
_NAME = re.compile(r"(-?\d+)_0*([12])_")  # in other sets, the second number need not be a camera


def read(root: Path) -> Dataset | None:
    prefix = "partition/" if (root / "partition").is_dir() else ""
    splits = {prefix + folder: split for folder, split in _SPLITS.items()}
    if not named_like(root, splits, _NAME):
        return None
    raw = rows_from_names(root, splits, example="00000012_0001_00000003.jpg", pattern=_NAME)
    return camera_set("PRAI-1581", root, raw, published_rows=39_461)
