import shutil

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import resight


@pytest.fixture(scope="module")
def model(trained):
    return resight.load_model(trained)


@pytest.fixture
def photos(herd):
    return sorted(herd.glob("*/*.jpg"))[::23]


def test_any_batch_size_gives_the_same_unit_rows(model, photos):
    vectors = model.embed(photos)
    assert vectors.dtype == np.float32 and len(vectors) == len(photos) == 7
    assert np.allclose(np.linalg.norm(vectors, axis=1), 1, atol=1e-5)
    for size in (1, 2, 6):
        assert np.allclose(model.embed(photos, batch_size=size), vectors, atol=5e-3)
    assert model.embed([]).shape == (0, vectors.shape[1])


def test_paths_images_arrays_and_tables_agree(model, photos, tmp_path):
    path = tmp_path / "a.png"
    Image.open(photos[0]).save(path)
    image = Image.open(path)
    expected = model.embed([path])
    for form in (
        str(path),
        [image],
        np.asarray(image),
        np.asarray(image)[None],
        pd.DataFrame({"path": [str(path)]}),
    ):
        assert np.array_equal(model.embed(form), expected)


def test_an_unreadable_picture_never_shifts_the_rows(model, photos, tmp_path):
    with pytest.raises(resight.InputError, match=r"gone\.jpg"):
        model.embed([photos[0], tmp_path / "gone.jpg"])


def test_the_command_names_a_bad_file_once_and_keeps_the_rest_aligned(
    model, trained, photos, tmp_path, capsys
):
    folder = tmp_path / "photos"
    folder.mkdir()
    shutil.copy(photos[0], folder / "a.jpg")
    (folder / "b.jpg").write_bytes(photos[1].read_bytes()[:700])
    shutil.copy(photos[2], folder / "c.jpg")
    assert resight.embed(folder, tmp_path / "out.npz", model=trained) == 2
    assert capsys.readouterr().err.count("b.jpg") == 1
    saved = np.load(tmp_path / "out.npz")
    assert (saved["paths"].tolist(), saved["rows"].tolist()) == (["a.jpg", "c.jpg"], [0, 2])
    assert np.array_equal(saved["embeddings"], model.embed([photos[0], photos[2]]))
    resight.embed(folder, tmp_path / "out.parquet", model=trained)
    assert np.array_equal(
        np.stack(pd.read_parquet(tmp_path / "out.parquet")["embedding"]), saved["embeddings"]
    )


def test_nothing_readable_is_an_error(trained, tmp_path):
    (tmp_path / "a.jpg").touch()
    with pytest.raises(resight.InputError, match="None of the pictures"):
        resight.embed(tmp_path, tmp_path / "out.npz", model=trained)


def test_the_fast_path_agrees_with_fp32(tiny_vit, photos, monkeypatch):
    vectors = {}
    for precision in ("fp32", "bf16"):
        monkeypatch.setenv("RESIGHT_PRECISION", precision)
        vectors[precision] = resight.load_model(tiny_vit).embed(photos)
    assert 0 < np.abs(vectors["fp32"] - vectors["bf16"]).max() < 0.01
