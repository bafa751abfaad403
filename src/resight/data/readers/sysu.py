"""SYSU-MM01."""

from pathlib import Path

import pandas as pd

from resight.data.readers.building import MODALITY_COLUMNS, camera_set, listed_identities, photos_by_camera
from resight.data.table import Dataset

_LISTS = {"train_id.txt": "train", "val_id.txt": "train", "test_id.txt": "test"}
_CAMERAS = "123456"
_INFRARED_CAMERAS = "36"


def read(root: Path) -> Dataset | None:
    if not all((root / "exp" / name).is_file() for name in _LISTS):
        return None
    rows = [
        (path, identity, camera, split, "infrared" if camera in _INFRARED_CAMERAS else "visible")
        for name, split in _LISTS.items()
        for path, identity, camera in photos_by_camera(
            root, "cam", _CAMERAS, listed_identities(root / "exp" / name)
        )
    ]
    raw = pd.DataFrame(rows, columns=MODALITY_COLUMNS, dtype=object)
    return camera_set("SYSU-MM01", root, raw, published_rows=44_745, protocol="sysu-all")
