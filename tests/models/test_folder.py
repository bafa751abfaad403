import json
import shutil

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file

import resight
from resight import InputError


@pytest.fixture
def folder(trained, tmp_path):
    return shutil.copytree(trained, tmp_path / "model")


def test_the_card_carries_preprocessing_recipe_seed_and_licence(trained):
    card = json.loads((trained / "model.json").read_text())
    assert (card["format_version"], card["licence"]) == (2, "mit")
    assert (card["architecture"]["size"], card["architecture"]["mean"]) == ([32, 32], [0.5] * 3)
    assert (card["training"]["seed"], card["training"]["recipe"]["name"]) == (3, "default")


def test_a_folder_needs_nothing_but_its_two_files(trained, herd, tmp_path, monkeypatch):
    photos = sorted(herd.glob("*/*.jpg"))[:3]
    expected = resight.load_model(trained).embed(photos)
    for name in ("model.json", "model.safetensors"):
        shutil.copy(trained / name, tmp_path)
    monkeypatch.setattr("timm.models._builder.load_pretrained", None)
    monkeypatch.setattr("socket.socket", None)
    assert np.array_equal(resight.load_model(tmp_path).embed(photos), expected)


NAME = "backbone.model.blocks.1.attn.qkv.weight"


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda tensors: tensors.pop(NAME), f"{NAME} is missing"),
        (lambda tensors: tensors.update({NAME: torch.zeros(2, 2)}), rf"{NAME} has shape \[2, 2\]"),
        (lambda tensors: tensors.update(extra=torch.zeros(1)), "extra is unexpected"),
        (
            lambda tensors: tensors.update({NAME: tensors[NAME] / 0}),
            f"{NAME} holds values that are not finite",
        ),
    ],
)
def test_a_damaged_tensor_is_named(folder, trained, damage, message):
    tensors = load_file(trained / "model.safetensors")
    damage(tensors)
    save_file(tensors, folder / "model.safetensors")
    with pytest.raises(InputError, match=message):
        resight.load_model(folder)


def test_pickles_are_refused(folder):
    torch.save(torch.nn.Linear(1, 1), folder / "model.safetensors")
    with pytest.raises(InputError, match="not a whole safetensors file"):
        resight.load_model(folder)
    with pytest.raises(InputError, match="Pickled"):
        resight.load_model(folder / "model.safetensors")


def test_a_newer_format_asks_for_an_upgrade(folder):
    (folder / "model.json").write_text('{"format_version": 3}')
    with pytest.raises(InputError, match="Upgrade Resight"):
        resight.load_model(folder)


def test_without_weights_the_message_names_the_model(monkeypatch):
    def offline(*_, **__):
        raise ConnectionError("no network")

    monkeypatch.setattr("resight.models.pretrained.try_to_load_from_cache", lambda *_: None)
    monkeypatch.setattr("timm.models._builder.load_state_dict_from_hf", offline)
    with pytest.raises(InputError, match=r"vit_small_patch14_dinov2\.lvd142m.*model\.safetensors.*--model"):
        resight.load_model()


@pytest.mark.parametrize("name", ["no_such_model", "resnet18.no_such_tag"])
def test_an_unknown_name_is_refused(name):
    with pytest.raises(InputError, match=name):
        resight.load_model(name)
