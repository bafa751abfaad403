"""From a benchmark's rows to its Dataset."""

import re
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

import pandas as pd

from resight.data.delimited import read_text
from resight.data.normalising import normalise
from resight.data.photos import listing
from resight.data.table import Dataset
from resight.errors import InputError
from resight.messages import say

CAMERA_COLUMNS = ["path", "identity", "camera", "split"]
MODALITY_COLUMNS = [*CAMERA_COLUMNS, "modality"]
JUNK = -1  # left out of person sets. The distractors, 0, stay: they are wrong answers that count
_MARKET_NAME = re.compile(r"(-?\d+)_c(\d+)")


def camera_set(
    name: str, root: Path, raw: pd.DataFrame, published_rows: int | None, protocol: str = "camera"
) -> Dataset:
    """A person or vehicle set, scored on its publisher's split."""
    table = normalise(raw, root, str(root))
    pictures = table["path"].nunique()
    if published_rows not in (None, pictures):
        say(f"{root} has {pictures:,} pictures where {name} has {published_rows:,}; scores may not compare.")
    return Dataset(name, table, protocol=protocol, published=True)


def animal_set(name: str, root: Path, raw: pd.DataFrame) -> Dataset:
    """An animal set. The survey's protocol makes its own split, so the publisher's is `original_split`."""
    return Dataset(name, normalise(raw, root, str(root)), protocol="animal")


def named_like(root: Path, folders: Collection[str], pattern: re.Pattern[str]) -> bool:
    """Whether all the folders are there, and the first picture in each has such a name."""
    if not all((root / folder).is_dir() for folder in folders):
        return False
    return all(any(map(pattern.match, listing(root / folder)[0][:1])) for folder in folders)


def rows_from_names(
    root: Path, splits: Mapping[str, str], example: str, pattern: re.Pattern[str] = _MARKET_NAME
) -> pd.DataFrame:
    """Rows for folders (mapped to their splits) of pictures. `pattern` finds the identity and the camera."""
    rows = []
    for folder, split in splits.items():
        for name in listing(root / folder)[0]:
            found = pattern.match(name)
            if found is None:
                raise InputError(f"{root / folder / name} is not named like {example}. Move it elsewhere.")
            if int(found[1]) != JUNK:
                rows.append((f"{folder}/{name}", found[1], str(int(found[2])), split))
    return pd.DataFrame(rows, columns=CAMERA_COLUMNS, dtype=object)


def listed_identities(file: Path) -> list[str]:
    """A line of numbers between commas, as the ascending names of their folders."""
    words = read_text(file).replace(",", " ").split()
    if not all(word.isdecimal() for word in words):
        raise InputError(f"{file} needs identity numbers between commas, as in 6,10,17.")
    return [f"{number:04}" for number in sorted(set(map(int, words)))]


def photos_by_camera(
    root: Path, prefix: str, cameras: str, identities: list[str]
) -> Iterator[tuple[str, str, str]]:
    """The path, identity and camera of each picture in the folders `<prefix><camera>/<identity>`."""
    for identity in identities:
        for camera in cameras:
            folder = f"{prefix}{camera}/{identity}"
            if (root / folder).is_dir():
                yield from ((f"{folder}/{name}", identity, camera) for name in listing(root / folder)[0])


def labelled_paths(file: Path) -> list[tuple[str, int]]:
    """The lines `<path> <label>` of a list."""
    pairs = []
    for line in filter(None, map(str.strip, read_text(file).splitlines())):
        found = re.fullmatch(r"(.*\S)\s+(\d+)", line)
        if found is None:
            raise InputError(f"{file}: '{line}' is not a path and a label.")
        pairs.append((found[1].replace("\\", "/"), int(found[2])))
    if not pairs:
        raise InputError(f"{file} is empty. Restore the benchmark's lists.")
    return pairs
