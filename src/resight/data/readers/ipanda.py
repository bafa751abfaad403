"""iPanda-50."""

from pathlib import Path

import pandas as pd

from resight.data.photos import photos_under
from resight.data.readers.building import animal_set
from resight.data.table import Dataset

_PICTURES = "iPanda50-images"


def read(root: Path) -> Dataset | None:
    if (root / _PICTURES).is_dir():
        paths = [f"{_PICTURES}/{path}" for path in photos_under(root / _PICTURES) if "/" in path]
    elif root.absolute().name == _PICTURES:
        paths = [path for path in photos_under(root) if "/" in path]
    else:
        return None
    raw = pd.DataFrame({"path": paths, "identity": [path.split("/")[-2] for path in paths]}, dtype=object)
    return animal_set("iPanda-50", root, raw)
