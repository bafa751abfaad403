"""An imported model gives the vectors of the network that the checkpoint came from."""

import argparse

import numpy as np
import pandas as pd
import pytest
import torch
import torch.nn.functional as F
from models import plain_checkpoints as plain
from models.plain_checkpoints import HALF, IMAGENET, inside, normalised, under
from PIL import Image

import resight
from resight.workflows.importing import import_checkpoint


@pytest.fixture(autouse=True)
def exact_and_offline(monkeypatch):
    monkeypatch.setenv("RESIGHT_PRECISION", "fp32")
    monkeypatch.setattr("timm.models._builder.load_pretrained", None)
    torch.manual_seed(0)


@pytest.fixture
def imported(tmp_path):
    def call(content, recipe, **settings):
        torch.save(content, tmp_path / "file.pth")
        folder = import_checkpoint(
            tmp_path / "file.pth", tmp_path / "model", recipe=recipe, settings=settings
        )
        return resight.load_model(folder)

    return call


@pytest.fixture
def table_of(tmp_path):
    def call(pixels, **columns):
        paths = [str(tmp_path / f"{number}.png") for number in range(len(pixels))]
        for path, picture in zip(paths, pixels, strict=True):
            Image.fromarray(picture).save(path)
        return pd.DataFrame({"path": paths, **columns})

    return call


def pictures(height=256, width=128, count=2):
    coarse = np.random.default_rng(0).integers(256, size=(count, height // 8, width // 8, 3), dtype=np.uint8)
    return coarse.repeat(8, 1).repeat(8, 2)


def assert_same(vectors, features):
    np.testing.assert_allclose(vectors, F.normalize(features), atol=1e-5)


@pytest.mark.parametrize(
    ("recipe", "ics"),
    [("transreid-ssl", False), ("untransreid", True), ("untransreid-vi", True), ("cluster-contrast", False)],
)
def test_bare_pretraining(imported, recipe, ics):
    tensors, pixels = plain.bare_vit(ics=ics), pictures()
    assert_same(imported(tensors, recipe).embed(pixels), plain.run_vit(tensors, normalised(pixels, IMAGENET)))


def test_a_dino_training_dict_gives_its_teacher(imported):
    teacher, pixels = plain.bare_vit(ics=True), pictures()
    content = {
        "student": under("module.backbone.", plain.bare_vit(ics=True)),
        "teacher": under("module.", under("backbone.", teacher) | plain.layer("head.mlp.0", 8, plain.WIDTH)),
        "optimizer": {"param_groups": [{"lr": np.float64(1e-6)}]},
        "epoch": 100,
        "args": argparse.Namespace(arch="vit_small", crops=(0.4, 1.0)),
        "dino_loss": {"center": torch.zeros(1, 8)},
    }
    vectors = imported(content, "transreid-ssl").embed(pixels)
    assert_same(vectors, plain.run_vit(teacher, normalised(pixels, IMAGENET)))


def test_a_patch_layer_saved_as_a_linear_one(imported):
    tensors, pixels = plain.bare_vit(), pictures()
    old = tensors | {"patch_embed.proj.weight": tensors["patch_embed.proj.weight"].flatten(1)}
    vectors = imported(old, "transreid-ssl", statistics="half").embed(pixels)
    assert_same(vectors, plain.run_vit(tensors, normalised(pixels, HALF)))


@pytest.mark.parametrize(
    ("recipe", "ics", "patches", "height", "stride"),
    [
        ("transreid", False, 310, 384, 12),
        ("transreid-ssl", True, 128, 256, 16),
        ("transreid", True, 210, 256, 12),
    ],
)
def test_transreid_without_jpm(imported, recipe, ics, patches, height, stride):
    tensors, pixels = plain.transreid(patches, ics), pictures(height)
    expected = plain.run_vit(inside("base.", tensors), normalised(pixels, HALF), stride)
    assert_same(imported(under("module.", tensors), recipe).embed(pixels), expected)


def test_transreids_own_vit_small(imported):
    base = {name: tensor for name, tensor in plain.bare_vit(ratio=3).items() if "qkv.bias" not in name}
    pixels = pictures()
    expected = plain.run_vit(base, normalised(pixels, HALF), heads=8, scale=plain.WIDTH**-0.5)
    assert_same(imported(under("base.", base) | plain.head(), "transreid").embed(pixels), expected)


def test_jpm_and_sie_on_the_cameras_that_the_market_reader_gives(imported, tmp_path):
    tensors, pixels = plain.transreid(210, jpm=True, sie_rows=6), pictures(count=3)
    model = imported(tensors, "transreid")
    cameras = {"bounding_box_train": 1, "query": 6, "bounding_box_test": 3}
    for (folder, camera), picture in zip(cameras.items(), pixels, strict=True):
        (tmp_path / "market" / folder).mkdir(parents=True)
        Image.fromarray(picture).save(tmp_path / "market" / folder / f"0001_c{camera}s1_000001_00.png")
    resight.embed(tmp_path / "market", tmp_path / "vectors.npz", model=model.name)
    offset = 3 * tensors["base.sie_embed"][[0, 5, 2]]
    tokens = plain.run_trunk(inside("base.", tensors), normalised(pixels, HALF), 12, offset)
    assert_same(np.load(tmp_path / "vectors.npz")["embeddings"], plain.run_jpm(tensors, tokens, 5))


def test_vehicles_with_cameras_and_viewpoints(imported, table_of, capsys):
    tensors, pixels = plain.transreid(441, jpm=True, sie_rows=160), pictures(256, 256)
    vectors = imported(tensors, "transreid").embed(table_of(pixels, camera=[20, 2], view=["3", None]))
    rows = tensors["base.sie_embed"]
    offset = 3 * torch.stack([rows[19 * 8 + 3], rows[8:16].mean(dim=0)])
    tokens = plain.run_trunk(inside("base.", tensors), normalised(pixels, HALF), 12, offset)
    assert_same(vectors, plain.run_jpm(tensors, tokens, 8))
    assert "`view` column" in capsys.readouterr().err


def test_settings_replace_the_published_values(imported, table_of):
    tensors, pixels = plain.transreid(15, jpm=True, sie_rows=2), pictures(72, 48)
    settings = {"size": "72x48", "patch_stride": 14, "jigsaw_shift": 2, "sie_weight": 1.5}
    model = imported(tensors, "transreid", cameras="north,gate", **settings)
    offset = 1.5 * tensors["base.sie_embed"][[1, 0]]
    tokens = plain.run_trunk(inside("base.", tensors), normalised(pixels, HALF), 14, offset)
    assert_same(model.embed(table_of(pixels, camera=["gate", "north"])), plain.run_jpm(tensors, tokens, 2))


def test_rottrans(imported):
    tensors, pixels = plain.rottrans(), pictures(256, 256)
    tokens = plain.run_trunk(inside("base.", tensors), normalised(pixels, HALF), 12)
    expected = plain.run_batch_norm(tensors, "bottleneck", plain.run_branch(tensors, "b1", tokens))
    assert_same(imported(tensors, "rottrans").embed(pixels), expected)


def test_untransreid(imported):
    tensors, pixels = plain.untransreid(), pictures()
    content = {"state_dict": under("module.", tensors), "epoch": 50, "best_mAP": np.float64(0.907)}
    expected = plain.run_batch_norm(tensors, "bottleneck", plain.run_vit(tensors, normalised(pixels, HALF)))
    assert_same(imported(content, "untransreid").embed(pixels), expected)


def test_visible_infrared_goes_by_modality_and_otherwise_by_colour(imported, table_of):
    tensors, pixels = plain.visible_infrared(), pictures(384, count=4)
    pixels[2] = pixels[2, :, :, :1]
    model = imported({"state_dict": tensors, "epoch": 50, "best_mAP": np.float32(0.5)}, "untransreid-vi")
    expected = []
    for image, stem in zip(normalised(pixels, IMAGENET), ["2", "", "2", ""], strict=True):
        both = torch.stack([image, image.flip(2)])
        tokens = plain.run_trunk(inside("base.", tensors), both, stem=f"patch_embed{stem}.")
        expected.append(plain.run_batch_norm(tensors, "bottleneck", plain.run_branch(tensors, "b1", tokens)))
    vectors = model.embed(table_of(pixels, modality=["infrared", "visible", None, None]))
    assert_same(vectors, torch.stack(expected).mean(dim=1))


def test_bot(imported):
    tensors, pixels = plain.bot(), pictures(64, 32)
    vectors = imported(tensors, "bot", size=[64, 32]).embed(pixels)
    assert_same(vectors, plain.run_bot(tensors, normalised(pixels, IMAGENET)))


@pytest.mark.parametrize(
    ("make", "recipe", "trained_by"),
    [
        (lambda: plain.bare_vit(ics=True), "transreid-ssl", "transreid"),
        (lambda: plain.transreid(210, jpm=True, sie_rows=6), "transreid", "rottrans"),
        (plain.visible_infrared, "untransreid-vi", "bot"),
    ],
)
def test_it_trains_on_at_another_size(imported, herd, tmp_path, make, recipe, trained_by):
    start = imported(make(), recipe)
    settings = {"size": [48, 32], "identities_per_batch": 2, "learning_rate": 1e-9}
    run = resight.train(
        herd, tmp_path / "run", recipe=trained_by, model=start.name, steps=1, settings=settings
    )
    model = resight.load_model(run.folder)
    assert model.card.architecture.size == (48, 32) and model.card.licence == start.card.licence
    for name in ("patch_embed.proj.weight", "blocks.1.mlp.fc1.weight"):
        weights = [each.network.vit.model.get_parameter(name) for each in (model, start)]
        torch.testing.assert_close(*weights)
    assert np.isfinite(model.embed(pictures(48, 32))).all()
