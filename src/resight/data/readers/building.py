"""From a benchmark's rows to its Dataset."""

import re
from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from resight.data.normalising import normalise
from resight.data.photos import listing
from resight.data.table import Dataset
from resight.errors import InputError
from resight.messages import say

CAMERA_COLUMNS = ["path", "identity", "camera", "split"]


def camera_set(name: str, root: Path, raw: pd.DataFrame, published_rows: int | None) -> Dataset:
    """A person or vehicle set, scored on its publisher's split."""
    table = normalise(raw, root, str(root))
    if published_rows not in (None, len(table)):
        say(
            f"{root} has {len(table):,} pictures where {name} has {published_rows:,}; scores may not compare."
        )
    return Dataset(name, table, protocol="camera", published=True)


def animal_set(name: str, root: Path, raw: pd.DataFrame) -> Dataset:
    """An animal set. The survey's protocol makes its own split, so the publisher's is `original_split`."""
    return Dataset(name, normalise(raw, root, str(root)), protocol="animal")


def rows_from_names(root: Path, splits: Mapping[str, str], example: str) -> pd.DataFrame:
    """Rows for folders (mapped to their splits) of pictures named `<identity>_c<camera>…`."""
    pattern = re.compile(r"(-?\d+)_c(\d+)")
    rows = []
    for folder, split in splits.items():
        for name in listing(root / folder)[0]:
            found = pattern.match(name)
            if found is None:
                raise InputError(f"{root / folder / name} is not named like {example}. Move it elsewhere.")
            rows.append((f"{folder}/{name}", found[1], str(int(found[2])), split))
    return pd.DataFrame(rows, columns=CAMERA_COLUMNS, dtype=object)
