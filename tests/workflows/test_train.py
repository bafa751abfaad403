import errno
import json
import signal
import subprocess
import sys
import time
from pathlib import Path
from typing import ClassVar

import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image
from safetensors.torch import load_file

import resight
from resight import InputError
from resight.data.reading import read_dataset
from resight.training.objectives.cosine_contrast import CosineContrast
from resight.training.rows import select_rows


def same_weights(one, other):
    one, other = (load_file(folder / "model.safetensors") for folder in (one, other))
    return one.keys() == other.keys() and all(torch.equal(one[name], other[name]) for name in one)


def logged(folder, key):
    entries = map(json.loads, (folder / "metrics.jsonl").read_text().splitlines())
    return {entry["step"]: entry[key] for entry in entries if key in entry}


@pytest.mark.parametrize(
    ("recipe", "settings"),
    [
        (
            "default",
            {
                "learning_rate": 3e-3,
                "validation_share": 0,
                "frozen_blocks": 0,
                "rotation": 0,
                "whiten": False,
                "harsh_light": False,
            },
        ),
        ("bot", {"learning_rate": 5e-3}),
        ("transreid", {"learning_rate": 0.02, "patch_stride": 6}),
        ("rottrans", {"learning_rate": 0.01, "patch_stride": 6}),
    ],
)
def test_each_recipe_learns_to_match_unseen_identities(
    recipe, settings, tagged, tiny_vit, tiny_resnet, tmp_path
):
    model = tiny_resnet if recipe == "bot" else tiny_vit
    settings = {"size": 32, "pad": 0, "erase": 0, "identities_per_batch": 8, **settings}
    resight.train(tagged, tmp_path, recipe=recipe, model=model, steps=100, settings=settings)
    assert resight.evaluate(tagged, tmp_path).mAP > resight.evaluate(tagged, model).mAP + 15


class Troubled(CosineContrast):
    """Runs `trouble[n]` on the loss of the nth batch."""

    trouble: ClassVar = {}
    calls = 0

    def forward(self, network, batch):
        self.calls += 1
        return self.trouble.get(self.calls, lambda loss: loss)(super().forward(network, batch))


def press_ctrl_c(loss):
    signal.raise_signal(signal.SIGINT)
    return loss


@pytest.fixture
def troubled(herd, quick, tmp_path, monkeypatch):
    def run(name, trouble):
        monkeypatch.setattr(Troubled, "trouble", trouble)
        settings = {"size": 32, "validation_share": 0, "drop_path": 0.2}
        arguments = quick | {"steps": 12, "settings": settings}
        return resight.train(herd, tmp_path / name, objective=Troubled, **arguments).folder

    return run


def test_after_ctrl_c_the_same_call_ends_exactly_like_an_unbroken_run(troubled, capsys):
    with pytest.raises(KeyboardInterrupt):
        troubled("broken", {5: press_ctrl_c})
    resumed, whole = troubled("broken", {}), troubled("whole", {})
    assert "Resuming from step 5" in capsys.readouterr().err
    assert same_weights(resumed, whole) and logged(resumed, "loss") == logged(whole, "loss")


def test_a_run_from_before_the_newer_settings_resumes_and_replays(herd, quick, tmp_path, monkeypatch, capsys):
    """It validated on a gallery's individuals, and captions were no part of its request."""
    rows = read_dataset(herd).table
    table = pd.DataFrame({"path": rows["_file"], "identity": rows["identity"], "split": "gallery"})
    how, old = quick | {"train_on": "gallery", "objective": Troubled}, tmp_path / "old"
    monkeypatch.setattr(Troubled, "trouble", {2: press_ctrl_c})
    with pytest.raises(KeyboardInterrupt):
        resight.train(table, old, **how | {"settings": {"size": 32, "validation_share": 0.1}})
    newer = {"temporal", "text", "tune_text", "compile", "sketch", "occlusion", "whole_gallery"}
    for file in (old / "request.json", old / "recipe.json"):
        file.write_text(json.dumps({k: v for k, v in json.loads(file.read_text()).items() if k not in newer}))
    Troubled.trouble.clear()
    resight.train(
        table, tmp_path / "replay", recipe=old / "recipe.json", train_on="gallery", objective=Troubled
    )
    assert resight.train(table.assign(caption="an animal"), old, **how).validation_mAP is not None
    assert "Resuming from step 2" in capsys.readouterr().err and same_weights(old, tmp_path / "replay")


def test_a_full_disk_leaves_the_last_checkpoint_whole(troubled, tmp_path, monkeypatch, capsys):
    def write_half(path, content):
        with path.open("wb") as file:
            file.write(content[: len(content) // 2])
        raise OSError(errno.ENOSPC, "No space left on device")

    with pytest.raises(KeyboardInterrupt):
        troubled("run", {3: press_ctrl_c})
    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(Path, "write_bytes", write_half)
        troubled("run", {4: press_ctrl_c})
    assert same_weights(troubled("run", {}), troubled("whole", {}))
    assert capsys.readouterr().err.count("Resuming from step 3") == 2
    assert (tmp_path / "run" / "metrics.jsonl").read_text().count("\n") == 12


def test_one_bad_loss_is_skipped_and_many_stop_the_run(troubled):
    def spoil(loss):
        return loss * float("nan")

    folder = troubled("once", {3: spoil})
    assert logged(folder, "loss")[3] is None and resight.load_model(folder)
    with pytest.raises(KeyboardInterrupt):
        troubled("often", {2: press_ctrl_c})
    with pytest.raises(InputError, match="not finite at step 8"):
        troubled("often", dict.fromkeys(range(2, 20), spoil))
    assert same_weights(troubled("often", {}), troubled("whole", {}))


def test_a_killed_command_resumes(herd, tiny_vit, tmp_path):
    command = [sys.executable, "-m", "resight", "train", herd, "--out", tmp_path, "--model", tiny_vit]
    command += ["--minutes", "0.45", "--set", "size=32"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None and not (tmp_path / "checkpoint.pt").exists():
            time.sleep(0.05)
        process.kill()
    again = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "Resuming from step" in again.stderr and resight.load_model(tmp_path)


def test_a_timed_run_replays_exactly(herd, tiny_vit, tmp_path):
    timed = resight.train(herd, tmp_path / "timed", model=tiny_vit, minutes=0.07, settings={"size": 32})
    replay = resight.train(herd, tmp_path / "replay", recipe=timed.folder / "recipe.json")
    assert logged(replay.folder, "loss") == logged(timed.folder, "loss")
    assert replay.steps == timed.steps and same_weights(timed.folder, replay.folder)


def test_a_run_that_validates_worse_returns_the_starting_model(tiny_vit, tmp_path, capsys):
    class GoBlind(resight.Objective):
        def forward(self, network, batch):
            network.vit.model.patch_embed.proj.weight.data.zero_()
            return 0 * network(batch.images)[0].mean()

    # Plain colours, which even an untrained model tells apart.
    for identity, colour in enumerate(np.random.default_rng(0).integers(250, size=(16, 3))):
        (folder := tmp_path / "photos" / str(identity)).mkdir(parents=True)
        for shade in range(4):
            Image.new("RGB", (8, 8), tuple(colour + shade)).save(folder / f"{shade}.png")
    arguments = {"steps": 2, "train_on": "all", "settings": {"size": 48, "whiten": False}}
    run = resight.train(tmp_path / "photos", tmp_path / "run", model=tiny_vit, objective=GoBlind, **arguments)
    photos = sorted(tmp_path.glob("photos/*/0.png"))
    assert "did not help" in capsys.readouterr().err and run.validation_mAP == run.start_validation_mAP
    assert np.array_equal(
        resight.load_model(run.folder).embed(photos), resight.load_model(tiny_vit).embed(photos)
    )


def test_validation_and_test_identities_never_train(herd):
    dataset = read_dataset(herd)
    rows = select_rows([dataset], None, None, 0).holding_out(0.1, 0)
    train, val = set(rows.train["identity"]), set(rows.val["identity"])
    assert not train & val and len(val) >= 2 and len(train | val) == 14


def test_datasets_keep_their_identities_apart(herd):
    dataset = read_dataset(herd)
    assert select_rows([dataset, dataset], None, "all", 0).train["identity"].nunique() == 40


def test_another_runs_folder_is_refused_and_untouched(herd, quick, tmp_path):
    resight.train(herd, tmp_path / "run", **quick)
    before = {path: path.read_bytes() for path in (tmp_path / "run").iterdir()}
    with pytest.raises(InputError, match=r"differs in: .*seed"):
        resight.train(herd, tmp_path / "run", seed=1, **quick)
    assert resight.train(herd, tmp_path / "run", **quick).steps == 6
    assert {path: path.read_bytes() for path in (tmp_path / "run").iterdir()} == before
    with pytest.raises(InputError, match="other files"):
        resight.train(herd, tmp_path, **quick)


def test_few_identities_and_single_photos_adapt_the_batch(herd, quick, tmp_path, capsys):
    table = read_dataset(herd).table.iloc[[0, 1, 2, 8, 16]]
    assert resight.train(table, tmp_path, train_on="all", **quick).steps == 6
    said = capsys.readouterr().err
    assert "A batch holds 3 identities" in said and "a batch repeats" in said and "not validated" in said


def test_a_test_set_without_matches_is_refused_before_training(herd, quick, tmp_path):
    with pytest.raises(InputError, match="match"):
        resight.train(read_dataset(herd).table.iloc[::8], tmp_path / "run", **quick)
    assert not (tmp_path / "run").exists()


def test_training_goes_on_from_a_trained_model_at_another_size(herd, trained, tmp_path):
    settings = {"size": [48, 32], "validation_share": 0, "learning_rate": 1e-9}
    resight.train(herd, tmp_path, model=trained, steps=2, seed=1, settings=settings)
    before, after = (load_file(folder / "model.safetensors") for folder in (trained, tmp_path))
    name = "backbone.model.blocks.2.mlp.fc1.weight"
    assert torch.allclose(before[name], after[name], atol=1e-7)
    assert "was trained on" in resight.evaluate(herd, tmp_path).warnings[0]


def test_cameras_get_a_side_embedding(herd, tiny_vit, tmp_path):
    table = read_dataset(herd).table.assign(camera=pd.Series(["a", "b"] * 80))
    resight.train(table, tmp_path, recipe="transreid", model=tiny_vit, settings={"size": 32, "epochs": 1})
    model = resight.load_model(tmp_path)
    assert model.card.architecture.side_keys == ("a", "b")
    assert not np.allclose(model.embed(table[:1]), model.embed(table[:1].assign(camera="b")), atol=1e-3)


def test_copies_of_test_photos_in_any_dataset_never_train(herd):
    dataset = read_dataset(herd)
    renamed = read_dataset(dataset.table.assign(identity="other " + dataset.table["identity"], split="train"))
    assert len(select_rows([dataset, renamed], None, None, 0).train) == 2 * 14 * 8


def test_missing_test_photos_are_refused_before_training(herd, quick, tmp_path):
    table = read_dataset(herd).table.assign(split=["train"] * 144 + ["test"] * 16)
    table.loc[144:, "_file"] += ".gone"
    with pytest.raises(InputError, match="no labelled, readable test"):
        resight.train(table, tmp_path, **quick)


def test_other_dates_make_another_run(herd, quick, tmp_path):
    table = read_dataset(herd).table
    days = pd.to_datetime("2024-01-01") + pd.to_timedelta(np.arange(160) % 8, "D")
    resight.train(table.assign(date=days), tmp_path, protocol="date", **quick)
    with pytest.raises(InputError, match="differs in: data"):
        resight.train(table.assign(date=days[::-1]), tmp_path, protocol="date", **quick)
    assert not resight.evaluate(table.assign(date=days), tmp_path).warnings
    assert "query photos" in resight.evaluate(table.assign(date=days[::-1]), tmp_path).warnings[0]


def test_identities_that_the_starting_model_knows_are_not_held_out(herd, trained):
    dataset, card = read_dataset(herd), resight.load_model(trained).card
    held = select_rows([dataset], None, "all", 0).holding_out(0.1, 0, card.trained_photos).val["identity"]
    assert len(held) and not set(held) & set(card.training.identities)


def test_quarter_turns_need_a_square_input(herd, tiny_vit, tmp_path):
    with pytest.raises(InputError, match="square"):
        resight.train(herd, tmp_path, model=tiny_vit, settings={"size": "32x48", "views": "turned"})


def test_a_mirror_twin_has_its_own_label_and_mirrored_pixels(tiny_vit, tmp_path):
    for name in "abc":
        (tmp_path / "photos" / name).mkdir(parents=True)
        Image.linear_gradient("L").rotate(90).save(tmp_path / "photos" / name / "bright-right.png")
    seen = set()

    class Watch(CosineContrast):
        def forward(self, network, batch):
            mirrored = batch.images[:, 0, :, :4].mean((1, 2)) > batch.images[:, 0, :, -4:].mean((1, 2))
            seen.update(zip(batch.labels.tolist(), mirrored.tolist(), strict=True))
            return super().forward(network, batch)

    settings = {"size": 32, "mirror_twins": True, "erase": 0}
    arguments = {"model": tiny_vit, "steps": 4, "train_on": "all", "settings": settings}
    resight.train(tmp_path / "photos", tmp_path / "run", objective=Watch, **arguments)
    assert seen == {(label, label >= 3) for label in range(6)}
