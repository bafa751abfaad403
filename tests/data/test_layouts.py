"""Folders, COCO files and benchmarks. Reading opens no picture, so empty files will do."""

import json

import pytest

from resight.data.reading import ReadOptions, read_dataset
from resight.errors import InputError


def make(root, *paths, text=""):
    for path in paths:
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(text, encoding="utf-8")


def rows(dataset, *columns):
    return [tuple(row) for row in dataset.table[list(columns)].to_numpy().tolist()]


def read_whole(root, name, protocol):
    dataset = read_dataset(root)
    assert (dataset.name, dataset.protocol, dataset.published) == (name, protocol, protocol == "camera")
    assert ("split" in dataset.table) == (protocol == "camera")
    assert set(dataset.table["_file"]) <= set(map(str, root.rglob("*")))
    return dataset


def test_a_subfolder_is_an_individual_and_other_files_are_passed_over(tmp_path, capsys):
    make(tmp_path, "Tom/1.JPG", "Tom/2023/2.jpg.jpg", "007/3.heic", "unknown/4.png", "5.jpg")
    make(tmp_path, "Tom/Thumbs.db", ".DS_Store", "Tom/._1.JPG", "notes.txt", "__MACOSX/Tom/1.jpg")
    assert rows(read_dataset(tmp_path), "path", "identity") == [
        ("5.jpg", None),
        ("007/3.heic", "007"),
        ("Tom/1.JPG", "Tom"),
        ("Tom/2023/2.jpg.jpg", "Tom"),
        ("unknown/4.png", None),
    ]
    assert "as one individual" in capsys.readouterr().err


def test_subfolders_can_mean_sites_or_nothing(tmp_path):
    make(tmp_path, "river/1.jpg")
    assert rows(read_dataset(tmp_path, ReadOptions(folders="site")), "identity", "site") == [(None, "river")]
    assert rows(read_dataset(tmp_path, ReadOptions(folders="none")), "identity") == [(None,)]
    with pytest.raises(InputError, match="identity, site or none"):
        ReadOptions(folders="animal")


@pytest.mark.parametrize(
    ("folder", "identity"),
    [("DCIM", None), ("100CANON", None), ("river/101_BTCF", None), ("20240304", "20240304")],
)
def test_a_cameras_folders_are_not_individuals(tmp_path, folder, identity):
    make(tmp_path, f"{folder}/1.jpg")
    assert rows(read_dataset(tmp_path), "identity") == [(identity,)]
    assert read_dataset(tmp_path, ReadOptions(folders="identity")).table["identity"].notna().all()


def test_split_folders(tmp_path):
    make(tmp_path / "unpacked", "Train/Tom/1.jpg", "test/Ann/2.jpg")
    assert rows(read_dataset(tmp_path), "identity", "split") == [("Tom", "train"), ("Ann", "test")]
    make(tmp_path / "unpacked", "extra/Bob/3.jpg")
    with pytest.raises(InputError, match="beside them the folder 'extra'"):
        read_dataset(tmp_path)


def test_an_empty_folder_and_a_link_that_loops(tmp_path):
    (tmp_path / "loop").symlink_to(tmp_path)
    with pytest.raises(InputError, match="no photos"):
        read_dataset(tmp_path)


def test_market(tmp_path, capsys):
    make(
        tmp_path / "9_c9" / "Market-1501-v15.09.15",
        "bounding_box_train/0002_c1s1_000451_03.jpg",
        "bounding_box_train/Thumbs.db",
        "query/0001_c2s1_000001_00.jpg.jpg",
        "bounding_box_test/-1_c1s1_000001_00.jpg",
        "bounding_box_test/0000_c6s1_000001_00.jpg",
        "gt_bbox/0001_c1s1_000001_00.jpg",
    )
    assert rows(read_whole(tmp_path, "Market-1501", "camera"), "identity", "camera", "split") == [
        ("0002", "1", "train"),
        ("0001", "2", "query"),
        ("0000", "6", "gallery"),
    ]
    assert "32,217" in capsys.readouterr().err


def test_veri(tmp_path):
    make(tmp_path, "image_train/0030_c008_1_0.jpg", "image_query/0002_c020_1_0.jpg")
    make(tmp_path, "image_test/0002_c001_1_0.jpg")
    assert rows(read_whole(tmp_path, "VeRi-776", "camera"), "identity", "camera", "split") == [
        ("0030", "8", "train"),
        ("0002", "20", "query"),
        ("0002", "1", "gallery"),
    ]


@pytest.mark.parametrize(("name", "folder"), [("MSMT17", "{}"), ("MSMT17-V2", "mask_{}_v2")])
def test_msmt(tmp_path, name, folder):
    for camera, split in enumerate(["train", "val", "query", "gallery"], 8):
        path = f"0000/0000_000_{camera:02}_0303morning_0015_0.jpg"
        make(tmp_path / folder.format("train" if camera < 10 else "test"), path)
        make(tmp_path, f"list_{split}.txt", text=f"{path} 0\n")
    assert rows(read_whole(tmp_path, name, "camera"), "identity", "camera", "split") == [
        ("train-0000", "8", "train"),
        ("train-0000", "9", "train"),
        ("test-0000", "10", "query"),
        ("test-0000", "11", "gallery"),
    ]


def test_ipanda(tmp_path):
    make(tmp_path, "iPanda50-images/00_aibang/熊猫.jpg", "iPanda50-split/split0_train.txt")
    for root in (tmp_path, tmp_path / "iPanda50-images"):
        assert rows(read_whole(root, "iPanda-50", "animal"), "identity") == [("00_aibang",)]


def test_elpephants(tmp_path):
    make(tmp_path, "images/15_Bright left side_Feb2010.jpg", "images/373_Ann front.jpg")
    make(tmp_path, "train.txt", text="0\t15_Bright left side_Feb2010.jpg\n")
    make(tmp_path, "val.txt", text="1\t373_Ann front.jpg\n")
    assert rows(read_whole(tmp_path, "ELPephants", "animal"), "identity", "side", "original_split") == [
        ("15", "left", "train"),
        ("373", "front", "val"),
    ]


def test_sealid(tmp_path):
    make(tmp_path / "full images", "source_database/a.jpg", "source_query/b.jpg", "segmented_query/b.jpg")
    labels = "class_id,file,reid_split,segmentation_split\n4,a.jpg,database,training\n4,b.jpg,query,testing\n"
    make(tmp_path, "full images/annotation.csv", text=labels)
    assert rows(read_whole(tmp_path, "SealID", "animal"), "path", "identity", "original_split") == [
        ("full images/source_database/a.jpg", "4", "database"),
        ("full images/source_query/b.jpg", "4", "query"),
    ]


def test_atrw(tmp_path, capsys):
    make(tmp_path, "atrw_reid_train/train/003597.jpg", "atrw_reid_test/test/000004.jpg")
    make(tmp_path, "atrw_anno_reid_train/reid_list_train.csv", text="250,003597.jpg\n")
    assert len(read_dataset(tmp_path).table) == 1
    assert "gt_test_plain.json" in capsys.readouterr().err
    record = {"imgid": 4, "entityid": 157, "query": "multi", "frame": [17, 7, 120]}
    make(tmp_path, "ATRWEvalScript/annotations/gt_test_plain.json", text=json.dumps([record]))
    assert rows(read_whole(tmp_path, "ATRW", "animal"), "identity", "original_split") == [
        ("250", "train"),
        ("157", "test"),
    ]


def make_wild_me(root):
    outline = [[10, 5, 40, 15, 30, 45, -2, 35]]
    coco = {
        "images": [{"id": 1, "file_name": "1.jpg", "date_captured": "2015/03/01 10:00:00"}],
        "categories": [{"id": 0, "name": "giraffe_masai"}, {"id": 1, "name": "zebra_plains"}],
        "annotations": [
            {"image_id": 1, "category_id": 0, "name": "G1", "bbox": [0, 0, 9, 9], "segmentation": outline},
            {"image_id": 1, "category_id": 1, "name": "____", "bbox": [5, 5, 9, 9], "viewpoint": "frontleft"},
        ],
    }
    make(root, "images/train2020/1.jpg")
    make(root, "annotations/instances_train2020.json", text=json.dumps(coco))


@pytest.mark.parametrize(("folder", "name"), [("gzgc.coco", "GZGC"), ("leopard.coco", "LeopardID")])
def test_wild_me(tmp_path, folder, name):
    make_wild_me(tmp_path / folder)
    dataset = read_whole(tmp_path, name, "animal")
    assert rows(dataset, "identity", "bbox", "side") == [
        ("G1", (-2, 5, 42, 40), None),
        (None, (5, 5, 9, 9), "left"),
    ]
    assert str(dataset.table["date"][0]) == "2015-03-01 10:00:00"
    assert read_dataset(tmp_path / folder / "annotations/instances_train2020.json").table.equals(
        dataset.table
    )


def test_one_species_of_a_set(tmp_path):
    make_wild_me(tmp_path / "gzgc.coco")
    zebras = read_dataset(f"{tmp_path}::zebra")
    assert (zebras.name, zebras.protocol) == ("GZGC-zebra", "animal")
    assert zebras.table["species"].to_dict() == {0: "zebra_plains"}
    with pytest.raises(InputError, match="giraffe_masai, zebra_plains"):
        read_dataset(f"{tmp_path}::lion")
