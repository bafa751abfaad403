"""MARS. A row is a frame, and `track` names the row of its tracklet in the official tables."""

from pathlib import Path

import numpy as np
import pandas as pd

from resight.data.delimited import read_text
from resight.data.readers.building import JUNK, camera_set
from resight.data.table import Dataset
from resight.errors import InputError

_PERSON_AND_CAMERA = slice(6)  # of a name such as 0001C1T0001F001.jpg


def read(root: Path) -> Dataset | None:
    if not all((root / f"bbox_{part}").is_dir() for part in ("train", "test")):
        return None
    info = root / "info"
    if not info.is_dir():
        raise InputError(
            f"{root} looks like MARS, but lacks its lists. Copy the folder info there from the repository "
            "liangzheng06/MARS-evaluation."
        )
    train, test = _frames(info, "train"), _frames(info, "test")
    asks = test["track"].isin([f"test-{row}" for row in _numbers(info / "query_IDX.mat", "query_IDX").flat])
    raw = pd.concat([train.assign(split="train"), test.assign(split=np.where(asks, "query", "gallery"))])
    raw = raw[raw["identity"] != JUNK].astype(str).reset_index(drop=True)
    raw["identity"] = raw["identity"].str.zfill(4)
    return camera_set("MARS", root, raw, published_rows=1_167_623)


def _frames(info: Path, part: str) -> pd.DataFrame:
    listed, described = info / f"{part}_name.txt", info / f"tracks_{part}_info.mat"
    names, tracklets = read_text(listed).split(), _numbers(described, f"track_{part}_info")
    if not _fits(tracklets, names):
        raise InputError(f"{described} does not fit {listed.name}. Restore MARS's lists.")
    rows = [
        (f"bbox_{part}/{name[:4]}/{name}", identity, camera, f"{part}-{row}")
        for row, (first, last, identity, camera) in enumerate(tracklets.tolist(), start=1)
        for name in names[first - 1 : last]
    ]
    return pd.DataFrame(rows, columns=["path", "identity", "camera", "track"])


def _fits(tracklets: np.ndarray, names: list[str]) -> bool:
    """Tracklets go by line numbers, so a line too many or out of place would mislabel the frames after it."""
    if tracklets.shape[1:] != (4,) or tracklets[:, 1].max(initial=0) != len(names):
        return False
    return all(
        1 <= first <= last and names[first - 1][_PERSON_AND_CAMERA] == names[last - 1][_PERSON_AND_CAMERA]
        for first, last in tracklets[:, :2].tolist()
    )


def _numbers(file: Path, variable: str) -> np.ndarray:
    from scipy.io.matlab import MatReadError, loadmat  # slow to load, and every command loads this module

    with file.open("rb") as stream:
        try:
            return loadmat(stream)[variable].astype(np.int64)
        except (MatReadError, KeyError, OSError, TypeError, ValueError, IndexError):
            raise InputError(f"{file} does not hold the table {variable}. Restore MARS's lists.") from None
