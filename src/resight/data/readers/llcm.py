"""LLCM."""

import re
from pathlib import Path, PurePosixPath

import pandas as pd

from resight.data.readers.building import (
    MODALITY_COLUMNS,
    camera_set,
    labelled_paths,
    listed_identities,
    photos_by_camera,
)
from resight.data.table import Dataset

_MODALITIES = {"vis": "visible", "nir": "infrared"}
_CAMERAS = {"vis": "123456789", "nir": "12456789"}


def read(root: Path) -> Dataset | None:
    lists = root / "idx"
    if not all((lists / name).is_file() for name in ("train_vis.txt", "train_nir.txt", "test_id.txt")):
        return None
    tested = listed_identities(lists / "test_id.txt")
    rows = []
    # Training labels and test folders are numbered apart, so one number may stand for two people.
    for short, modality in _MODALITIES.items():
        for path, label in labelled_paths(lists / f"train_{short}.txt"):
            rows.append((path, f"train-{label:04}", _camera_in_name(path), "train", modality))
        for path, identity, camera in photos_by_camera(root, f"test_{short}/cam", _CAMERAS[short], tested):
            rows.append((path, f"test-{identity}", camera, "test", modality))
    raw = pd.DataFrame(rows, columns=MODALITY_COLUMNS, dtype=object)
    return camera_set("LLCM", root, raw, published_rows=46_767, protocol="llcm-i2v")


def _camera_in_name(path: str) -> str | None:
    found = re.search(r"_c(\d+)", PurePosixPath(path).name)
    return str(int(found[1])) if found else None
