"""Photos that arrive through the app. Each upload is a folder beside the catalogue, and stays their home.

While an upload is unfinished, it has a list of what has arrived, so that it outlives the server.
"""

import json
import os
import re
import shutil
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import chain, count
from pathlib import Path, PurePosixPath
from uuid import uuid4

import pandas as pd

from resight.catalog.exports.labels import folder_name
from resight.catalog.store import Store
from resight.data.catalog_file import photo_file
from resight.data.cells import tidy
from resight.data.copies import file_digests
from resight.data.images import Picture, UnreadablePicture, thumbnail
from resight.data.photos import is_photo
from resight.errors import InputError

MOST_BYTES = 100_000_000  # of one photo
MOST_PHOTOS = 20_000  # in one upload
LIST = ".unfinished.jsonl"
_SPARE_BYTES = 200_000_000  # of the disk, for the catalogue itself
_DEEPEST = 3  # folders that are kept of a photo's path


class Upload:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.names: dict[str, str] = {}  # what each stored photo was called, by its path in the folder
        self.is_open = True  # to more photos
        self.lock = threading.Lock()
        with (folder / LIST).open("a+", encoding="ascii", errors="replace") as lines:
            lines.seek(0)
            for line in lines:
                with suppress(ValueError):  # a line that a kill cut off
                    stored, name = json.loads(line)
                    if (folder / stored).resolve().is_relative_to(folder.resolve()):
                        self.names[stored] = name

    @contextmanager
    def arriving(self, name: str, size: int) -> Iterator[Path]:
        """Refuse at once, or yield a file to write the photo to and then `keep`."""
        if not is_photo(name):
            raise InputError("By its name, it is no JPEG, PNG, TIFF, WebP, BMP or HEIC photo.")
        if len(self.names) >= MOST_PHOTOS:
            raise InputError(
                f"An upload holds at most {MOST_PHOTOS:,} photos. Add these, then bring the rest."
            )
        self._require_open()
        if shutil.disk_usage(self.folder).free < size + _SPARE_BYTES:
            raise InputError("The catalogue's disk is nearly full. Make room, and bring the photo again.")
        scratch = self.folder / f".partial-{uuid4().hex}"
        try:
            yield scratch
        finally:
            scratch.unlink(missing_ok=True)

    def keep(self, scratch: Path, name: str) -> str:
        """Returns the photo's path in the upload: `name` made safe, and never that of another photo."""
        with called(scratch, "it"):
            thumbnail(Picture(scratch), 64)
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        *folders, last = _parts(name)
        stem, _, suffix = last.rpartition(".")
        home = self.folder.joinpath(*map(folder_name, folders[:_DEEPEST]))
        endings = chain([""], (f"-{number}" for number in count(2)))
        files = (home / f"{folder_name(stem) or '_'}{ending}.{suffix}" for ending in endings)
        with self.lock:
            self._require_open()
            home.mkdir(parents=True, exist_ok=True)
            file = scratch.rename(next(file for file in files if not file.exists()))
            stored = file.relative_to(self.folder).as_posix()
            with (self.folder / LIST).open("a", encoding="ascii") as lines:
                lines.write("\n" + json.dumps([stored, name]))
            self.names[stored] = name
        return stored

    def subfolders(self) -> dict[str, str | None]:
        """Each photo's folder, as the user spelled it. One folder that wraps all others does not count."""
        trails = {stored: _parts(name)[:-1] for stored, name in self.names.copy().items()}
        tops = {trail[0] if trail else None for trail in trails.values()}
        depth = int(len(tops) == 1 and any(len(trail) > 1 for trail in trails.values()))
        return {stored: trail[depth] if trail[depth:] else None for stored, trail in trails.items()}

    def table(self, folders: str | None) -> pd.DataFrame:
        """`folders` is the column that the subfolders fill, if any. Photos arrive in no fixed order."""
        subfolders = self.subfolders()
        paths = sorted(subfolders)
        columns: dict[str, list] = {"path": [str(self.folder / path) for path in paths]}
        if folders:
            columns[folders] = [subfolders[path] for path in paths]
        return pd.DataFrame(columns, dtype=object)

    def finish(self, store: Store) -> None:
        """Delete the copies that the catalogue has no use for, not even in an undo."""
        for file, content in file_digests(str(self.folder / stored) for stored in self.names).items():
            held = store.rows("SELECT * FROM photos WHERE content = ?", content.hex())
            with suppress(FileNotFoundError):  # the catalogue's own is lost, so this may be the last
                if not held or not Path(file).samefile(photo_file(held[0], store.home)):
                    Path(file).unlink()
        for leftover in (*self.folder.glob(".partial-*"), self.folder / LIST):
            leftover.unlink(missing_ok=True)
        for folder, _, _ in os.walk(self.folder, topdown=False):
            with suppress(OSError):  # unless it is empty
                Path(folder).rmdir()

    def _require_open(self) -> None:
        if not self.is_open:
            raise InputError("This upload takes no more photos. Start another.")


@contextmanager
def called(scratch: Path, name: str) -> Iterator[None]:
    """Speak of an unreadable scratch file by a name that the user knows."""
    try:
        yield
    except InputError as fault:
        raise UnreadablePicture(str(fault).replace(str(scratch), name)) from None


def _parts(name: str) -> list[str]:
    plain = re.sub(r"[\ud800-\udfff]", "_", tidy(name)).replace("\\", "/")
    return [part for part in PurePosixPath(plain).parts if part.strip("./")]
