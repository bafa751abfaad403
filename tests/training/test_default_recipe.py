"""These download the default backbone on first use."""

import pytest
from PIL import Image

import resight
from resight.data.herd import write_herd
from resight.data.reading import read_dataset
from resight.inference.engine import freeze_for_inference
from resight.models.sources import find_model
from resight.training.recipe import load_recipe
from resight.training.resolve import resolve
from resight.training.symmetry import Symmetry, measure_symmetry


@pytest.fixture(scope="module")
def start():
    network = find_model("default").load()
    freeze_for_inference(network)
    return network


def resolved(start, table, symmetry, **changes):
    return resolve(load_recipe("default", changes), table, start, symmetry)


def test_flanks_are_neither_turned_nor_mirrored(start, herd, capsys):
    table = read_dataset(herd).table
    recipe = resolved(start, table, measure_symmetry(start, table))
    assert (recipe.rotation, recipe.mirror, recipe.views) == (0, False, "single")
    assert "auto" not in recipe.model_dump().values()
    printed = capsys.readouterr().err
    assert all(f"{name} = " in printed for name in ("rotation", "mirror", "size", "frozen_blocks"))


def test_subjects_at_any_heading_are_turned_but_not_mirrored(start, herd, tmp_path):
    for number, path in enumerate(sorted(herd.glob("*/*.jpg"))):
        (tmp_path / path.parent.name).mkdir(exist_ok=True)
        Image.open(path).rotate(number * 137.5).save(tmp_path / path.parent.name / path.name)
    table = read_dataset(tmp_path).table
    recipe = resolved(start, table, measure_symmetry(start, table))
    assert (recipe.rotation, recipe.mirror) == (180, False)
    assert recipe.size[0] == recipe.size[1]


def test_a_side_column_forbids_mirroring_and_given_settings_stand(start, herd):
    table, person = read_dataset(herd).table, Symmetry(1, 0.45, 0.2)
    assert resolved(start, table, person).mirror is True
    assert resolved(start, table.assign(side="left"), person).mirror is False
    assert resolved(start, table, person, mirror=False, size=70).size == (70, 70)


def test_the_input_follows_the_boxes_shape_and_grows_with_the_budget(start, tmp_path):
    Image.new("RGB", (600, 600)).save(tmp_path / "a.png")
    table = read_dataset(tmp_path).table.iloc[[0] * 3000].assign(bbox=[(0, 0, 100, 200)] * 3000)
    short, long = (resolved(start, table, None, minutes=minutes).size for minutes in (0.01, 5000))
    assert short == (112, 56) and long == (350, 168)


def test_the_default_recipe_learns_unseen_individuals(tmp_path):
    herd = write_herd(tmp_path / "herd", individuals=30, photos=8, size=96)
    run = resight.train(herd, tmp_path / "run", steps=40, settings={"size": 70})
    assert resight.evaluate(herd, run.folder).mAP > resight.evaluate(herd).mAP + 15
