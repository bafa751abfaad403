"""MegaDetector results, Camtrap DP packages and tables of sites."""

import json
from datetime import date, datetime, timedelta

import pytest
from PIL import ExifTags, Image

from resight.data.reading import ReadOptions, read_dataset
from resight.data.sites import read_sites
from resight.errors import InputError


def write_photo(path, orientation=1):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    path.parent.mkdir(exist_ok=True)
    Image.new("RGB", (200, 100)).save(path, exif=exif)


def test_megadetector_gives_confident_animals_in_upright_pixels(tmp_path, capsys):
    write_photo(tmp_path / "Ann/turned.jpg", orientation=6), write_photo(tmp_path / "Tom/pair.jpg")
    animal = {"category": "1", "conf": 0.9, "bbox": [0.1, 0.2, 0.5, 0.25]}
    images = [
        {
            "file": "Ann\\turned.jpg",
            "detections": [animal, animal | {"conf": 0.3}, animal | {"category": "2"}],
        },
        {"file": "Tom/pair.jpg", "detections": [animal, animal | {"bbox": [0.7, 0, 0.3, 1]}]},
        {"file": "gone.jpg", "detections": [animal]},
        {"file": "film.mp4", "detections": [animal]},
        {"file": "broken.jpg", "failure": "Failure image access", "detections": None},
    ]
    results = {
        "info": {"detector_metadata": {"typical_detection_threshold": 0.8}},
        "detection_categories": {"1": "animal", "2": "person"},
        "images": images,
    }
    (tmp_path / "md.json").write_text(json.dumps(results))
    table = read_dataset(tmp_path / "md.json").table
    assert table["bbox"].tolist() == [(10, 40, 50, 50), (20, 20, 100, 25), (140, 0, 60, 100)]
    assert table["identity"].isna().all() and "gone.jpg" in capsys.readouterr().err
    named = read_dataset(tmp_path / "md.json", ReadOptions(folders="identity")).table
    assert named["identity"].tolist() == ["Ann", None, None]


def test_a_camtrap_event_names_its_photos_only_if_a_person_saw_one_animal(tmp_path, capsys):
    def at(hour):
        return f"2024-03-01T0{hour}:00:00+02:00"

    events = ["1,Ann,human", "2,Tom,human", "1,Cy,machine", "1,Di,human"]
    files = ["0.jpg", "1.jpg", "2.jpg", "https://example.org/3.jpg", "blank.jpg"]
    tables = {
        "deployments": ["deploymentID,locationName", "d,ford"],
        "media": [
            "mediaID,deploymentID,timestamp,filePath,fileMediatype",
            *(f"m{n},d,{at(n)},{file},image/jpeg" for n, file in enumerate(files)),
        ],
        "observations": [
            "observationID,deploymentID,mediaID,eventStart,eventEnd,observationType,count,individualID,"
            "classificationMethod",
            *(f"o{n},d,,{at(n)},{at(n)},animal,{event}" for n, event in enumerate(events)),
        ],
    }
    for name, rows in tables.items():
        (tmp_path / f"{name}.csv").write_text("\n".join(rows))
    resources = [{"name": name, "path": f"{name}.csv"} for name in tables]
    (tmp_path / "datapackage.json").write_text(json.dumps({"profile": "camtrap-dp", "resources": resources}))
    table = read_dataset(tmp_path).table
    assert table["identity"].tolist() == ["Ann", None, None] and table["guess"].tolist() == [None, None, "Cy"]
    assert (table["site"][0], table["date"][1].hour) == (
        "ford",
        1,
    ) and "web address" in capsys.readouterr().err


def test_sites_as_people_write_them(tmp_path):
    rows = ["Site;Lat;Long;Time zone;Start;End", "St. Ann;-1,5;36,25;UTC+3;01/03/2024;21/03/2024"]
    rows += ["St. Ann;-1,5;36,25;UTC+3;01/05/2024;02/05/2024", "007;;;;;"]
    (tmp_path / "sites.csv").write_text("\n".join(["Our cameras", *rows]))
    sites = read_sites(tmp_path / "sites.csv")
    site = sites["St. Ann"]
    assert list(sites) == ["St. Ann", "007"] and site.degrees == (-1.5, 36.25)
    assert site.zone.utcoffset(datetime(2024, 3, 1)) == timedelta(hours=3)
    assert [site.worked_on(date(2024, month, 1)) for month in (3, 4, 5)] == [True, False, True]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("place,x,y\nA,1,2", "no column 'site'"),
        ("site,latitude,longitude\nA,576407,13915205", "row 2.*x and y"),
        ("site,latitude\nA,1", "both latitude and longitude"),
        ("site,x,y\nA,1,2\nA,3,4", "row 3.*another position"),
        ('site,x,y\nA,"576,407",2', "thousands"),
        ("site,x,y\nA,1,2\nTotal,1,2", "row 3.*Delete the row"),
        ("site,timezone\nA,Mars", "not a time zone"),
        ("site,start,end\nA,01/02/2024,03/04/2024", "--date-order"),
    ],
)
def test_a_doubtful_table_of_sites_is_refused(tmp_path, text, cause):
    (tmp_path / "sites.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_sites(tmp_path / "sites.csv")
