import json
import shutil

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from safetensors.torch import load_file, save_file
from tiny_towers import END, LENGTH, PAD, WORDS, write_towers

import resight
from resight.errors import InputError
from resight.models.card import ModelCard
from resight.models.folder import save_folder
from resight.models.sources import find_model
from resight.models.text_reader import TextReader

PIXELS = np.random.default_rng(0).integers(256, size=(3, 32, 32, 3), dtype=np.uint8)
TEXTS = ["a red animal", "the pale animal with a blue tag"]


@pytest.fixture(scope="module", params=["clip", "siglip", "siglip2"])
def published(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    return folder, write_towers(folder, request.param)


@pytest.fixture(autouse=True)
def full_precision(monkeypatch):
    monkeypatch.setenv("RESIGHT_PRECISION", "fp32")


@torch.no_grad()
def test_vectors_equal_those_of_transformers(published):
    folder, theirs = published
    model = resight.load_model(folder)
    images = model.network.normalise(model.network.scale(PIXELS)).cpu()
    numbers = [[WORDS.index(word) for word in text.split()] + [END] for text in TEXTS]
    inputs = {"input_ids": torch.tensor([row + [PAD] * (LENGTH - len(row)) for row in numbers])}
    if theirs.config.model_type == "siglip2":
        images = images.view(3, 3, 4, 8, 4, 8).permute(0, 2, 4, 3, 5, 1).reshape(3, 16, -1)
        inputs |= {"pixel_attention_mask": torch.ones(3, 16), "spatial_shapes": torch.tensor([[4, 4]] * 3)}
    expected = theirs(pixel_values=images, **inputs)
    np.testing.assert_allclose(model.embed(PIXELS), F.normalize(expected.image_embeds), atol=1e-5)
    np.testing.assert_allclose(model.embed_texts(TEXTS), F.normalize(expected.text_embeds), atol=1e-5)
    np.testing.assert_allclose([*map(TextReader(folder).read, TEXTS)], expected.text_embeds, atol=1e-5)


def test_case_spacing_and_company_do_not_change_a_description(published):
    model = resight.load_model(published[0])
    alone = model.embed_texts([" A  Red\nANIMAL"])[0]
    np.testing.assert_allclose(alone, model.embed_texts(TEXTS)[0], atol=1e-5)


def test_a_folder_at_another_size_needs_nothing_else(published, tmp_path):
    source = find_model(shutil.copytree(published[0], tmp_path / "start"))
    network = source.adapt(source.card.architecture.model_copy(update={"size": (48, 16)})).eval()
    save_folder(tmp_path / "run", network, ModelCard(architecture=network.architecture, licence="mit"))
    (tmp_path / "start").rename(tmp_path / "gone")
    model, pixels = resight.load_model(tmp_path / "run"), PIXELS.reshape(4, 48, 16, 3)
    with torch.no_grad():
        pictures = network.embed(network.normalise(network.scale(pixels)))
        texts = F.normalize(network.backbone.embed_texts(TEXTS))
    np.testing.assert_allclose(model.embed(pixels), pictures, atol=1e-5)
    np.testing.assert_allclose(model.embed_texts([text.upper() for text in TEXTS]), texts, atol=1e-5)
    reader = TextReader(tmp_path / "run")
    np.testing.assert_allclose([*map(reader.read, TEXTS)], texts, atol=1e-5)
    assert reader.fingerprint != TextReader(tmp_path / "gone").fingerprint


def test_siglip_keeps_the_positions_of_its_corners_at_another_size(tiny_siglip):
    source = find_model(tiny_siglip)
    smaller = source.adapt(source.card.architecture.model_copy(update={"size": (24, 16)}))
    before, after = source.load().vit.model.pos_embed[0], smaller.vit.model.pos_embed[0]
    torch.testing.assert_close(after[[0, 1, 4, 5]], before[[0, 3, 12, 15]])


def test_plain_gelu_and_half_precision_are_read_alike_in_numpy(tiny_siglip, tmp_path):
    folder = shutil.copytree(tiny_siglip, tmp_path / "model")
    config = (folder / "config.json").read_text()
    (folder / "config.json").write_text(config.replace("gelu_pytorch_tanh", "gelu"))
    tensors = load_file(f"{tiny_siglip}/model.safetensors")
    save_file({name: tensor.bfloat16() for name, tensor in tensors.items()}, folder / "model.safetensors")
    expected = resight.load_model(folder).embed_texts(TEXTS)
    np.testing.assert_allclose([*map(TextReader(folder).read, TEXTS)], expected, atol=1e-6)


def test_a_long_description_is_cut_before_its_closing_token_and_said_to_be(tiny_siglip, capsys):
    words = resight.load_model(tiny_siglip).network.backbone.text.words
    numbers, ends = words.encode(["red " * 40, "red </s> tag"])
    assert numbers[0, -1] == END and list(ends) == [LENGTH - 1, 3]
    assert f"cut to this model's {LENGTH} tokens" in capsys.readouterr().err
    words.require_whole("red " * (LENGTH - 1))
    with pytest.raises(InputError, match="Shorten"):
        words.require_whole("red " * LENGTH)


@pytest.mark.parametrize("form", ["pickled", "sharded"])
def test_other_forms_of_weights(tiny_siglip, tmp_path, form):
    folder = shutil.copytree(tiny_siglip, tmp_path / "model", ignore=shutil.ignore_patterns("model.*"))
    tensors = load_file(f"{tiny_siglip}/model.safetensors")
    if form == "pickled":
        torch.save(tensors, folder / "pytorch_model.bin")
    else:
        shards = {name: f"{number % 2}.safetensors" for number, name in enumerate(tensors)}
        for shard in set(shards.values()):
            save_file({name: tensors[name] for name in tensors if shards[name] == shard}, folder / shard)
        (folder / "model.safetensors.index.json").write_text(json.dumps({"weight_map": shards}))
    names = {resight.load_model(model).engine.fingerprint() for model in (folder, tiny_siglip)}
    assert len(names) == 1
    assert TextReader(folder).fingerprint == TextReader(tiny_siglip).fingerprint


@pytest.mark.parametrize(
    ("file", "content", "complaint"),
    [
        ("tokenizer.json", None, "has no tokenizer.json"),
        ("tokenizer.json", "{", "not a tokenizer"),
        ("tokenizer_config.json", None, "pad_token"),
        ("model.safetensors", None, "has neither"),
        ("model.safetensors", "half", "are damaged"),
        ("config.json", '{"model_type": "siglip"}', "do not fit"),
        ("config.json", '{"model_type": "clip", "text_config": {"hidden_act": "relu"}}', "cannot build"),
        ("config.json", '{"model_type": "bert"}', "timm, CLIP or SigLIP"),
    ],
)
def test_a_broken_model_is_explained(tiny_siglip, tmp_path, file, content, complaint):
    folder = shutil.copytree(tiny_siglip, tmp_path / "model")
    (folder / file).write_text(content) if content else (folder / file).unlink()
    with pytest.raises(InputError, match=complaint):
        resight.load_model(folder)
    with pytest.raises(InputError, match=complaint.removeprefix("timm, ")):
        TextReader(folder).read("red")


def test_pickled_objects_are_refused(tiny_siglip, tmp_path):
    folder = shutil.copytree(tiny_siglip, tmp_path / "model", ignore=shutil.ignore_patterns("model.*"))
    torch.save({"where": tmp_path}, folder / "pytorch_model.bin")
    with pytest.raises(InputError, match="more than tensors"):
        resight.load_model(folder)
