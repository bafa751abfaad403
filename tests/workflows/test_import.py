"""What `resight import` reads, says and refuses."""

import json
import re

import numpy as np
import pytest
import torch
from models import plain_checkpoints as plain
from safetensors.torch import load_file, save_file
from typer import Typer
from typer.testing import CliRunner

import resight
from resight import InputError
from resight.cli import importing as command
from resight.workflows.importing import import_checkpoint


@pytest.fixture
def run(tmp_path):
    torch.manual_seed(0)

    def call(content, recipe="transreid", **settings):
        torch.save(content, tmp_path / "file.pth")
        return import_checkpoint(tmp_path / "file.pth", tmp_path / "model", recipe=recipe, settings=settings)

    return call


def test_the_command_prints_what_it_assumed_and_records_the_licence(tmp_path, monkeypatch):
    monkeypatch.setattr(resight, "import_checkpoint", import_checkpoint, raising=False)
    torch.save(plain.transreid(210, jpm=True, sie_rows=3), tmp_path / "file.pth")
    app = Typer()
    app.command()(command.import_checkpoint)
    words = [tmp_path / "file.pth", "--recipe", "transreid", "--out", tmp_path / "m", "--set", "heads=4"]
    done = CliRunner().invoke(app, list(map(str, words)))
    assert (done.exit_code, done.stdout) == (0, f"Model: {tmp_path / 'm'}\n")
    for said in ("JPM, SIE", "size = 256x128", "patch_stride = 12", "jigsaw_shift = 5", "cameras = 1,2,3"):
        assert said in done.stderr
    card = json.loads((tmp_path / "m" / "model.json").read_text())
    assert card["architecture"]["backbone_arguments"]["num_heads"] == 4 and "heads =" not in done.stderr
    assert "not known to Resight" in card["licence"]


@pytest.mark.parametrize(
    ("name", "tensor", "fault"),
    [
        ("base.blocks.0.attn.qkv.bias", None, "is missing"),
        ("base.cls_token", None, "is missing"),
        ("b1.1.weight", None, "is missing"),
        ("bottleneck_3.running_var", None, "is missing"),
        ("base.blocks.0.gamma", torch.ones(1), "is unexpected"),
        ("b2.0.mlp.fc1.weight", torch.ones(2, 2), "has shape [2, 2]"),
        ("base.pos_embed", torch.ones(129), "has shape [129]"),
        ("base.sie_embed", torch.ones(6, 1, 5), "has shape [6, 1, 5]"),
        ("base.sie_embed", torch.full((6, 1, plain.WIDTH), torch.inf), "holds values that are not finite"),
        ("b1.0.norm1.bias", torch.full((plain.WIDTH,), torch.nan), "holds values that are not finite"),
        ("epoch", 3, "is not a tensor"),
    ],
)
def test_a_damaged_tensor_is_named_and_nothing_is_written(run, tmp_path, name, tensor, fault):
    tensors = plain.transreid(jpm=True, sie_rows=6) | {name: tensor}
    with pytest.raises(InputError, match=re.escape(f"{name} {fault}")):
        run({name: tensor for name, tensor in tensors.items() if tensor is not None})
    assert not (tmp_path / "model").exists()


def test_a_lost_branch_is_not_replaced_by_the_untrained_last_block(run):
    tensors = {name: tensor for name, tensor in plain.transreid(jpm=True).items() if name[:3] != "b1."}
    with pytest.raises(InputError, match=r"b1\.0\.norm1\.weight is missing"):
        run(tensors)


def test_a_published_width_needs_all_its_blocks_unless_told(run):
    tensors = plain.bare_vit(width=384, depth=1)
    with pytest.raises(InputError, match=r"blocks\.1 is missing.*--set depth=1"):
        run(tensors, "transreid-ssl")
    assert resight.load_model(run(tensors, "transreid-ssl", depth=1)).network.dimensions == 384


def test_drop_lets_extra_tensors_go_but_no_needed_one(run):
    tensors = plain.transreid() | {"decoder.weight": torch.ones(1)}
    saved = load_file(run(tensors, drop="decoder.,base.") / "model.safetensors")
    assert torch.equal(saved["backbone.model.cls_token"], tensors["base.cls_token"])


@pytest.mark.parametrize(
    ("make", "recipe", "settings", "message"),
    [
        (plain.rottrans, "transreid", {}, "Use --recipe rottrans"),
        (lambda: plain.transreid(jpm=True), "rottrans", {}, "Use --recipe transreid"),
        (plain.untransreid, "untransreid-vi", {}, r"Use --recipe untransreid\."),
        (plain.bare_vit, "bot", {}, "Use --recipe transreid-ssl"),
        (dict, "default", {}, "one of: bot"),
        (lambda: {"w": torch.ones(1)}, "bot", {}, "not named as bot"),
        (lambda: [torch.ones(1)], "bot", {}, "holds a list"),
        (lambda: {"w": torch.ones(1), "module.w": torch.ones(1)}, "bot", {}, "twice"),
        (lambda: plain.bare_vit(196), "transreid-ssl", {}, "196 patches.*--set size"),
        (plain.transreid, "transreid", {"size": 224}, "128 patches, which 224x224"),
        (lambda: plain.transreid(4), "transreid", {"size": 32}, "more than one stride"),
        (lambda: plain.bare_vit(width=48), "transreid-ssl", {}, "--set heads"),
        (plain.transreid, "transreid", {"heads": 3}, "--set heads"),
        (lambda: plain.transreid(441, sie_rows=8), "transreid", {}, "cameras or VeRi-776's viewpoints"),
        (lambda: plain.transreid(sie_rows=3), "transreid", {"cameras": [1, 2]}, "3 rows.*names 2"),
        (dict, "transreid", {"cameras": "a,a"}, "different names"),
        (dict, "transreid", {"size": "tall"}, "Wrong setting. size"),
        (dict, "transreid", {"stride": 12}, "no setting 'stride'.*patch_stride"),
        (plain.transreid, "transreid", {"jigsaw_shift": 5}, "no use for jigsaw_shift"),
    ],
)
def test_what_is_wrong_or_ambiguous_is_refused(run, make, recipe, settings, message):
    with pytest.raises(InputError, match=message):
        run(make(), recipe, **settings)


@pytest.mark.parametrize("zipped", [True, False])
def test_a_pickled_module_is_refused(tmp_path, zipped):
    torch.save(torch.nn.Linear(1, 1), tmp_path / "file.pth", _use_new_zipfile_serialization=zipped)
    with pytest.raises(InputError, match=r"pickled object \(torch\.nn\..*state_dict"):
        import_checkpoint(tmp_path / "file.pth", tmp_path / "model", recipe="bot")


@pytest.mark.parametrize("name", ["file.pth", "file.safetensors"])
@pytest.mark.parametrize("content", [b"", b"<!DOCTYPE html>", b"PK\x03\x04 cut short"])
def test_a_failed_download_is_refused(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match="download it again"):
        import_checkpoint(tmp_path / name, tmp_path / "model", recipe="bot")


def test_a_file_from_an_old_pytorch_and_numpy_loads(tmp_path):
    path = tmp_path / "model_best.pth.tar"
    content = {"state_dict": plain.untransreid(), "epoch": np.int64(50), "best_mAP": np.float64(0.9)}
    torch.save(content, path, _use_new_zipfile_serialization=False)
    assert b"numpy._core." in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(b"numpy._core.", b"numpy.core."))
    assert (import_checkpoint(path, tmp_path / "model", recipe="untransreid") / "model.json").is_file()


def test_safetensors_in_half_precision_load(tmp_path):
    tensors = {name: tensor.half() for name, tensor in plain.bare_vit().items()}
    tensors["pos_embed"] += 10  # its sum is past the largest half
    save_file(tensors, tmp_path / "file.safetensors")
    folder = import_checkpoint(tmp_path / "file.safetensors", tmp_path / "model", recipe="transreid-ssl")
    saved = load_file(folder / "model.safetensors")["backbone.model.pos_embed"]
    assert saved.dtype == torch.float32 and torch.equal(saved, tensors["pos_embed"].float())


def test_a_folder_takes_the_same_import_again_and_nothing_else(run, tmp_path):
    folder = run(plain.transreid())
    before = (folder / "model.safetensors").read_bytes()
    assert import_checkpoint(tmp_path / "file.pth", folder, recipe="transreid") == folder
    with pytest.raises(InputError, match="already holds other files"):
        import_checkpoint(tmp_path / "file.pth", tmp_path, recipe="transreid")
    with pytest.raises(InputError, match="differs in: checkpoint"):
        run(plain.transreid())
    assert (folder / "model.safetensors").read_bytes() == before
