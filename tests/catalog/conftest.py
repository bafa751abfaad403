import hashlib
from pathlib import Path

import numpy as np
import pytest
from PIL import ExifTags, Image

from resight.data.options import ReadOptions
from resight.workflows import cataloguing
from resight.workflows.catalog import Catalog


@pytest.fixture
def described(monkeypatch):
    """Puts a stand-in in the model's place, and lists the model and purposes of each picture it describes."""
    calls = []

    class StandIn:
        def __init__(self, model, markings):
            self.fingerprints = {"identity": model} | ({"markings": "spots"} if markings else {})

        def describe(self, table):
            for row, digest in enumerate(table["digest"]):
                calls.append(tuple(self.fingerprints.values()))
                yield (
                    row,
                    {
                        purpose: f"{made_by} {digest}".encode()
                        for purpose, made_by in self.fingerprints.items()
                    },
                )

    monkeypatch.setattr(cataloguing, "load_describer", StandIn)
    return calls


@pytest.fixture
def photo(tmp_path):
    """Writes a 60×40 photo, whose pixels depend on its path."""

    def write(path, taken=None, gps=False):
        rng = np.random.default_rng(list(hashlib.sha256(path.encode()).digest()))
        exif = Image.Exif()
        if taken:
            exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = taken
        if gps:
            exif.get_ifd(ExifTags.IFD.GPSInfo)[ExifTags.GPS.GPSLatitude] = (1.0, 17.0, 31.0)
        file = Path(tmp_path, path)
        file.parent.mkdir(parents=True, exist_ok=True)
        pixels = rng.integers(256, size=(40, 60, 3), dtype=np.uint8)
        Image.fromarray(pixels).save(file, exif=exif if taken or gps else b"")
        return file

    return write


@pytest.fixture
def sheet(tmp_path, photo):
    """Writes a CSV file whose first column is the path, and the photos that are not there yet."""

    def write(*lines, name="sheet.csv"):
        for path in (line.split(",")[0] for line in lines[1:]):
            if not (tmp_path / path).exists():
                photo(path)
        (tmp_path / name).write_text("\n".join(lines), encoding="utf-8")
        return tmp_path / name

    return write


@pytest.fixture
def empty(tmp_path, described):
    with Catalog(tmp_path / "herd.resight") as catalog:
        yield catalog


@pytest.fixture
def catalog(empty, photo, tmp_path):
    """Sightings 1 and 2 are Ann, 3 is Bob, and 4 and 5 are Tom."""
    for path in ("Ann/1", "Ann/2", "Bob/1", "Tom/1", "Tom/2"):
        photo(f"photos/{path}.jpg")
    empty.add(tmp_path / "photos", options=ReadOptions(folders="identity"))
    return empty


@pytest.fixture
def names():
    return lambda catalog: catalog.sightings()["identity"].tolist()
