"""A folder of photos: loose, in a subfolder each individual, or under train/ and test/."""

import re
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from resight.data.cells import SPLITS
from resight.data.photos import is_photo, is_photo_or_video, is_video, photos_under
from resight.errors import InputError
from resight.messages import say

# Cameras name their folders with three digits and five more characters: 100CANON, 101_BTCF.
_CAMERA_FOLDER = re.compile(r"(?i:DCIM)|[1-9]\d\d(?!\d{5})[A-Z0-9_]{5}")


class UnexplainedFolders(InputError):
    """Nobody has said what the subfolders mean, and a wrong assumption would be stored."""

    def __init__(self, source: object, names: Iterable[str]) -> None:
        self.question = f"What do the subfolders in {source} mean ({', '.join(sorted(set(names))[:3])} ...)?"
        super().__init__(
            f"{self.question} Add --folders identity if each is one individual, --folders site if each is "
            "a place, or --folders none."
        )


def read_folder(folder: Path, meaning: str | None, assume: bool, for_detection: bool) -> pd.DataFrame:
    paths = photos_under(folder, is_photo_or_video)
    paths = _without_live_clips(paths, folder) if for_detection else _photos_if_any(paths, folder)
    if not paths:
        raise InputError(f"There are no photos (JPEG, PNG, TIFF, WebP, BMP or HEIC) or videos in {folder}.")
    columns: dict[str, list] = {"path": paths}
    trails = [path.split("/")[:-1] for path in paths]
    depth = _depth_of_splits(folder, trails, meaning)
    if depth is not None:
        columns["split"] = [trail[depth] for trail in trails]
        trails = [trail[depth + 1 :] for trail in trails]
    meaning = meaning or _assumed_meaning(folder, trails, assume)
    if meaning != "none":
        columns[meaning] = [trail[0] if trail else None for trail in trails]
    return pd.DataFrame(columns, dtype=object)


def _photos_if_any(paths: list[str], folder: Path) -> list[str]:
    """The videos among a camera's photos are uncropped, and many of their frames show no animal."""
    photos, videos = list(filter(is_photo, paths)), list(filter(is_video, paths))
    if photos and videos:
        say(
            f"{folder}: passed over {len(videos):,} video(s) among the photos, such as {videos[0]}. "
            "`resight detect` and --detect read them too."
        )
    return photos or videos


def _without_live_clips(paths: list[str], folder: Path) -> list[str]:
    """A phone keeps the moment around IMG_1.HEIC as IMG_1.MOV, which would count as that photo's match."""
    stems = {path.rpartition(".")[0] for path in paths if is_photo(path)}
    clips = {path for path in paths if path.lower().endswith(".mov") and path[:-4] in stems}
    if clips:
        say(f"{folder}: left out {len(clips):,} clip(s) that belong to a photo, such as {min(clips)}.")
    return [path for path in paths if path not in clips]


def _depth_of_splits(folder: Path, trails: list[list[str]], meaning: str | None) -> int | None:
    """How many folders deep train/ and test/ stand: an archive often unpacks into a folder of its own."""
    depth = 0
    while True:
        names = {trail[depth] if depth < len(trail) else "" for trail in trails}
        splits = {name for name in names if name.lower() in SPLITS}
        if names == splits:
            return depth
        if len(splits) > 1 and meaning != "none":
            other = min(names - splits)
            raise InputError(
                f"{folder} has the split folders {', '.join(sorted(splits))}, and beside them "
                f"{f'the folder {other!r}' if other else 'loose photos'}. "
                "Move those photos into a split folder or elsewhere, or add --folders none."
            )
        if len(names) > 1 or names == {""}:
            return None
        depth += 1


def _assumed_meaning(folder: Path, trails: list[list[str]], assume: bool) -> str:
    nested = [trail for trail in trails if trail]
    if not nested:
        return "none"
    cameras = [
        name for trail in nested for name in [next(filter(_CAMERA_FOLDER.fullmatch, trail), None)] if name
    ]
    if 2 * len(cameras) >= len(nested):
        say(
            f"{folder} has a camera's folders ({cameras[0]}), so its photos count as unlabelled. "
            "Add --folders identity or --folders site if the subfolders mean something."
        )
        return "none"
    if not assume:
        raise UnexplainedFolders(folder, (trail[0] for trail in nested))
    say(f"Taking each subfolder of {folder} as one individual (--folders site or none says otherwise).")
    return "identity"
