import json
from datetime import date

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from resight.catalog.exports.labels import distinct_labels, folder_name, mark_comment, secr_identifier
from resight.catalog.guesses import keep_guesses, open_guesses
from resight.data.reading import read_dataset
from resight.errors import InputError
from resight.workflows.catalog import Catalog


@pytest.fixture
def study(empty, sheet, photo):
    """Sighting 4 has no name, but a guess."""
    photo("a.jpg", gps=True)
    empty.add(
        sheet(
            "path,identity,bbox,date,site,side,encounter,species,sighting,GPS_Lat,length",
            "a.jpg,007,,2024-03-01 06:30,Big Tree,left,e1,Equus quagga,S1,-1.29,=1+1",
            'b.jpg,007,"[6,4,30,20]",2024-03-16 07:00,ford_2,left,,Equus quagga,S2,-1.3,2',
            'b.jpg,../Léa,"[40,4,10,20]",2024-03-16 07:00,ford_2,right,,Equus quagga,S3,-1.3,3',
            "c.jpg,,,2024-03-09 08:00,Big Tree,left,,Equus quagga,S4,,",
            "d.jpg,007,,2024-03-01 06:31,Big Tree,left,e1,Equus quagga,S5,,",
        )
    )
    keep_guesses(empty.store, {4: {"007": 0.8}})
    return empty


@pytest.fixture
def sites(tmp_path):
    rows = [
        "Big Tree,-1.29,36.8,Africa/Nairobi,2024-03-01,2024-03-21",
        "ford_2,-1.3,36.81,UTC+3,2024-03-10,2024-03-21",
    ]
    (tmp_path / "sites.csv").write_text("\n".join(["site,latitude,longitude,timezone,start,end", *rows]))
    return tmp_path / "sites.csv"


def lines(path):
    return [line for line in path.read_text(encoding="utf-8").splitlines() if not line.startswith("#")]


@pytest.mark.parametrize("name", ["all.csv", "deep/all.xlsx"])
def test_a_table_keeps_own_columns_and_comes_back_unchanged(study, tmp_path, name):
    study.export(tmp_path / name)
    table = read_dataset(tmp_path / name).table
    assert table["identity"].tolist() == ["007", "007", "../Léa", None, "007"]
    assert (table["sighting"][0], table["length"][0], table["guess"][3]) == ("S1", "=1+1", "007")
    assert "GPS_Lat" not in table and study.add(tmp_path / name).decision is None
    study.export(tmp_path / "located.csv", coordinates=True)
    assert read_dataset(tmp_path / "located.csv").table["GPS_Lat"][0] == "-1.29"


@pytest.mark.parametrize(
    ("name", "form"), [("sheet.csv", None), ("a.jpg", "mark"), ("herd.resight", "mark"), (".", "folders")]
)
def test_an_export_overwrites_nothing(study, tmp_path, name, form):
    with pytest.raises(InputError, match="overwrites nothing"):
        study.export(tmp_path / name, form, occasion="day")


def test_folders_are_safe_and_carry_no_position(study, tmp_path):
    out = tmp_path / "out"
    assert study.export(out, "folders") == 4
    files = sorted(file.relative_to(out).as_posix() for file in out.rglob("*.jpg"))
    assert files == ["007/1 a.jpg", "007/2 b.jpg", "007/5 d.jpg", "_._Léa/3 b.jpg"]
    assert not Image.open(out / files[0]).getexif() and Image.open(out / files[1]).size == (30, 20)
    assert (out / files[2]).read_bytes() == (tmp_path / "d.jpg").read_bytes()
    assert read_dataset(out / "sightings.csv").table["identity"][2] == "../Léa"


def test_labels_stay_distinct():
    assert distinct_labels(["a/b", "a_b", "A:B", "CON", ".."], folder_name) == {
        "a_b": "a_b",
        "..": "__",
        "A:B": "A_B-2",
        "CON": "_CON",
        "a/b": "a_b-3",
    }
    assert (secr_identifier("a b,#_'c"), mark_comment("a*/;")) == ("a-b----c", "a-/-")


def test_mark_histories_leave_guesses_out(study, tmp_path):
    study.export(tmp_path / "all.inp", occasion="week")
    assert lines(tmp_path / "all.inp")[1:] == ["/* ../Léa */ 001 1;", "/* 007 */ 101 1;"]
    study.export(
        tmp_path / "left.inp", occasion="month", side="left", start=date(2024, 1, 20), end=date(2024, 4, 1)
    )
    assert lines(tmp_path / "left.inp")[1:] == ["/* 007 */ 0010 1;"]


def test_secr_has_planar_traps_with_usage_and_no_true_position(study, sites, tmp_path):
    study.export(tmp_path / "secr", "secr", occasion="7", sites=sites)
    assert lines(tmp_path / "secr/captures.txt") == [
        "1 ..-Léa 3 ford-2",
        "1 007 1 Big-Tree",
        "1 007 3 ford-2",
    ]
    traps = [line.split() for line in lines(tmp_path / "secr/traps.txt")]
    assert [(trap[0], trap[3]) for trap in traps] == [("Big-Tree", "111"), ("ford-2", "011")]
    assert np.array([trap[1:3] for trap in traps], float) == pytest.approx(
        np.array([[0, 1112], [1112, 0]]), abs=1
    )


def test_wildbook_gets_a_row_an_encounter_and_guesses_unapproved(study, tmp_path):
    study.export(tmp_path / "book", "wildbook")
    rows = pd.read_excel(tmp_path / "book/encounters-1.xlsx", dtype=str).rename(
        columns=lambda c: c.split(".")[1]
    )
    assert rows["individualID"].tolist() == ["007", "007", "007", "../Léa"]
    assert rows["state"].tolist() == ["approved", "unapproved", "approved", "approved"]
    first = rows.loc[0, ["genus", "specificEpithet", "year", "locationID", "mediaAsset0", "mediaAsset1"]]
    assert first.tolist() == ["Equus", "quagga", "2024", "Big Tree", "1.jpg", "5.jpg"]
    assert "decimalLatitude" not in rows and not Image.open(tmp_path / "book/1.jpg").getexif()


def test_wildbook_keeps_the_first_hour_and_minute_and_makes_up_no_time(study, tmp_path):
    study.correct([1], date="2024-03-01 00:35")
    study.correct([4], date="2024-03-09")
    study.export(tmp_path / "book", "wildbook")
    times = pd.read_excel(tmp_path / "book/encounters-1.xlsx")[["Encounter.hour", "Encounter.minutes"]]
    assert times.fillna(-1).to_numpy().tolist() == [[0, 35], [-1, -1], [7, 0], [7, 0]]


@pytest.mark.parametrize("form", ["wildbook", "camtrap"])
def test_one_scientific_name_is_not_given_to_two_species(study, sites, tmp_path, form):
    study.correct([3], species="giraffe")
    with pytest.raises(InputError, match="--species: Equus quagga, giraffe"):
        study.export(tmp_path / "out", form, sites=sites, coordinates=True, scientific_name="Equus quagga")


def test_choosing_dates_counts_the_sightings_that_have_none(study, tmp_path):
    study.correct([2], date=None)
    notes = []
    study.export(tmp_path / "all.inp", occasion=7, start=date(2024, 3, 1), on_note=notes.append)
    assert "Left out 1 sighting with no date." in notes


def test_camtrap_dp_out_and_in(study, sites, tmp_path):
    study.export(tmp_path / "dp", "camtrap", sites=sites, coordinates=True)
    seen = pd.read_csv(tmp_path / "dp/observations.csv")
    assert seen["classificationMethod"].tolist() == ["human"] * 3 + ["machine", "human"]
    assert seen.loc[1, ["bboxX", "bboxY", "bboxWidth", "bboxHeight"]].tolist() == [0.1, 0.1, 0.5, 0.5]
    assert (seen["eventStart"][0], seen["classificationProbability"][3]) == ("2024-03-01T06:30:00+03:00", 0.8)
    assert json.loads((tmp_path / "dp/datapackage.json").read_text())["temporal"]["end"] == "2024-03-21"
    with Catalog(tmp_path / "again.resight") as again:
        again.add(tmp_path / "dp")
        columns = ["identity", "bbox", "side", "species", "date", "site", "encounter", "digest"]
        assert again.sightings()[columns].equals(study.sightings()[columns])
        assert open_guesses(again.store) == open_guesses(study.store)


@pytest.mark.parametrize(
    ("form", "options", "cause"),
    [
        (None, {}, "--format"),
        ("mark", {}, "--occasion"),
        ("mark", {"occasion": "day", "start": date(1970, 1, 1)}, "clock"),
        ("table", {"species": "lion"}, "Equus quagga"),
        ("secr", {"occasion": "day"}, "--sites"),
        ("camtrap", {}, "--coordinates"),
        ("wildbook", {"scientific_name": "zebra"}, "scientific name"),
    ],
)
def test_a_refused_export_leaves_nothing(study, tmp_path, form, options, cause):
    before = set(tmp_path.iterdir())
    with pytest.raises(InputError, match=cause):
        study.export(tmp_path / "out", form, **options)
    assert set(tmp_path.iterdir()) == before


def test_a_sighting_at_a_site_that_was_not_working_is_refused(study, sites, tmp_path):
    study.correct([2], date="2024-03-02")
    with pytest.raises(InputError, match=r"Sighting 2 .* not working"):
        study.export(tmp_path / "secr", "secr", occasion="day", sites=sites)
