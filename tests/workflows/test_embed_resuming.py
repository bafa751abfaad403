import errno
import os
import shutil

import numpy as np
import pandas as pd
import pytest
from clips import write_video

import resight
from resight.data.table import FILE
from resight.inference.bulk import jobs, resuming, vector_file, writing
from resight.inference.bulk.shards import shard_folder
from resight.workflows import embed as workflow


class Killed(BaseException):
    pass


@pytest.fixture(scope="module")
def models(tiny_vit):
    models = {name: resight.load_model(tiny_vit) for name in ("default", "other")}
    for weights in models["other"].network.parameters():
        weights.mul_(3)
    return models


@pytest.fixture(autouse=True)
def small_pieces(monkeypatch, models):
    monkeypatch.setattr(jobs, "SHARD_ROWS", 4)
    monkeypatch.setattr(writing, "_BLOCK_BYTES", 1000)
    monkeypatch.setattr(vector_file, "_MOST_IN_MEMORY", 1000)
    monkeypatch.setattr(workflow, "load_model", models.get)


@pytest.fixture
def table(herd, tmp_path):
    files = sorted(herd.glob("*/*.jpg"))[::8]
    return pd.DataFrame({"path": [str(shutil.copy(f, tmp_path / f"{n}.jpg")) for n, f in enumerate(files)]})


@pytest.fixture
def embedded(monkeypatch):
    """The rows that were handed to the model."""
    rows, embed = [], jobs._embed
    monkeypatch.setattr(jobs, "_embed", lambda job, *rest: rows.extend(job.rows) or embed(job, *rest))
    return rows


def interrupt(table, out, shards, error=Killed, raised=Killed):
    left, save = iter(range(shards)), resuming.save_shard

    def save_or_fail(*arguments):
        if next(left, None) is None:
            raise error
        save(*arguments)

    with pytest.MonkeyPatch.context() as patch, pytest.raises(raised) as caught:
        patch.setattr(resuming, "save_shard", save_or_fail)
        resight.embed(table, out)
    return str(caught.value)


def vectors_in(out):
    return np.load(out)["embeddings"] if out.suffix == ".npz" else np.stack(pd.read_parquet(out)["embedding"])


@pytest.mark.parametrize("name", ["v.npz", "v.parquet"])
def test_a_rerun_embeds_just_the_rest_and_leaves_just_the_output(table, tmp_path, embedded, models, name):
    out = tmp_path / "out" / name
    interrupt(table, out, 3)
    assert not out.exists()
    embedded.clear()
    assert resight.embed(table, out) == 20
    assert embedded == list(range(12, 20))
    assert np.allclose(vectors_in(out), models["default"].embed(table), atol=5e-3)
    assert list(out.parent.iterdir()) == [out]


@pytest.mark.parametrize("change", ["model", "photo", "box", "order", "damage"])
def test_stale_shards_are_never_used(table, tmp_path, models, change):
    out, model = tmp_path / "v.npz", "other" if change == "model" else "default"
    interrupt(table, out, 4)
    if change == "photo":  # with the size and the time of the old one
        old, first = os.stat(table["path"][0]), tmp_path / "0.jpg"  # noqa: PTH116
        smallest = min(tmp_path.glob("[1-9]*.jpg"), key=lambda file: file.stat().st_size)
        first.write_bytes(smallest.read_bytes().ljust(old.st_size))
        os.utime(first, ns=(old.st_atime_ns, old.st_mtime_ns))
    elif change == "box":
        table["bbox"] = [(0, 0, 30, 30)] * 20
    elif change == "order":
        table = table[::-1]
    elif change == "damage":
        for shard in tmp_path.glob("*.shards/*.parquet"):
            shard.write_bytes(shard.read_bytes()[:400] + b"\x7f" * 40 + shard.read_bytes()[440:])
    resight.embed(table, out, model=model)
    assert np.allclose(vectors_in(out), models[model].embed(table), atol=5e-3)


def test_rows_that_could_not_be_read_are_tried_again(table, tmp_path, embedded, capsys):
    (tmp_path / "1.jpg").write_bytes(b"")
    for number in range(4, 8):
        (tmp_path / f"{number}.jpg").unlink()
    interrupt(table, tmp_path / "v.npz", 3)
    embedded.clear()
    capsys.readouterr()
    assert resight.embed(table, tmp_path / "v.npz") == 15
    assert embedded == [1, 4, 5, 6, 7, 16, 17, 18, 19]
    assert capsys.readouterr().err.count("Left out") == 5
    assert np.load(tmp_path / "v.npz")["rows"].tolist() == [0, 2, 3, *range(8, 20)]


def test_rows_and_frames_lead_back_to_a_table_with_empty_pictures(table, tmp_path, models):
    video, box = write_video(tmp_path / "clip.mp4", 4), "[0, 0, 30, 30]"
    rows = {"path": [*table["path"][:2], video, video], "frame": [None, None, 1, 3]}
    found = pd.DataFrame(rows).assign(bbox=["empty", box, "empty", box], track=[None, None, None, 1])
    for name in ("v.npz", "v.parquet"):
        assert resight.embed(found, tmp_path / name) == 2
    saved = np.load(tmp_path / "v.npz")
    assert saved["rows"].tolist() == [1, 3] and saved["frames"].tolist() == [-1, 3]
    assert np.allclose(saved["embeddings"], models["default"].embed(found.iloc[[1, 3]]), atol=5e-3)
    assert pd.read_parquet(tmp_path / "v.parquet")["bbox"].map(list).tolist() == [[0, 0, 30, 30]] * 2
    with pytest.raises(resight.InputError, match="animal"):
        resight.embed(found[:1], tmp_path / "v.npz")


def test_a_full_disk_keeps_the_old_output_and_the_shards(table, tmp_path):
    out = tmp_path / "v.parquet"
    out.write_text("old")
    message = interrupt(table, out, 2, OSError(errno.ENOSPC, "No space left"), resight.InputError)
    assert "No space left" in message and out.read_text() == "old"
    assert len(list(tmp_path.glob("*.shards/*"))) == 2


def test_a_second_command_is_refused_and_others_files_stay(table, tmp_path):
    with shard_folder(tmp_path / "v.npz") as folder:
        (folder / "mine.parquet").touch()
        for _ in range(2):
            with pytest.raises(resight.InputError, match="Another process"):
                resight.embed(table, tmp_path / "v.npz")
    assert resight.embed(table, tmp_path / "v.npz") == 20
    assert [file.name for file in folder.iterdir()] == ["mine.parquet"]


def test_a_video_lies_in_one_task_in_the_order_of_its_frames():
    rows = (
        [("long.mp4", n) for n in range(13)]
        + [(f"short {n % 5}.mp4", n) for n in range(15)]
        + [("photo.jpg", None)] * 9
    )
    table = pd.DataFrame(rows, columns=[FILE, "frame"]).sample(frac=1, random_state=0, ignore_index=True)
    shards = jobs.cut(table)
    assert max(len(rows) for _, rows in shards) < 8
    played = pd.concat(table.iloc[rows].assign(task=task) for task, rows in shards)
    assert sorted(played.index) == list(range(37)) and played["task"].nunique() > 4
    for _, video in played.dropna().groupby(FILE):
        assert video["task"].nunique() == 1 and video["frame"].is_monotonic_increasing


def test_tracks_are_pooled_beside_their_rows(table, tmp_path, models):
    table["track"] = [None, "lost", *"abcabc" * 3]
    table["camera"] = [1] * 14 + [2] * 6
    (tmp_path / "1.jpg").unlink()
    for name in ("v.npz", "v.parquet"):
        resight.embed(table, tmp_path / name)
    saved, rows = np.load(tmp_path / "v.npz"), pd.read_parquet(tmp_path / "v.parquet")
    numbers = [-1, *[0, 1, 2] * 4, *[3, 4, 5] * 2]
    assert saved["track_numbers"].tolist() == rows["track_number"].tolist() == numbers
    sums = np.stack([saved["embeddings"][np.equal(numbers, track)].sum(0) for track in range(6)])
    assert np.allclose(saved["track_embeddings"], sums / np.linalg.norm(sums, axis=1)[:, None], atol=1e-6)
    assert rows["track_embedding"][0] is None
    assert np.array_equal(np.stack(rows["track_embedding"][1:]), saved["track_embeddings"][numbers[1:]])
    resight.embed(tmp_path / "v.parquet", tmp_path / "again.parquet")
    assert list(pd.read_parquet(tmp_path / "again.parquet")) == list(rows)
