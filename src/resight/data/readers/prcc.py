"""PRCC's photos. Cameras A and B saw one outfit of each person, and camera C another."""

from pathlib import Path

import pandas as pd

from resight.data.photos import listing, photos_under
from resight.data.readers.building import CAMERA_COLUMNS, camera_set
from resight.data.table import Dataset
from resight.errors import InputError

_OUTFITS = {"A": "1", "B": "1", "C": "2"}


def read(root: Path) -> Dataset | None:
    prefix = "rgb/" if (root / "rgb").is_dir() else ""
    if not all((root / prefix / "test" / camera).is_dir() for camera in _OUTFITS):
        return None
    if listing(root / prefix / "test" / "A")[0] or not (prefix or root.resolve().name == "rgb"):
        return None  # a user's individuals, named A, B and C
    rows = []
    for split in ("train", "val"):
        for path, identity in _photos(root, f"{prefix}{split}"):
            camera = path.rpartition("/")[2][0]
            if camera not in _OUTFITS:
                raise InputError(
                    f"{root / path} does not start with A, B or C, its camera. Move it elsewhere."
                )
            rows.append((path, identity, camera, split))
    for camera in _OUTFITS:
        split = "gallery" if camera == "A" else "query"
        rows += [
            (path, identity, camera, split) for path, identity in _photos(root, f"{prefix}test/{camera}")
        ]
    raw = pd.DataFrame(rows, columns=CAMERA_COLUMNS, dtype=object)
    raw["outfit"] = raw["camera"].map(_OUTFITS)
    return camera_set("PRCC", root, raw, published_rows=33_698, protocol="prcc-changed")


def _photos(root: Path, folder: str) -> list[tuple[str, str]]:
    """The path and identity of each picture in `<folder>/<identity>`."""
    paths = photos_under(root / folder) if (root / folder).is_dir() else []
    return [(f"{folder}/{path}", path.partition("/")[0]) for path in paths if "/" in path]
