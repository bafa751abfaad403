"""LTCC. Outfits are numbered anew for each person."""

import re
from pathlib import Path

from resight.data.readers.building import camera_set, named_like, rows_from_names
from resight.data.table import Dataset

_SPLITS = {"train": "train", "query": "query", "test": "gallery"}
_NAME = re.compile(r"(\d+)_\d+_c(\d+)")


def read(root: Path) -> Dataset | None:
    if not named_like(root, _SPLITS, _NAME):
        return None
    raw = rows_from_names(root, _SPLITS, example="001_1_c11_015833.png", pattern=_NAME)
    raw["outfit"] = [str(int(path.split("_")[1])) for path in raw["path"]]
    return camera_set("LTCC", root, raw, published_rows=17_119)
