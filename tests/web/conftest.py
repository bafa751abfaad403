import io
import shutil
import time
from pathlib import Path

import pytest
from fastapi.testclient import TestClient
from PIL import Image

from resight.data.options import ReadOptions
from resight.web.guard import Access
from resight.web.server import create_app
from resight.workflows.app.workbench import Workbench
from resight.workflows.catalog import Catalog


class Client(TestClient):
    def read(self, path, **query):
        return self.get(f"/api{path}", params=query).raise_for_status().json()

    def decide(self, action, **body):
        body = body if action in ("undo", "add-box") else {"seen": self.read("/status")["revision"]} | body
        return self.post(f"/api/decisions/{action}", json=body)

    def upload(self, files):
        """The upload's key, and the answer to each file."""
        key = self.post("/api/uploads").json()["key"]
        address = f"/api/uploads/{key}/photos"
        return key, [self.post(address, params={"name": name}, content=data) for name, data in files.items()]

    def add(self, key, **meaning):
        self.post(f"/api/uploads/{key}/add", json=meaning).raise_for_status()
        return self.until("/uploads", lambda reports: reports[-1]["state"] in ("added", "open"))[-1]

    def until(self, path, is_ready):
        deadline = time.monotonic() + 120
        while not is_ready(answer := self.read(path)):
            assert time.monotonic() < deadline, answer
            time.sleep(0.03)
        return answer


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


@pytest.fixture
def catalog(tmp_path, tiny_vit):
    with Catalog(tmp_path / "home" / "herd.resight") as catalog:
        catalog.start(tiny_vit, markings=False)
        yield catalog


@pytest.fixture
def connect(catalog):
    return lambda bench, access=None: Client(create_app(bench, access or Access()), "http://127.0.0.1:8737")


@pytest.fixture
def client(catalog, connect):
    with Workbench(catalog) as bench, connect(bench) as client:
        yield client


@pytest.fixture
def coat():
    """A JPEG of an animal that even a random model knows again: its coat is one of six colours."""

    def encode(animal, shot=0, **saving):
        colour = [255 * (animal + 1 >> bit & 1) for bit in range(3)]
        image = Image.new("RGB", (80, 60), tuple(colour))
        image.paste((128, 128, 128), (5 * shot, 10, 5 * shot + 6, 16))
        image.save(encoded := io.BytesIO(), "JPEG", **saving)
        return encoded.getvalue()

    return encode


@pytest.fixture
def filled(catalog, coat, tmp_path):
    """Sightings 1 to 3 are Ann, 4 to 6 Bob and 7 to 9 Tom. Unnamed: 10 is Ann, and 11 to 13 one stranger."""
    shots = [(name, animal, shot) for animal, name in enumerate(("Ann", "Bob", "Tom")) for shot in range(3)]
    for name, animal, shot in [*shots, ("~", 0, 5), ("~", 3, 0), ("~", 3, 1), ("~", 3, 2)]:
        file = Path(tmp_path, "loose" if name == "~" else f"named/{name}", f"{animal}-{shot}.jpg")
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(coat(animal, shot))
    catalog.add(tmp_path / "named", options=ReadOptions(folders="identity"))
    catalog.add(tmp_path / "loose")


@pytest.fixture(scope="session")
def chromium():
    return next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
