import json

import pytest

from resight.data.herd import write_herd


def write_timm_folder(folder, architecture, size, **arguments):
    """A tiny model with random weights, in the form in which timm's models are published."""
    import timm
    import torch
    from safetensors.torch import save_file

    torch.manual_seed(0)
    folder.mkdir()
    save_file(
        timm.create_model(architecture, num_classes=0, **arguments).state_dict(), folder / "model.safetensors"
    )
    published = {"input_size": [3, size, size], "mean": [0.5] * 3, "std": [0.5] * 3, "license": "mit"}
    config = {
        "architecture": architecture,
        "num_classes": 0,
        "model_args": arguments,
        "pretrained_cfg": published,
    }
    (folder / "config.json").write_text(json.dumps(config))
    return str(folder)


@pytest.fixture(scope="session")
def tiny_vit(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models") / "vit"
    shape = {"img_size": 32, "patch_size": 8, "embed_dim": 48, "depth": 3, "num_heads": 2}
    return write_timm_folder(folder, "vit_tiny_patch16_224", 32, **shape)


@pytest.fixture(scope="session")
def tiny_resnet(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models") / "resnet"
    return write_timm_folder(folder, "resnet18", 32, layers=[1, 1, 1, 1], channels=[16, 16, 32, 32])


@pytest.fixture(scope="session")
def herd(tmp_path_factory):
    return write_herd(tmp_path_factory.mktemp("photos") / "herd", individuals=20, photos=8, size=64)


@pytest.fixture
def quick(tiny_vit):
    """Arguments for `train` that take a fraction of a second."""
    return {"model": tiny_vit, "steps": 6, "settings": {"size": 32}}


@pytest.fixture(scope="session")
def trained(herd, tiny_vit, tmp_path_factory):
    import resight

    out = tmp_path_factory.mktemp("runs") / "run"
    settings = {"size": 32, "validation_share": 0}
    return resight.train(herd, out, model=tiny_vit, steps=6, seed=3, settings=settings).folder
