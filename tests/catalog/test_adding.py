import io
import shutil

import pandas as pd
import pytest
from PIL import Image

from resight.catalog.store import Store
from resight.data.copies import photo_digests
from resight.data.reading import ReadOptions, read_dataset
from resight.data.table import FILE
from resight.errors import InputError
from resight.workflows.catalog import Catalog

BY_NAME = ReadOptions(folders="identity")


def test_the_store_gives_the_one_table_with_features_and_thumbnails(empty, sheet, photo):
    photo("a.jpg", taken="2024:03:01 06:30:00", gps=True)
    empty.add(
        sheet("path,identity,bbox,side,sighting,note", 'a.jpg,007,"[5,5,30,20]",L,S1,=1+1', "b.jpg,7,,,,")
    )
    before = empty.path.read_bytes()
    with Store(empty.path) as store:
        table = store.sightings()
        assert table["identity"].tolist() == ["007", "7"] and table["sighting"].tolist() == [1, 2]
        first = table.iloc[0]
        assert (first["path"], first["bbox"], first["side"]) == ("a.jpg", (5, 5, 30, 20), "left")
        assert (first["date"], first["own_sighting"], first["note"]) == (
            pd.Timestamp("2024-03-01 06:30"),
            "S1",
            "=1+1",
        )
        assert table["digest"].tolist() == photo_digests(table).tolist()
        expected = [(number, f"spots {digest}".encode()) for number, digest in enumerate(table["digest"], 1)]
        assert list(store.features("markings", "spots")) == expected
        assert list(store.features("identity", "another model")) == []
        small = Image.open(io.BytesIO(store.thumbnail(table["sighting"][0])))
        assert small.size == (30, 20) and not small.getexif()
    assert empty.path.read_bytes() == before
    assert list(empty.path.parent.glob("herd.resight*")) == [empty.path]


def test_adding_again_changes_no_byte_even_under_other_file_names(catalog, tmp_path, described):
    shutil.copytree(tmp_path / "photos", tmp_path / "copy")
    (tmp_path / "copy/Ann/1.jpg").rename(tmp_path / "copy/Ann/renamed.jpg")
    before = catalog.path.read_bytes()
    for folder in ("photos", "copy"):
        assert catalog.add(tmp_path / folder, options=BY_NAME).decision is None
    assert catalog.path.read_bytes() == before and len(described) == 5


def test_subfolders_are_never_assumed_to_be_names(empty, photo, tmp_path):
    photo("sites/north/1.jpg"), photo("card/DCIM/100CANON/1.jpg")
    with pytest.raises(InputError, match=r"north.*--folders identity"):
        empty.add(tmp_path / "sites")
    assert not empty.path.exists()
    empty.add(tmp_path / "card")
    empty.add(tmp_path / "sites", options=ReadOptions(folders="site"))
    assert empty.sightings()[["identity", "site"]].to_numpy().tolist() == [[None, None], [None, "north"]]


def test_an_interrupted_add_shows_nothing_and_carries_on(empty, photo, tmp_path, described):
    for number in range(40):
        photo(f"many/{number}.jpg")

    def interrupt(done, total):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        empty.add(tmp_path / "many", on_progress=interrupt)
    assert empty.sightings().empty
    steps = []
    empty.add(tmp_path / "many", on_progress=lambda *step: steps.append(step))
    assert (len(empty.sightings()), len(described), steps) == (40, 40, [(16, 24), (24, 24)])


def test_unreadable_pictures_are_named_and_left_out(empty, sheet, photo, tmp_path, capsys, names):
    table = sheet("path,identity,bbox", "cut.jpg,A,", "gone.jpg,B,", 'far.jpg,C,"[99,99,5,5]"', "good.jpg,D,")
    (tmp_path / "cut.jpg").write_bytes((tmp_path / "cut.jpg").read_bytes()[:900])
    (tmp_path / "gone.jpg").unlink()
    empty.add(table)
    said = capsys.readouterr().err
    assert names(empty) == ["D"] and [said.count(f"{name}.jpg") for name in ("cut", "gone", "far")] == [
        1,
        1,
        1,
    ]
    assert empty.add(table).decision is None


def test_adding_again_fills_blanks_but_keeps_decisions(empty, sheet, names):
    empty.add(sheet("path,identity,site", "a.jpg,Ann,north", "b.jpg,,", "c.jpg,Cy,"))
    empty.unname([3])
    again = sheet("path,identity,site,age", "a.jpg,Tom,south,4", "b.jpg,Bob,east,", "c.jpg,Cy,,")
    assert "--overwrite" in empty.add(again).notes[-1]
    assert names(empty) == ["Ann", "Bob", None]
    assert empty.sightings()[["site", "age"]].to_numpy().tolist()[:2] == [["north", "4"], ["east", None]]
    empty.add(again, overwrite=True)
    assert names(empty) == ["Tom", "Bob", "Cy"]


def test_a_folder_follows_a_rename_and_merge_only_where_its_photos_show_it(catalog, photo, tmp_path, names):
    catalog.rename("Ann", "Anna"), catalog.merge("Anna", "Tom")
    photo("photos/Ann/3.jpg"), photo("elsewhere/Ann/1.jpg")
    catalog.add(tmp_path / "photos", options=BY_NAME)
    assert "became 'Tom'" in catalog.add(tmp_path / "elsewhere", options=BY_NAME).notes[0]
    assert names(catalog)[5:] == ["Tom", "Ann"]


def test_one_photo_under_two_names_gets_neither(empty, sheet, photo, tmp_path, names):
    shutil.copy(photo("a.jpg"), tmp_path / "b.jpg")
    outcome = empty.add(sheet("path,identity", "a.jpg,Ann", "b.jpg,Tom"))
    assert names(empty) == [None] and "b.jpg ('Tom')" in outcome.notes[1]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [(['x.jpg,Cy,"[0,0,9,9]"', 'x.jpg,Cy,"[20,0,9,9]"'], "x.jpg twice"), (["x.jpg,TOM,"], "'TOM'.*'Tom'")],
)
def test_a_clash_is_refused_before_any_picture_is_described(catalog, sheet, described, rows, cause):
    with pytest.raises(InputError, match=cause):
        catalog.add(sheet("path,identity,bbox", *rows))
    assert len(described) == len(catalog.sightings()) == 5


def test_encounters_that_only_share_a_label_stay_apart(empty, sheet):
    header = "path,encounter,date"
    empty.add(sheet(header, "a.jpg,1,2023-05-01"))
    empty.add(sheet(header, "b.jpg,1,2024-05-01"))
    empty.add(sheet(header, "b.jpg,1,2024-05-01", "c.jpg,1,"))  # a table that has grown
    empty.add(sheet(header, "d.jpg,1,2023-05-01"))  # the same day and site
    assert empty.sightings()["encounter"].tolist() == ["1", "1 (2)", "1 (2)", "1"]


@pytest.mark.parametrize("bursts", [False, True])
def test_a_burst_is_an_encounter_only_when_the_user_says_so(empty, sheet, photo, bursts):
    clocks = {"a": "06:00:00", "b": "06:00:50", "c": "06:01:40", "d": "06:03:00", "e": "06:00:10"}
    for name, clock in (clocks | {"f": "09:00:00", "g": "09:00:05"}).items():
        photo(f"{name}.jpg", taken=f"2024:03:01 {clock}")
    rows = [
        "a.jpg,N,",
        "b.jpg,N,",
        "c.jpg,N,",
        "d.jpg,N,",
        "e.jpg,S,",
        "f.jpg,S,Ann",
        "g.jpg,S,Tom",
        "h.jpg,S,",
    ]
    empty.add(sheet("path,site,identity", *rows), bursts=bursts)
    groups = pd.factorize(empty.sightings()["encounter"])[0].tolist()
    assert groups == ([0, 0, 0, 1, 2, -1, -1, -1] if bursts else [-1] * 8)


def test_a_catalogue_travels_with_its_photos_or_alone(catalog, tmp_path):
    shutil.copytree(tmp_path / "photos", tmp_path / "disk/photos")
    (tmp_path / "alone").mkdir()
    for folder, photos in (("disk", "disk/photos"), ("alone", "photos")):
        with Catalog(shutil.copy(catalog.path, tmp_path / folder)) as copy:
            assert copy.sightings()[FILE][0] == str(tmp_path / photos / "Ann/1.jpg")


def test_moved_photos_are_found_by_their_bytes(catalog, tmp_path):
    (tmp_path / "photos").rename(tmp_path / "moved")
    (tmp_path / "moved/Ann/1.jpg").rename(tmp_path / "moved/other.jpg")
    (tmp_path / "moved/Bob").rename(tmp_path / "Bob")
    outcome = catalog.relink(tmp_path / "moved")
    assert "4 photos" in outcome.summary and "Still missing: 1 photo" in outcome.notes[0]
    catalog.add(tmp_path / "Bob")
    assert catalog.sightings()["path"].tolist()[:3] == ["moved/other.jpg", "moved/Ann/2.jpg", "Bob/1.jpg"]


@pytest.mark.parametrize("notice", [lambda c, folder: c.add(folder, options=BY_NAME), Catalog.relink])
def test_a_photo_with_new_tags_is_the_same_sighting(catalog, photo, tmp_path, described, notice):
    photo("photos/Ann/1.jpg", gps=True)
    assert "1 photo" in notice(catalog, tmp_path / "photos").summary
    table = catalog.sightings()
    assert table["digest"].tolist() == photo_digests(table).tolist()
    assert len(table) == len(described) == len(list(catalog.store.features("markings", "spots"))) == 5


def test_another_photo_in_an_old_place_is_another_sighting(catalog, photo, tmp_path, names):
    photo("other.jpg").replace(tmp_path / "photos/Ann/1.jpg")
    catalog.add(tmp_path / "photos", options=ReadOptions(folders="none"))
    assert names(catalog) == ["Ann", "Ann", "Bob", "Tom", "Tom", None]


def test_a_catalogue_is_data(catalog, sheet):
    catalog.add(sheet("path,split,camera,species", "x.jpg,gallery,c1,Zebra"))
    table = read_dataset(catalog.path).table
    assert table["identity"].tolist() == ["Ann", "Ann", "Bob", "Tom", "Tom", None]
    assert set(table) == {"path", "identity", FILE, "resight_id", "species", "camera", "original_split"}
    assert len(read_dataset(f"{catalog.path}::zebra").table) == 1
