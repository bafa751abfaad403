"""MSMT17, V1 and V2."""

import re
from pathlib import Path

import pandas as pd

from resight.data.delimited import read_text
from resight.data.readers.building import CAMERA_COLUMNS, camera_set
from resight.data.table import Dataset
from resight.errors import InputError

_LISTS = {  # file: the part that its paths start in, and its split
    "list_train.txt": ("train", "train"),
    "list_val.txt": ("train", "train"),
    "list_query.txt": ("test", "query"),
    "list_gallery.txt": ("test", "gallery"),
}
_LINE = re.compile(r"((?:\S*/)?\d+_\d+_(\d+)_\S+)\s+(\d+)")


def read(root: Path) -> Dataset | None:
    if not all((root / name).is_file() for name in _LISTS):
        return None
    masked = (root / "mask_train_v2").is_dir()
    rows = []
    for name, (part, split) in _LISTS.items():
        folder = f"mask_{part}_v2" if masked else part
        for line in filter(None, map(str.strip, read_text(root / name).splitlines())):
            found = _LINE.fullmatch(line)
            if found is None:
                raise InputError(f"{root / name}: '{line}' is not an MSMT17 path and identity.")
            # Identities restart at 0 in the test lists.
            rows.append((f"{folder}/{found[1]}", f"{part}-{found[3]:0>4}", str(int(found[2])), split))
    raw = pd.DataFrame(rows, columns=CAMERA_COLUMNS, dtype=object)
    return camera_set("MSMT17-V2" if masked else "MSMT17", root, raw, published_rows=126_441)
