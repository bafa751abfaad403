"""Finding the photos and videos in a folder, without opening any."""

import os
from collections.abc import Callable
from pathlib import Path

from resight.errors import InputError

PHOTO_SUFFIXES = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".tif", ".tiff", ".webp", ".bmp", ".gif"),
    *(".heic", ".heif", ".hif", ".avif", ".ppm", ".pgm"),
)
VIDEO_SUFFIXES = (
    *(".mp4", ".mov", ".m4v", ".3gp", ".mkv", ".webm", ".avi"),
    *(".mpg", ".mpeg", ".mts", ".m2ts", ".wmv", ".asf"),
)
_SYSTEM_FOLDERS = {"__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information", "lost+found"}


def is_photo(name: str) -> bool:
    return name.lower().endswith(PHOTO_SUFFIXES)


def is_video(name: str) -> bool:
    return name.lower().endswith(VIDEO_SUFFIXES)


def is_photo_or_video(name: str) -> bool:
    return is_photo(name) or is_video(name)


def listing(folder: Path, wanted: Callable[[str], bool] = is_photo) -> tuple[list[str], list[str]]:
    """The sorted names of a folder's photos and of its subfolders, without hidden and system ones."""
    photos, subfolders = [], []
    try:
        with os.scandir(folder) as entries:
            for entry in entries:
                if entry.name.startswith(".") or entry.name in _SYSTEM_FOLDERS:
                    continue
                if entry.is_dir():
                    subfolders.append(entry.name)
                elif wanted(entry.name):
                    photos.append(entry.name)
    except OSError as fault:
        raise InputError(f"Cannot list the folder {folder}: {fault.strerror}.") from None
    return sorted(photos), sorted(subfolders)


def photos_under(
    folder: Path, wanted: Callable[[str], bool] = is_photo, _above: frozenset[Path] = frozenset()
) -> list[str]:
    """Every photo at any depth, relative to `folder` and with forward slashes."""
    real = folder.resolve()
    if real in _above:  # a link that leads back up
        return []
    photos, subfolders = listing(folder, wanted)
    for name in subfolders:
        photos += [f"{name}/{path}" for path in photos_under(folder / name, wanted, _above | {real})]
    return photos
