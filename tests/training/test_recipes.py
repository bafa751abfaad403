import math

import pytest

from resight import InputError
from resight.models.sources import find_model
from resight.training.objectives.identity_triplet import IdentityTriplet
from resight.training.optimizers import build_optimizers, freeze_blocks, learning_rate
from resight.training.pace import Pace
from resight.training.recipe import load_recipe


@pytest.mark.parametrize(
    ("epoch", "factor"),
    [(0, 0.01), (5, 0.505), (10, 1), (39, 1), (40, 0.1), (69, 0.1), (70, 0.01), (119, 0.01)],
)
def test_bots_schedule(epoch, factor):
    assert learning_rate(load_recipe("bot"), 3.5e-4, epoch / 120) == pytest.approx(3.5e-4 * factor)


@pytest.mark.parametrize(("name", "epochs"), [("transreid", 120), ("rottrans", 200)])
@pytest.mark.parametrize("peak", [0.008, 0.016])
def test_transreids_schedule(name, epochs, peak):
    recipe, b = load_recipe(name), 0.008
    for t in range(1, epochs + 1):
        cosine = 0.002 * b + (peak - 0.002 * b) * (1 + math.cos(math.pi * t / epochs)) / 2
        expected = 0.01 * b + t * (peak - 0.01 * b) / 5 if t < 5 else cosine
        assert learning_rate(recipe, peak, (t - 1) / epochs) == pytest.approx(expected)


def test_biases_learn_twice_as_fast_and_frozen_parameters_not_at_all(tiny_vit):
    network, recipe = find_model(tiny_vit).load(), load_recipe("transreid")
    freeze_blocks(network, 1)
    (optimizer,) = build_optimizers(network, IdentityTriplet(network, 3, recipe), recipe)
    peaks = {parameter: group["peak"] for group in optimizer.param_groups for parameter in group["params"]}
    vit = network.vit.model
    assert (peaks[vit.blocks[1].attn.qkv.weight], peaks[vit.blocks[1].attn.qkv.bias]) == (0.008, 0.016)
    assert not {vit.blocks[0].attn.qkv.weight, vit.pos_embed, network.necks[0].bias} & set(peaks)


def test_rottrans_has_no_jigsaw_side_embedding_or_mirror():
    recipe = load_recipe("rottrans")
    assert (recipe.jigsaw_shift, recipe.side_columns, recipe.mirror) == (None, (), False)
    assert (recipe.name, recipe.size, recipe.patch_stride, recipe.epochs) == ("rottrans", (256, 256), 12, 200)


def test_a_file_builds_on_a_recipe_and_one_budget_replaces_another(tmp_path):
    path = tmp_path / "mine.toml"
    path.write_text('base = "bot"\nsize = "64x32"\nsteps = 9', encoding="utf-8-sig")
    recipe = load_recipe(path, {"minutes": 2})
    assert (recipe.name, recipe.size, recipe.optimizer) == ("mine", (64, 32), "adam")
    assert (recipe.minutes, recipe.steps, recipe.epochs) == (2, None, None)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"learning_rat": 1}, "Did you mean learning_rate"),
        ({"learning_rate": -1}, "learning_rate"),
        ({"minutes": 1, "steps": 5}, "exactly one"),
        ({"minutes": float("nan")}, "minutes"),
        ({"size": "big"}, "size"),
    ],
)
def test_wrong_settings_are_named(changes, message):
    with pytest.raises(InputError, match=message):
        load_recipe("default", changes)


@pytest.mark.parametrize("slowdown", [1, 3, 0.3])
def test_a_timed_pace_ends_on_time_when_the_speed_changes(slowdown):
    pace, step, clock, seconds = Pace(), 0, 0.0, 1.0
    while not pace.is_done(step):
        if pace.needs_plan(step):
            pace.plan((500 - clock) / seconds)
        seconds = slowdown if clock > 200 else 1
        step, clock = step + 1, clock + seconds
    shares = [pace.progress(each) for each in range(step + 1)]
    assert 495 <= clock <= 501
    assert shares == sorted(shares) and (shares[0], shares[-1]) == (0, 1)
