"""RegDB. Its ten splits are the columns `split_1` to `split_10`; the protocol picks one."""

from itertools import product
from pathlib import Path, PurePosixPath

import pandas as pd

from resight.data.readers.building import camera_set, labelled_paths
from resight.data.table import Dataset
from resight.errors import InputError

_SPLITS = range(1, 11)
_SENSORS = {"visible": ("1", "visible"), "thermal": ("2", "infrared")}  # camera and modality


def read(root: Path) -> Dataset | None:
    if not all((root / "idx" / f"train_{sensor}_1.txt").is_file() for sensor in _SENSORS):
        return None
    rows: dict[str, dict[str, str]] = {}
    for number, part in product(_SPLITS, ("train", "test")):
        lists = {sensor: root / "idx" / f"{part}_{sensor}_{number}.txt" for sensor in _SENSORS}
        labelled = {sensor: labelled_paths(file) for sensor, file in lists.items()}
        names = _names(labelled["visible"], lists["visible"])
        for sensor, (camera, modality) in _SENSORS.items():
            for path, label in labelled[sensor]:
                if label not in names:
                    raise InputError(f"{lists[sensor]}: label {label} is not in {lists['visible'].name}.")
                row = rows.setdefault(
                    path, {"path": path, "identity": names[label], "camera": camera, "modality": modality}
                )
                if row["identity"] != names[label] or row.setdefault(f"split_{number}", part) != part:
                    raise InputError(
                        f"{lists[sensor]} disagrees with another list about {path}. Restore RegDB's lists."
                    )
    raw = pd.DataFrame([rows[path] for path in sorted(rows)], dtype=object)
    return camera_set("RegDB", root, raw, published_rows=8_240, protocol="regdb-v2i")


def _names(visible: list[tuple[str, int]], source: Path) -> dict[int, str]:
    """Each list may number its people anew, so a label is named after its visible pictures' folder."""
    names = {label: PurePosixPath(path).parent.name for path, label in sorted(visible, reverse=True)}
    if len(set(names.values())) < len(names):
        raise InputError(f"{source} gives two labels to the pictures of one folder. Restore RegDB's lists.")
    return names
