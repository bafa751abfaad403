import json
from types import SimpleNamespace

import numpy as np
import pytest
from evaluation.plain_ranking import Lookup, figures, items, plain_scores

import resight
from resight.data.reading import read_dataset
from resight.evaluation.captions import score_captions

SETS = {
    "CUHK-PEDES": ("reid_raw.json", "file_path", 2),
    "ICFG-PEDES": ("ICFG-PEDES.json", "file_path", 1),
    "RSTPReid": ("data_captions.json", "img_path", 2),
}


def write_set(root, herd, name="CUHK-PEDES"):
    """Twelve people of four pictures each, numbered anew in each split. Some captions repeat."""
    file, key, captions = SETS[name]
    (root / "imgs").mkdir()
    records = []
    for number, photo in enumerate(sorted(herd.glob("*/*.jpg"))[:96:2]):
        (root / "imgs" / f"{number}.jpg").write_bytes(photo.read_bytes())
        words = [f"<b>coat</b> {(number * 2 + turn) % 22}" for turn in range(captions)]
        split = ["train", "val", "test"][number // 16]
        records.append({"split": split, "id": number // 4 % 4, key: f"{number}.jpg", "captions": words})
    (root / file).write_text(json.dumps(records))
    return root


def plain(test):
    queries = [
        SimpleNamespace(identity=row.identity, vector=Lookup.vector(row.caption))
        for row in items(test.dropna(subset="caption"))
    ]
    return plain_scores(queries, items(test.drop_duplicates("path")))


@pytest.mark.parametrize("name", SETS)
def test_every_caption_searches_each_test_picture_once(name, herd, tmp_path):
    dataset, model = read_dataset(write_set(tmp_path, herd, name)), Lookup(text=True)
    assert (dataset.name, len(dataset.table), dataset.table["identity"].nunique()) == (
        name,
        48 * SETS[name][2],
        12,
    )
    result = resight.evaluate(tmp_path, model)
    assert plain(dataset.table.query("split == 'test'")) == figures(result)
    assert (result.protocol, result.scored, result.warnings) == ("text", "captions", [])
    assert len(model.embedded) == len(set(model.embedded))


def test_a_text_set_can_be_inspected_and_trained_on_and_its_pictures_can_ask(herd, quick, tmp_path):
    inspection = resight.inspect(write_set(tmp_path, herd))
    assert (inspection.duplicates, inspection.cannot_score) == ([], None)
    assert [part["rows"] for part in inspection.parts.values()] == [32, 32, 32, 16]
    run = resight.train(tmp_path, tmp_path / "run", **quick).folder
    with pytest.raises(resight.InputError, match="needs a model that reads text"):
        resight.evaluate(tmp_path, run)
    assert resight.evaluate(tmp_path, run, protocol="animal").queries == 16


def test_a_users_captions_ask_if_the_model_reads_text(herd, tmp_path):
    table = read_dataset(write_set(tmp_path, herd)).table.drop(columns="split").assign(encounter="one")
    table.loc[::7, "caption"] = None
    table.loc[table["path"] == "imgs/20.jpg", ["path", "_file"]] = "broken.jpg"
    result = resight.evaluate(table.assign(split="test"), Lookup(text=True), report=tmp_path / "report.html")
    assert plain(table.query("path != 'broken.jpg'")) == figures(result)
    assert "&lt;b&gt;coat" in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert resight.evaluate(table.drop(columns="encounter"), Lookup()).protocol == "animal"
    with pytest.raises(resight.InputError, match="--local"):
        resight.evaluate(table, Lookup(text=True), protocol="text", local=True)


def test_vectors_of_a_whole_table_are_scored_alike(herd, tmp_path):
    table = read_dataset(write_set(tmp_path, herd)).table
    texts = np.stack([Lookup.vector(caption) for caption in table["caption"]])
    assert plain(table) == figures(score_captions(texts, Lookup().embed_readable(table)[0], table))


def test_spelling_splits_no_one_in_two_and_a_blank_is_no_identity(tmp_path):
    written = [("test", 7), ("Test ", 7.0), ("test", "7"), ("test", None), (None, 7)]
    records = [{"split": split, "id": id_, "file_path": "a.jpg", "captions": []} for split, id_ in written]
    (tmp_path / "imgs").mkdir()
    (tmp_path / "reid_raw.json").write_text(json.dumps(records))
    assert read_dataset(tmp_path).table["identity"].tolist() == [*["test-00007"] * 3, None, None]


@pytest.mark.parametrize("content", ["{}1", '[{"id": 1}]', "[1]", "[]", "null"])
def test_a_damaged_list_is_refused(content, herd, tmp_path):
    (write_set(tmp_path, herd) / "reid_raw.json").write_text(content)
    with pytest.raises(resight.InputError, match=r"reid_raw\.json|lists no photos"):
        read_dataset(tmp_path)
