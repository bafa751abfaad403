"""VehicleID. Its test lists are the columns `split_800`, `split_1600` and so on; the protocol picks one."""

from pathlib import Path

import pandas as pd

from resight.data.readers.building import camera_set, labelled_paths
from resight.data.table import Dataset

TEST_LISTS = (800, 1600, 2400, 3200, 6000, 13164)  # by their number of vehicles


def read(root: Path) -> Dataset | None:
    lists = root / "train_test_split"
    if not all((lists / name).is_file() for name in ("train_list.txt", "test_list_800.txt")):
        return None
    rows = {name: _row(name, label, "train") for name, label in labelled_paths(lists / "train_list.txt")}
    tested: dict[str, dict[str, str]] = {}
    for size in TEST_LISTS:
        if (file := lists / f"test_list_{size}.txt").is_file():
            for name, label in labelled_paths(file):
                tested.setdefault(name, _row(name, label, "test"))[f"split_{size}"] = "test"
    raw = pd.DataFrame([part[name] for part in (rows, tested) for name in sorted(part)], dtype=object)
    return camera_set("VehicleID", root, raw, published_rows=None, protocol="vehicleid-800")


def _row(name: str, label: int, split: str) -> dict[str, str]:
    return {"path": f"image/{name}.jpg", "identity": str(label), "split": split}
