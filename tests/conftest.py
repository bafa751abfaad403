import json
import os

import numpy as np
import pytest
from huggingface_hub.constants import HF_HOME
from PIL import Image

from resight.data.herd import write_herd


def pytest_configure(config):
    if config.getoption("numprocesses"):  # the workers, which start later, already fill the cores
        os.environ.setdefault("OMP_NUM_THREADS", "1")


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


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HF_HOME", HF_HOME)  # it would move with the cache, and the default model with it
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def tiny_siglip(tmp_path_factory):
    from tiny_towers import write_towers

    folder = tmp_path_factory.mktemp("models") / "siglip"
    write_towers(folder, "siglip")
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


@pytest.fixture(scope="session")
def tagged(tmp_path_factory):
    """Identity is the colour of a tag, and everything around it is a random colour."""
    rng, folder = np.random.default_rng(0), tmp_path_factory.mktemp("tagged")
    for identity, colour in enumerate(rng.integers(256, size=(30, 3))):
        (folder / f"{identity:02}").mkdir()
        for number in range(8):
            pixels = rng.integers(256, size=(4, 4, 3), dtype=np.uint8)
            pixels[1:3, 1:3] = colour
            Image.fromarray(pixels.repeat(8, 0).repeat(8, 1)).save(
                folder / f"{identity:02}" / f"{number}.png"
            )
    return folder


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
