import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import av
import pandas as pd
import pytest
from clips import number_in, write_video
from PIL import Image

from resight.catalog import browsing
from resight.catalog.photos import missing_photos
from resight.data.copies import photo_digests
from resight.data.images import decode_all, pictures_of
from resight.data.reading import read_dataset
from resight.errors import InputError
from resight.workflows.catalog import Catalog

TOP, BOTTOM = (0, 0, 64, 20), (0, 24, 64, 24)


@pytest.fixture
def rows(tmp_path):
    """Ann in frames 12, 0 and 5, and an unnamed animal above her in frame 5."""
    rows = {"frame": [12, 0, 5, 5], "bbox": [BOTTOM] * 3 + [TOP], "identity": ["Ann"] * 3 + [None]}
    details = {"track": [1, 1, 1, 2], "date": "2024-03-28 10:00", "site": "Hill", "species": "Equus quagga"}
    return pd.DataFrame({"path": write_video(tmp_path / "clips/v.mp4", 20), **rows, **details})


def frames_shown(table):
    return list(map(number_in, decode_all(pictures_of(table), (24, 64))))


def test_an_individual_is_in_many_frames_but_once_in_each(empty, rows, names):
    empty.add(rows)
    assert names(empty) == ["Ann", "Ann", "Ann", None] and empty.add(rows).decision is None
    assert browsing.in_same_photo(empty.store, 3) == [4] and browsing.sighting(empty.store, 2).frame == 0
    with pytest.raises(InputError, match=r"in frame 5 of .*v\.mp4 twice"):
        empty.name([4], "Ann")


def test_a_catalogue_reads_as_data_and_exports_as_a_table(catalog, rows, tmp_path):
    catalog.add(rows)
    catalog.export(tmp_path / "all.csv")
    for source in (catalog.path, tmp_path / "all.csv"):
        table = read_dataset(source).table
        assert frames_shown(table[5:8]) == [12, 0, 5] and table["track"][5:].tolist() == list("1112")
        assert photo_digests(table).tolist() == catalog.sightings()["digest"].tolist()


def test_boxes_are_changed_and_added_in_their_frame(empty, rows):
    empty.add(rows)
    empty.set_box(1, (0, 30, 64, 18))
    empty.add_box(1, TOP)
    table = empty.sightings()
    assert browsing.in_same_photo(empty.store, 1) == [5]
    assert photo_digests(table).tolist() == table["digest"].tolist()


def test_a_version_1_file_takes_the_new_version_only_with_its_first_frame(tmp_path, described, rows, photo):
    path = tmp_path / "old.resight"
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(Path(__file__).with_name("version_1.sql").read_text())
    before = path.read_bytes()
    with Catalog(path) as catalog:
        digests = catalog.sightings()["digest"].tolist()
        assert len(read_dataset(path).table) == 3 and path.read_bytes() == before
        catalog.store.rows("UPDATE state SET model = 'abc'")  # which the stand-in then takes for its own
        catalog.add(photo("still.jpg"))
        with pytest.raises(InputError, match="twice"):
            catalog.add(rows.assign(identity="Ann"))
        assert catalog.store.value("PRAGMA user_version") == 1
        catalog.add(rows)
        assert catalog.store.value("PRAGMA user_version") == 2
        assert catalog.sightings()["digest"].tolist()[:3] == digests
        for _ in range(3):
            catalog.undo()
        assert catalog.sightings()["identity"].tolist() == ["Ann", "Tom", None]


def test_a_moved_or_retagged_video_is_found_again(empty, rows, tmp_path):
    empty.add(rows)
    shutil.move(tmp_path / "clips", tmp_path / "moved")
    assert len(missing_photos(empty.store)) == 1
    assert "1 photo" in empty.relink(tmp_path / "moved").summary
    with (tmp_path / "moved/v.mp4").open("ab") as video:
        video.write(b"\0\0\0\x0cfreetags")
    empty.relink(tmp_path / "moved")
    table = empty.sightings()
    assert not missing_photos(empty.store) and photo_digests(table).tolist() == table["digest"].tolist()


def test_exports_hold_the_frames_as_pictures(empty, rows, tmp_path):
    other = rows[:1].assign(path=write_video(tmp_path / "w.mp4", 15), identity="Bob")
    empty.add(pd.concat([rows, other]))
    (tmp_path / "sites.csv").write_text("site,latitude,longitude,timezone\nHill,1,2,UTC\n")
    empty.export(tmp_path / "folders", "folders")
    table = read_dataset(tmp_path / "folders/sightings.csv").table
    assert frames_shown(table) == [12, 0, 5, 12] and table["track"].nunique() == 2
    empty.export(tmp_path / "dp", "camtrap", sites=tmp_path / "sites.csv", coordinates=True)
    table = read_dataset(tmp_path / "dp").table
    assert frames_shown(table[:3]) == [12, 0, 5] and table["path"].nunique() == 4
    empty.export(tmp_path / "wildbook", "wildbook")
    assert len(pd.read_excel(tmp_path / "wildbook/encounters-1.xlsx")) == 3
    assert number_in(Image.open(tmp_path / "wildbook/1.jpg")) == 12


def test_a_new_track_becomes_one_individual(empty, rows, names):
    empty.start()
    empty.apply(rows.assign(identity="new", decision="review", match=None, probability=None))
    first, *_, other = names(empty)
    assert names(empty) == [first] * 3 + [other] and first != other


def test_a_long_video_adds_only_a_few_frames(empty, tmp_path):
    empty.add(write_video(tmp_path / "v.mp4", 32, rate=1))
    assert empty.sightings()["frame"].tolist() == list(range(2, 32, 4))


@pytest.mark.parametrize("answer", ["Ann", "new"])
def test_an_animal_that_a_person_saw_in_an_empty_frame_is_not_dropped(empty, rows, answer):
    empty.start()
    reviewed = rows[:2].assign(bbox=[BOTTOM, "empty"], decision="review", match=None, probability=None)
    with pytest.raises(InputError, match="row 1 names an animal"):
        empty.apply(reviewed.assign(identity=[None, answer]))


def test_a_frame_is_dated_from_the_start_of_its_video(empty, tmp_path):
    def date(stream: av.VideoStream):
        stream.container.metadata["creation_time"] = "2024-03-28T10:00:00Z"

    empty.add(write_video(tmp_path / "v.mp4", 25, prepare=date))
    assert empty.sightings()["date"].astype(str).tolist() == [f"2024-03-28 10:00:0{n}" for n in range(3)]
