import json

import numpy as np
import pandas as pd
import pytest
import torch
from coats import photograph
from PIL import Image
from safetensors.torch import load_file

import resight
from resight import InputError
from resight.evaluation.agreement import agreement
from resight.models.sources import find_model
from resight.training.loop import Trainer
from resight.training.objectives.self_labelling import SelfLabelling
from resight.training.photos import Photos
from resight.training.recipe import load_recipe
from resight.training.resolve import resolve

SMALL = {"size": 32, "identities_per_batch": 4, "photos_per_identity": 4, "link_marks": False}


def table_of(folder):
    paths = sorted(folder.glob("*/*.*"))
    return pd.DataFrame({"path": map(str, paths), "identity": [path.parent.name for path in paths]})


def recipe_of(run):
    return json.loads((run.folder / "recipe.json").read_text())


def same_weights(first, second):
    first, second = (load_file(run.folder / "model.safetensors") for run in (first, second))
    return all(torch.equal(first[name], second[name]) for name in first)


@pytest.fixture(scope="module")
def day_and_night(herd, tmp_path_factory):
    table, folder = table_of(herd), tmp_path_factory.mktemp("night")
    table["modality"] = ["Day", "night"] * (len(table) // 2)
    for row in table.index[1::2]:
        Image.open(table.path[row]).convert("L").save(folder / f"{row}.png")
        table.loc[row, "path"] = str(folder / f"{row}.png")
    return table


@pytest.fixture(scope="module")
def shifted(tmp_path_factory):
    """Identity is a pattern of grey levels. Light varies only in the test photos, as in augmentation."""
    rng, root = np.random.default_rng(0), tmp_path_factory.mktemp("shifted")
    for identity in range(40):
        split, light = ("train", 0.01) if identity < 28 else ("test", 0.4)
        (folder := root / split / f"{identity:02}").mkdir(parents=True)
        pattern = Image.fromarray(rng.integers(90, 166, (3, 3), np.uint8)).resize((36, 36), Image.BICUBIC)
        for number in range(8):
            x, y = rng.integers(5, size=2)
            pixels = np.asarray(pattern)[y : y + 32, x : x + 32] * np.exp(rng.uniform(-light, light))
            Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(folder / f"{number}.png")
    return root


@pytest.mark.parametrize("recipe", ["default", "cluster-contrast", "untransreid"])
def test_training_learns_without_identities(shifted, tiny_vit, tmp_path, recipe):
    settings = SMALL | {"identities_per_batch": 8, "k1": 8, "k2": 2, "rounds": 5, "memory_momentum": 0.8}
    settings |= {"optimizer": "muon", "learning_rate": 1e-3, "clip_gradient": 1, "schedule": "linear"}
    settings |= {"colour": 0.4, "rotation": 0, "mirror": False, "erase": 0, "pad": 0, "warp": 0.1}
    settings |= {"frozen_blocks": 1, "drop_path": 0, "whiten": False, "harsh_light": False}
    common = {"recipe": recipe, "model": tiny_vit, "ignore_labels": True, "settings": settings}
    barely, well = (resight.train(shifted, tmp_path / f"{n}", steps=n, **common) for n in (1, 120))
    assert resight.evaluate(shifted, well.folder).mAP > resight.evaluate(shifted, barely.folder).mAP + 10


@pytest.mark.parametrize("recipe", ["default", "untransreid"])
def test_neither_identities_nor_the_order_of_rows_are_read(herd, tiny_vit, tmp_path, recipe):
    table, common = table_of(herd), {"recipe": recipe, "model": tiny_vit, "steps": 4, "settings": SMALL}
    ignoring = resight.train(table, tmp_path / "a", ignore_labels=True, train_on="all", **common)
    without = resight.train(table[["path"]][::-1], tmp_path / "b", **common)
    assert same_weights(ignoring, without)
    assert resight.load_model(ignoring.folder).card.training.identities == ()


def test_loose_photos_get_the_label_free_recipe_with_no_mirror(herd, quick, tmp_path):
    run = resight.train(herd, tmp_path, options=resight.ReadOptions(folders="none"), **quick)
    recipe = recipe_of(run)
    assert (recipe["name"], recipe["mirror"], recipe["mirror_twins"]) == ("label-free", False, False)
    assert recipe["views"] != "mirrored" and run.validation_mAP is None


def test_unlabelled_rows_train_beside_labelled_ones_but_test_rows_do_not(herd, quick, tmp_path, capsys):
    table = table_of(herd).assign(split=["train"] * 120 + ["test"] * 40)
    table.loc[[*range(24, 120), 159], "identity"] = None
    resight.train(table, tmp_path, **quick)
    assert "120 photos (24 of them of 3 identities)" in capsys.readouterr().err
    assert not resight.evaluate(table, tmp_path).warnings


def test_an_unlabelled_photo_of_a_test_encounter_does_not_train(herd, quick, tmp_path):
    table = table_of(herd).assign(encounter=np.arange(160) // 4)
    table.loc[::2, "identity"] = None
    resight.train(table, tmp_path, **quick)
    assert len(resight.load_model(tmp_path).card.trained_photos) == 14 * 8


def test_a_recipe_that_needs_identities_or_modalities_says_so(herd, quick, tmp_path):
    with pytest.raises(InputError, match="bot needs identities"):
        resight.train(herd, tmp_path, recipe="bot", ignore_labels=True, **quick)
    with pytest.raises(InputError, match="modality column"):
        resight.train(herd, tmp_path, recipe="untransreid-vi", **quick)
    with pytest.raises(InputError, match="at least 8 photos"):
        resight.train(table_of(herd)[["path"]][:3], tmp_path, **quick)


@pytest.mark.parametrize("recipe", ["default", "cluster-contrast", "untransreid"])
def test_fewer_photos_than_k1_train(herd, tiny_vit, tmp_path, recipe):
    table = table_of(herd)[["path"]][::16]
    assert resight.train(table, tmp_path, recipe=recipe, model=tiny_vit, steps=3, settings=SMALL).steps == 3


def test_cluster_contrast_pools_a_resnet_by_generalised_mean(herd, tiny_resnet, tmp_path):
    for start, out in ((tiny_resnet, tmp_path / "a"), (tmp_path / "a", tmp_path / "b")):
        resight.train(herd, out, recipe="cluster-contrast", model=start, steps=2, settings=SMALL)
        assert 0 < abs(resight.load_model(out).network.backbone.model.global_pool.power - 3) < 0.1


@pytest.mark.parametrize("recipe", ["default", "untransreid", "untransreid-vi"])
def test_a_resumed_run_equals_an_unbroken_one(day_and_night, tiny_vit, tmp_path, monkeypatch, recipe):
    common = {"recipe": recipe, "model": tiny_vit, "steps": 8, "settings": SMALL, "ignore_labels": True}
    whole = resight.train(day_and_night, tmp_path / "whole", **common)
    take_step = Trainer._take_step

    def break_at_step_3(trainer, done):
        if trainer.step == 3:
            trainer.run.save_checkpoint(trainer._state())
            raise KeyboardInterrupt
        return take_step(trainer, done)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Trainer, "_take_step", break_at_step_3)
        resight.train(day_and_night, tmp_path / "broken", **common)
    assert same_weights(whole, resight.train(day_and_night, tmp_path / "broken", **common))


@pytest.mark.parametrize("recipe", ["untransreid-vi", "visible-infrared"])
def test_each_modality_trains_its_own_stem(day_and_night, tiny_vit, tmp_path, capsys, recipe):
    settings = SMALL | {"validation_share": 0, "frozen_blocks": 1}
    resight.train(day_and_night, tmp_path, recipe=recipe, model=tiny_vit, steps=4, settings=settings)
    assert "has no ICS stem" in capsys.readouterr().err
    model = resight.load_model(tmp_path)
    day, night = model.network.vit.stems
    assert model.card.architecture.modalities == ("day", "night")
    assert not torch.equal(day.proj.weight, night.proj.weight)
    # With no modality column, colour tells which stem a picture needs.
    assert np.array_equal(model.embed(day_and_night[:6]), model.embed(day_and_night.path[:6].tolist()))
    assert resight.evaluate(day_and_night, model).protocol == "cross-modal"
    adapted = resight.train(day_and_night, tmp_path / "adapted", model=tmp_path, steps=1, ignore_labels=True)
    kept = resight.load_model(adapted.folder).card.architecture
    assert (kept.modalities, kept.pool_patches) == (("day", "night"), model.card.architecture.pool_patches)


def test_a_trained_run_adapts_at_its_own_size(herd, trained, tmp_path):
    run = resight.train(table_of(herd)[["path"]], tmp_path, model=trained, steps=2)
    before, after = (resight.load_model(folder) for folder in (trained, run.folder))
    assert after.card.architecture.size == before.card.architecture.size
    assert after.card.training.identities == before.card.training.identities


def test_markings_join_the_headings_of_an_individual_in_the_first_round(tiny_vit):
    ids = np.arange(72) // 6
    pixels = np.stack([photograph(animal, shot) for animal, shot in np.ndindex(12, 6)])
    photos = Photos(pd.DataFrame({"_file": map(str, range(72))}), pixels, np.full(72, -1))
    source = find_model(tiny_vit)
    network = source.adapt(source.card.architecture.model_copy(update={"size": (96, 96)}))
    linked, plain = (
        SelfLabelling(network, 0, load_recipe("label-free", {"link_marks": on})).before_epoch(network, photos)
        for on in (True, False)
    )
    assert agreement(linked, ids).adjusted_rand_index > 0.8 > 0.3 > agreement(plain, ids).adjusted_rand_index


def test_a_sample_of_the_photos_keeps_the_named_ones(herd, tiny_vit, tmp_path, capsys):
    table = table_of(herd)
    table.loc[16:, "identity"] = None
    settings = SMALL | {"training_photos": 40}
    resight.train(table, tmp_path, model=tiny_vit, steps=1, train_on="all", settings=settings)
    assert "40 photos (16 of them of 2 identities)" in capsys.readouterr().err


def test_a_timed_run_drops_rounds_that_do_not_fit_and_still_replays(herd, tiny_vit, tmp_path):
    table, settings = table_of(herd)[["path"]][::4], SMALL | {"rounds": 10**6}
    timed = resight.train(table, tmp_path / "a", model=tiny_vit, minutes=0.06, settings=settings)
    assert recipe_of(timed)["rounds"] < 10**4
    assert same_weights(timed, resight.train(table, tmp_path / "b", recipe=timed.folder / "recipe.json"))


def test_a_track_number_of_another_camera_leaves_no_photo_out(herd, quick, tmp_path):
    table = table_of(herd).assign(track=1, camera=np.arange(160))
    table.loc[80:, "identity"] = None
    resight.train(table, tmp_path, **quick)
    assert len(resight.load_model(tmp_path).card.trained_photos) == 80 + 7 * 8


def test_one_named_photo_of_each_individual_is_enough_to_start(herd, quick, tmp_path):
    table = table_of(herd).iloc[[*range(0, 160, 8), *range(1, 80, 8)]].reset_index(drop=True)
    table.loc[20:, "identity"] = None
    resight.train(table, tmp_path, **quick)
    assert len(resight.load_model(tmp_path).card.trained_photos) == 30


def test_the_published_budget_has_the_published_rounds(tiny_vit):
    table = pd.DataFrame({"identity": [None] * 34_167, "_file": "absent.jpg"})
    assert resolve(load_recipe("untransreid-vi"), table, find_model(tiny_vit).load(), None).rounds == 50
