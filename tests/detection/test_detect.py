import numpy as np
import pandas as pd
import pytest
from clips import write_video
from PIL import Image
from scipy import ndimage

from resight.data.images import decode, upright_size
from resight.data.options import ReadOptions
from resight.data.reading import read_dataset
from resight.data.table import FILE
from resight.errors import InputError
from resight.inference.detectors.found import Found
from resight.workflows.catalog import Catalog
from resight.workflows.detect import detect
from resight.workflows.detection import finding, resuming


class BrightSpots:
    """It finds each twice, as detectors do."""

    def find(self, picture):
        height, width = upright_size(picture)
        spots = ndimage.find_objects(ndimage.label(decode(picture, (height, width))[..., 0] > 128)[0])
        corners = np.reshape([(x.start, y.start, x.stop, y.stop) for y, x in spots * 2], (-1, 4))
        return Found(
            corners / (width, height, width, height), np.full(len(corners), 0.9), ["cat"] * len(corners)
        )


@pytest.fixture(autouse=True)
def bright_spots(monkeypatch, tmp_path):
    monkeypatch.setattr(finding, "load_detector", lambda _: BrightSpots())
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


def scene(*places):
    pixels = np.zeros((64, 96, 3), np.uint8)
    for x, y in places:
        pixels[y : y + 16, x : x + 20] = 255, 200, 3 * x
    return pixels


@pytest.fixture
def card(tmp_path):
    folder = tmp_path / "card"
    for name, places in (("Ann/one", [(8, 8)]), ("Ann/two", [(4, 4), (60, 40)]), ("Bob/none", [])):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(scene(*places)).save(folder / f"{name}.png")
    write_video(folder / "Bob/alone.mp4", [scene((2 * t, 8)) for t in range(30)])
    write_video(folder / "Bob/pair.mp4", [scene((2 * t, 4), (70 - 2 * t, 40)) for t in range(10)])
    (folder / "Bob/broken.mp4").touch()
    return folder


def test_the_table_reads_back_from_anywhere_without_its_empty_pictures(card, tmp_path, capsys):
    out, report = tmp_path / "elsewhere/boxes.csv", tmp_path / "boxes.html"
    found = detect(card, out, report=report)
    assert capsys.readouterr().err.count("broken.mp4") == 1
    assert found["bbox"][found["path"] == "Bob/none.png"].tolist() == ["empty"]
    assert found["bbox"][0] == (8, 8, 20, 16) and found["identity"].isna().all() and "species" not in found
    assert found.groupby("track").size().to_dict() == {"1": 12, "2": 4, "3": 4}
    assert report.read_text().count('class="box"') == len(found) - 1
    for source in (out, found):
        table = read_dataset(source).table
        assert table[FILE].tolist() == found[FILE][found["bbox"] != "empty"].tolist()
        assert table["bbox"].notna().all()


@pytest.mark.parametrize("suffix", ["xlsx", "parquet"])
def test_other_kinds_of_table_read_back_too(card, tmp_path, suffix):
    found = detect(card, tmp_path / f"boxes.{suffix}")
    table = read_dataset(tmp_path / f"boxes.{suffix}").table
    assert table[["bbox", "frame"]].to_numpy().tolist() == (
        found[found["bbox"] != "empty"][["bbox", "frame"]].to_numpy().tolist()
    )


def test_own_columns_travel_and_given_boxes_are_only_linked(card):
    rows = {"path": ["Bob/pair.mp4"] * 2 + ["Ann/two.png"], "frame": [0, 1, None], "note": list("abc")}
    table = pd.DataFrame(rows | {"bbox": ["1 1 30 30", "2 1 30 30", None]})
    found = detect(table, options=ReadOptions(root=card))
    assert found["note"].tolist() == list("abcc") and found["track"].tolist() == ["1", "1", None, None]
    assert found["bbox"][1] == (2, 1, 30, 30)


def test_two_animals_share_nothing_that_was_said_of_one(card):
    table = pd.DataFrame({"path": ["Ann/one.png", "Ann/two.png"], "encounter": ["a", "b"], "side": "left"})
    found = detect(table, options=ReadOptions(root=card))
    assert found[["encounter", "side"]].to_numpy().tolist() == [["a", "left"], [None, None], [None, None]]


def test_a_stopped_search_goes_on_but_not_with_other_files_or_settings(card, monkeypatch):
    looked_at, find = [], BrightSpots.find

    def find_until_stopped(self, picture):
        looked_at.append(picture)
        if len(looked_at) == 10:
            raise KeyboardInterrupt
        return find(self, picture)

    whole = detect(card, threshold=0.1)
    monkeypatch.setattr(resuming, "_PICTURES_PER_STEP", 4)
    monkeypatch.setattr(resuming.cache, "is_worth_keeping", lambda _: True)
    monkeypatch.setattr(BrightSpots, "find", find_until_stopped)
    with pytest.raises(KeyboardInterrupt):
        detect(card)
    assert detect(card).equals(whole) and len(looked_at) == 10 + 19 - 8
    Image.fromarray(scene()).save(card / "Ann/one.png")
    assert detect(card)["bbox"][0] == "empty" and len(looked_at) == 21 + 4
    detect(card, threshold=0.2)
    assert len(looked_at) == 25 + 19


def test_detect_keeps_a_table_that_was_edited(card, tmp_path):
    out = tmp_path / "boxes.csv"
    for _ in range(2):
        detect(card / "Ann", out)
    out.write_text(out.read_text().replace("cat", "jaguar"))
    with pytest.raises(InputError, match="not as Resight wrote it"):
        detect(card / "Ann", out)


def test_add_and_identify_find_the_animals_themselves(card, tmp_path, tiny_vit):
    with Catalog(tmp_path / "herd.resight") as catalog:
        named = {"detect": True, "options": ReadOptions(folders="identity")}
        catalog.add(card, model=tiny_vit, markings=False, **named)
        table = catalog.sightings().fillna({"identity": ""})
        assert table.groupby(["path", "identity"]).size().to_dict() == {
            ("card/Ann/one.png", "Ann"): 1,
            ("card/Ann/two.png", ""): 2,
            ("card/Bob/alone.mp4", "Bob"): 8,
            ("card/Bob/pair.mp4", ""): 8,
        }
        assert catalog.add(card, **named).decision is None
        out = tmp_path / "answers.csv"
        answers = catalog.identify(card, out, report=tmp_path / "answers.html", **named)
        assert answers["identity"][answers["bbox"] == "empty"].isna().all()
        empty = answers["path"] == "Bob/none.png"
        assert answers["decision"][empty].tolist() == ["empty"] and answers["match"][empty].isna().all()
        assert answers["match"][~empty].notna().all()
        catalog.apply(out, accept=True, options=ReadOptions(root=card))
        assert catalog.sightings()["bbox"].notna().all()
        assert catalog.identify(card / "Bob/none.png", detect=True)["decision"].tolist() == ["empty"]


@pytest.mark.parametrize("remembered", [True, False])
def test_identify_keeps_answers_to_which_anything_was_added(
    card, tmp_path, tiny_vit, monkeypatch, remembered
):
    out = tmp_path / "answers.csv"
    with Catalog(tmp_path / "herd.resight") as catalog:
        catalog.add(card / "Ann", model=tiny_vit, markings=False)
        catalog.identify(card / "Ann", out)
        written = pd.read_csv(out)
        edits = [written.assign(note="scar"), written.assign(path="x.png"), written[:1]]
        for number, edited in enumerate(edits + [written.assign(match="Bob")] * remembered):
            if not remembered:
                monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / f"cache{number}"))
            catalog.identify(card / "Ann", out)
            before = out.read_bytes()
            edited.to_csv(out, index=False)
            if not remembered:
                monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / f"other{number}"))
            with pytest.raises(InputError, match="would be lost"):
                catalog.identify(card / "Ann", out)
            out.write_bytes(before)
