"""ELPephants."""

import re
from pathlib import Path, PurePosixPath

import pandas as pd

from resight.data import cells
from resight.data.delimited import read_text
from resight.data.photos import photos_under
from resight.data.readers.building import animal_set
from resight.data.table import Dataset

_LINE = re.compile(r"[^\t]*\t(?:[^\t]*/)?(\d+_[^\t]+)")


def read(root: Path) -> Dataset | None:
    splits = {}
    for split in ("train", "val"):
        if not (root / f"{split}.txt").is_file():
            return None
        for line in read_text(root / f"{split}.txt").strip().splitlines():
            found = _LINE.match(line)
            if found is None:  # many folders have lists of these names
                return None
            splits[found[1].strip()] = split
    rows = []
    for path in photos_under(root):
        name = PurePosixPath(path).name
        if found := re.match(r"(\d+)_", name):
            side = cells.side(" ".join(re.findall("(?<![a-z])(?:left|right)", name.lower())))
            side = side or ("front" if "front" in name.lower() else None)
            rows.append((path, str(int(found[1])), side, splits.get(name)))
    if not splits or not rows:
        return None
    raw = pd.DataFrame(rows, columns=["path", "identity", "side", "original_split"], dtype=object)
    return animal_set("ELPephants", root, raw)
