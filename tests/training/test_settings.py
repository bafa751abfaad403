"""Video, sketches, occlusion, galleries and compiling."""

import json
from contextlib import nullcontext

import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image, ImageFilter, ImageOps

import resight
from resight.data.reading import read_dataset
from resight.models.card import read_card
from resight.models.sources import find_model
from resight.training import compiling, loop
from resight.training.augment import augment
from resight.training.recipe import load_recipe
from resight.training.sketching import sketched

TINY = {"size": 32, "learning_rate": 3e-3, "frozen_blocks": 0, "rotation": 0, "mirror": False}
TINY |= {"harsh_light": False, "validation_share": 0, "identities_per_batch": 8}


@pytest.fixture(scope="module")
def network(tiny_vit):
    return find_model(tiny_vit).load()


def rows_of(folder):
    table = read_dataset(folder).table
    return pd.DataFrame({"path": table["_file"], "identity": table["identity"]})


def test_the_temporal_transformer_learns_to_discount_poor_frames(tagged, tiny_vit, tmp_path):
    table, rng = rows_of(tagged).assign(track=np.arange(240) // 4), np.random.default_rng(0)
    poor = np.arange(240) % 4 == 1
    for row in np.flatnonzero(poor):
        table.loc[row, "path"] = str(tmp_path / f"{row}.png")
        Image.fromarray(rng.integers(20, size=(32, 32, 3), dtype=np.uint8)).save(table.loc[row, "path"])
    settings = TINY | {"occlusion": 0, "blur": 0}
    run = resight.train(table, tmp_path / "run", recipe="video", model=tiny_vit, steps=60, settings=settings)
    model = resight.load_model(run.folder)
    weights = model.frame_weights(model.embed(table["path"].tolist()), table["track"].to_numpy())
    assert weights[poor].mean() < 0.7 * weights[~poor].mean()


def test_synthesised_sketches_teach_a_model_to_read_other_sketches(tiny_vit, tmp_path):
    """Individuals differ in which rows have spots and in colour, which is easier but lost in a sketch."""
    rng, rows = np.random.default_rng(0), []
    for identity in range(1, 16):
        colours = rng.integers(100, size=3), 155 + rng.integers(100, size=3)
        for number in range(8):
            spots = np.zeros((4, 8, 4, 8), bool)
            for row in np.flatnonzero([identity >> bit & 1 for bit in range(4)]):
                spots[row, 2:6, rng.permutation(4)[:3], 2:6] = True
            picture = Image.fromarray(np.where(spots.reshape(32, 32, 1), *colours).astype(np.uint8))
            if drawn := number >= 6:
                picture = ImageOps.invert(picture.convert("L").filter(ImageFilter.FIND_EDGES))
            picture.save(path := tmp_path / f"{identity}-{number}.png")
            rows.append((str(path), str(identity), *(("query", "sketch") if drawn else ("gallery", "photo"))))
    table, scores = pd.DataFrame(rows, columns=["path", "identity", "split", "modality"]), {}
    how = {"model": tiny_vit, "steps": 70, "settings": TINY | {"warp": 0, "whiten": False, "bands": 4}}
    for recipe in ("default", "sketch"):
        resight.train(table, tmp_path / recipe, recipe=recipe, train_on="gallery", **how)
        scores[recipe] = resight.evaluate(table, tmp_path / recipe).mAP
    assert read_card(tmp_path / "sketch").architecture.modalities == ("photo", "sketch")
    assert scores["sketch"] > scores["default"] + 5


def test_a_sketch_is_grey_with_its_strokes_on_the_edges():
    torch.manual_seed(0)
    images = torch.ones(16, 3, 100, 100)
    images[:, 1:, :, :50] = 0.3
    sketches = sketched(images)
    assert torch.equal(sketches[:, 0], sketches[:, 2]) and sketches.min() >= 0 and sketches.max() <= 1
    assert sketches[..., 47:50].amin(dim=3).max() < 0.3
    assert sketches[..., :35].min() > 0.6 and sketches[..., 65:].min() > 0.95


def test_an_occluder_comes_from_another_picture_and_touches_an_edge(network):
    torch.manual_seed(0)
    images = torch.linspace(0, 1, 200).view(-1, 1, 1, 1).expand(-1, 3, 40, 20)
    recipe = load_recipe("bot", {"occlusion": 0.5, "pad": 0, "erase": 0, "mirror": False})
    hidden = (augment(images, recipe, network) - network.normalise(images)).abs()[:, 0] > 0.1
    shares = hidden.float().mean(dim=(1, 2))
    assert 80 < (shares > 0).sum() < 120 and shares.max() < 0.6
    assert all(mask[[0, -1]].any() or mask[:, [0, -1]].any() for mask in hidden[shares > 0])


def test_a_whole_gallery_trains_unless_validation_is_asked_for(tagged, tiny_vit, tmp_path):
    table = rows_of(tagged).assign(split=np.where(np.arange(240) % 8 < 6, "gallery", "query"))
    for name, settings in (("whole", {}), ("validated", {"validation_share": 0.2})):
        run = resight.train(
            table, tmp_path / name, model=tiny_vit, steps=2, train_on="gallery", settings=settings
        )
        assert (run.validation_mAP is None) == (name == "whole")


def test_compiled_blocks_compute_what_plain_ones_do(network, monkeypatch):
    """Through Dynamo and AOT autograd. Generating C++ for them would take a minute."""
    compile_, traced = torch.compile, []

    def tracing(function, **options):
        traced.append(function)
        return compile_(function, backend="aot_eager", **options)

    def gradients():
        network.train().zero_grad()
        network(torch.linspace(-1, 1, 6144).view(2, 3, 32, 32))[0][:, :5].sum().backward()
        return [parameter.grad.clone() for parameter in network.backbone.model.blocks.parameters()]

    monkeypatch.setattr(torch, "compile", tracing)
    with compiling.compiled(network):
        ours = gradients()
    assert len(traced) == 2 and "forward" not in vars(network.backbone.model.blocks[0])
    torch.testing.assert_close(ours, gradients(), atol=0.02, rtol=0.02)


def test_a_short_run_is_not_compiled(network):
    assert compiling.choose_compiling(network, minutes=2)[0] is False
    assert compiling.choose_compiling(network, minutes=600, even_batches=False)[0] is False


def test_a_text_tower_still_trains_beside_compiled_blocks(tiny_siglip):
    network = find_model(tiny_siglip).load().train()
    with compiling.compiled(network):
        assert network.backbone.embed_texts(["a red animal"]).requires_grad


def test_the_step_that_compiles_does_not_hurry_a_timed_run(tagged, tiny_vit, tmp_path, monkeypatch):
    take_step = loop.Trainer._take_step

    def slow_at_first(trainer, done):
        loss = take_step(trainer, done)
        trainer.step_seconds[-1] = 60 if trainer.step == 1 else 0.01
        if trainer.step == 8:
            raise KeyboardInterrupt
        return loss

    monkeypatch.setattr(loop.Trainer, "_take_step", slow_at_first)
    monkeypatch.setattr(loop, "compiled", nullcontext)
    with pytest.raises(KeyboardInterrupt):
        resight.train(tagged, tmp_path, model=tiny_vit, minutes=10, settings=TINY | {"compile": True})
    last = json.loads((tmp_path / "metrics.jsonl").read_text().splitlines()[-1])
    assert last["step"] == 8 and last["learning_rate"] < 0.1 * TINY["learning_rate"]
