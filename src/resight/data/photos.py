"""Finding the photos in a folder, without opening any."""

import os
from pathlib import Path

from resight.errors import InputError

PHOTO_SUFFIXES = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".tif", ".tiff", ".webp", ".bmp", ".gif"),
    *(".heic", ".heif", ".hif", ".avif", ".ppm", ".pgm"),
)
VIDEO_SUFFIXES = (".mp4", ".mov", ".avi", ".mkv", ".m4v", ".mpg", ".mpeg", ".mts", ".wmv", ".webm")
_SYSTEM_FOLDERS = {"__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information", "lost+found"}


def is_photo(name: str) -> bool:
    return name.lower().endswith(PHOTO_SUFFIXES)


def listing(folder: Path) -> tuple[list[str], list[str]]:
    """The sorted names of a folder's photos and of its subfolders, without hidden and system ones."""
    photos, subfolders = [], []
    try:
        with os.scandir(folder) as entries:
            for entry in entries:
                if entry.name.startswith(".") or entry.name in _SYSTEM_FOLDERS:
                    continue
                if entry.is_dir():
                    subfolders.append(entry.name)
                elif is_photo(entry.name):
                    photos.append(entry.name)
    except OSError as fault:
        raise InputError(f"Cannot list the folder {folder}: {fault.strerror}.") from None
    return sorted(photos), sorted(subfolders)


def photos_under(folder: Path, _above: frozenset[Path] = frozenset()) -> list[str]:
    """Every photo at any depth, relative to `folder` and with forward slashes."""
    real = folder.resolve()
    if real in _above:  # a link that leads back up
        return []
    photos, subfolders = listing(folder)
    for name in subfolders:
        photos += [f"{name}/{path}" for path in photos_under(folder / name, _above | {real})]
    return photos
