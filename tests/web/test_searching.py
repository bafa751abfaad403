import shutil
import time

from resight.workflows.app.workbench import Workbench
from resight.workflows.search import search


def settled(client, description, **more):
    deadline = time.monotonic() + 60
    while True:
        answer = client.post("/api/search", json={"description": description, **more})
        if answer.is_error or not (answer.json()["is_loading"] or answer.json()["indexing"]):
            return answer
        assert time.monotonic() < deadline
        time.sleep(0.03)


def test_the_route_agrees_with_the_command_and_follows_changes(filled, catalog, connect, tiny_siglip):
    with Workbench(catalog, tiny_siglip) as bench, connect(bench) as client:
        assert client.post("/api/search", json={"description": "red"}).json()["is_loading"]
        hits = settled(client, "a red animal", top=4).json()["hits"]
        expected = search(catalog.path, "a red animal", model=tiny_siglip, top=4)
        assert [hit["score"] for hit in hits] == expected["score"].tolist()
        catalog.remove([1])
        catalog.set_box(2, (0, 0, 30, 30))
        hits = settled(client, "'; DROP TABLE sightings").json()["hits"]
        assert sorted(hit["sighting"]["number"] for hit in hits) == list(range(2, 14))
        assert "Shorten" in settled(client, "red " * 20).json()["detail"]
        assert "in words" in settled(client, "").json()["detail"]


def test_a_model_that_fails_is_explained_and_tried_again(filled, catalog, connect, tiny_siglip, tmp_path):
    with Workbench(catalog, str(tmp_path / "model")) as bench, connect(bench) as client:
        assert "no model" in settled(client, "red").json()["detail"]
        assert client.read("/status")["fault"] is None
        shutil.copytree(tiny_siglip, tmp_path / "model")
        assert len(settled(client, "red").json()["hits"]) == 13
