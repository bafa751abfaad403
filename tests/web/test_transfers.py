import base64
import io
import zipfile
from pathlib import Path

import pytest
from PIL import ExifTags, Image

from resight.data.table import FILE
from resight.workflows.app import uploads
from resight.workflows.app.workbench import Workbench


def files_under(folder):
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())


def test_odd_file_names_stay_inside_the_upload(client, coat, tmp_path):
    names = ["../x.jpg", "/x.jpg", "..\\..\\x.jpg", "C:/CON.jpg", "<b>/.a\0.JPG", f"{'é' * 300}.jpg", ".jpg"]
    key, answers = client.upload({name: coat(0, shot) for shot, name in enumerate(names)})
    stored = ["x.jpg", "x-2.jpg", "x-3.jpg", "C_/_CON.jpg", "_b_/_a_.JPG", f"{'é' * 60}.jpg", "_.jpg"]
    assert [answer.json()["path"] for answer in answers] == stored
    assert client.add(key, folders="none")["outcome"]["summary"] == "7 sightings added."
    assert files_under(tmp_path) == sorted(
        ["home/herd.resight", *(f"home/herd-photos/{key}/{p}" for p in stored)]
    )


def test_what_is_no_picture_is_refused_with_its_cause(client, coat, tmp_path, monkeypatch):
    files = {"a.jpg": b"<html>", "b.jpg": b"", "c.jpg": coat(0)[:-40], "d.html": coat(0)}
    key, answers = client.upload(files)
    for answer, cause in zip(answers, ("not a picture", "empty", "cut off", "By its name"), strict=True):
        assert answer.status_code == 400 and cause in answer.text and str(tmp_path) not in answer.text
    assert "no photo" in client.post(f"/api/uploads/{key}/add", json={}).text
    monkeypatch.setattr(uploads, "MOST_PHOTOS", 1)
    assert "at most 1" in client.upload({"a.jpg": coat(0), "b.jpg": coat(1)})[1][1].text


@pytest.mark.parametrize(
    ("folders", "identities", "sites"),
    [
        ("identity", ["<i>", "Tom", None], ["Hill"] * 3),
        ("site", [None] * 3, ["<i>", "Tom", "Hill"]),
        ("none", [None] * 3, ["Hill"] * 3),
    ],
)
def test_folders_mean_only_what_the_user_says(client, coat, folders, identities, sites):
    key, _ = client.upload({"all/<i>/1.jpg": coat(0), "all/Tom/deep/2.jpg": coat(1), "all/z.jpg": coat(2)})
    assert client.read("/uploads")[0]["example_subfolders"] == ["<i>", "Tom"]
    assert "what the folders mean" in client.post(f"/api/uploads/{key}/add", json={}).text
    client.add(key, folders=folders, site="Hill")
    found = sorted(client.read("/sightings")["sightings"], key=lambda one: one["file_name"])
    assert [(one["identity"], one["site"]) for one in found] == list(zip(identities, sites, strict=True))


def test_an_upload_outlives_the_server_and_leaves_no_spare_copies(client, catalog, connect, coat):
    first, _ = client.upload({"a.jpg": coat(0), "copy.jpg": coat(0), "b.jpg": coat(1)})
    with Workbench(catalog) as bench:
        restarted = connect(bench)
        assert restarted.add(first)["outcome"]["summary"] == "2 sightings added."
        assert restarted.add(restarted.upload({"again.jpg": coat(1)})[0])["outcome"]["decision"] is None
    client.delete(f"/api/uploads/{first}")  # the first server still takes it for unfinished
    client.delete(f"/api/uploads/{client.upload({'c.jpg': coat(2)})[0]}")
    assert files_under(bench.intake.home) == [f"{first}/a.jpg", f"{first}/b.jpg"]


def test_a_stopped_add_shows_nothing_and_carries_on(catalog, connect, coat):
    client = connect(bench := Workbench(catalog))  # with no background work, so that the test sets the pace
    key, _ = client.upload({"e\u0301.jpg": coat(0)})
    client.post(f"/api/uploads/{key}/add", json={})
    client.post(f"/api/uploads/{key}/stop")
    bench.intake.step()
    assert "Stopped" in client.read("/uploads")[0]["fault"] and catalog.sightings().empty
    client.post(f"/api/uploads/{key}/add", json={})
    bench.intake.step()
    assert Path(catalog.sightings()[FILE][0]).is_file()


def test_a_refused_add_can_be_tried_again(filled, client, coat):
    key, _ = client.upload({"tom/1.jpg": coat(4)})
    assert "letter case" in client.add(key, folders="identity")["fault"]
    assert client.add(key, folders="none")["state"] == "added"


def test_pictures_carry_no_position_and_are_only_those_of_the_catalogue(client, catalog, coat):
    exif = Image.Exif()
    exif.get_ifd(ExifTags.IFD.GPSInfo)[ExifTags.GPS.GPSLatitude] = (1.0, 17.0, 31.0)
    client.add(client.upload({"a.jpg": coat(0, exif=exif, comment="1.29 S")})[0])
    for size in ("small", "large", "whole"):
        image = Image.open(io.BytesIO(client.get(f"/api/sightings/1/picture?size={size}").content))
        assert image.size == (80, 60) and [name for name, _ in image.applist] == ["APP0"]
    Path(catalog.sightings()[FILE][0]).write_bytes(coat(1))
    assert client.get("/api/sightings/1/picture?size=large").content == catalog.store.thumbnail(1)
    for path in (
        "/api/sightings/1/picture?size=whole",
        "/api/sightings/2/picture",
        "/static/%2e%2e/server.py",
    ):
        assert client.get(path).status_code in (400, 404)


def test_every_export_downloads(filled, client):
    details = {"date": "2024-03-01 08:00", "site": "Hill", "species": "Equus quagga"}
    client.decide("correct", sightings=list(range(1, 14)), details=details)
    client.decide("rename", identity="Ann", new_name="=1+1")
    sites = base64.b64encode(b"site,latitude,longitude,timezone\nHill,0.3,36.9,UTC+3\n").decode()
    content = {}
    for form in ("csv", "tsv", "xlsx", "parquet", "mark", "folders", "secr", "wildbook", "camtrap"):
        options = {"format": form, "sites": sites, "occasion": "week", "coordinates": True}
        export = client.post("/api/exports", json=options).raise_for_status().json()
        content[form] = client.get(f"/api/exports/{export['key']}").raise_for_status().content
        assert form != "mark" or export["notes"] == ["Left out 4 sightings with no confirmed name."]
    assert b",=1+1" not in content["csv"] and b"=1+1" in content["csv"]
    assert "herd-secr/traps.txt" in zipfile.ZipFile(io.BytesIO(content["secr"])).namelist()


def test_a_downloaded_table_has_paths_from_the_catalogues_folder(filled, client, coat, tmp_path):
    key, _ = client.upload({"a.jpg": coat(4)})
    client.add(key)
    export = client.post("/api/exports", json={"format": "csv"}).json()
    table = client.get(f"/api/exports/{export['key']}").text
    assert "\n../named/Ann/0-0.jpg," in table and f"\nherd-photos/{key}/a.jpg," in table
    assert str(tmp_path) not in table


def test_review_tells_of_an_uploads_unfamiliar_species(filled, client, coat):
    client.decide("correct", sightings=list(range(1, 10)), details={"species": "plains zebra"})
    client.add(client.upload({"a.jpg": coat(0, 7)})[0], species="zebra")
    card = client.read("/sightings/14/candidates")
    assert card["decision"] == "review" and "has: plains zebra" in card["note"]


def test_no_call_takes_a_path(filled, client, tmp_path):
    (tmp_path / "sites.csv").write_text("site,latitude,longitude\nHill,0.3,36.9\n")
    client.decide("correct", sightings=[1], details={"date": "2024-03-01", "site": "Hill"})
    export = {"format": "secr", "occasion": "day"}
    for more in ({"sites": str(tmp_path / "sites.csv")}, {"out": str(tmp_path / "out")}):
        assert client.post("/api/exports", json=export | more).status_code in (400, 422)
    assert client.post("/api/identify", content=str(tmp_path / "named/Ann/0-0.jpg")).status_code == 400
