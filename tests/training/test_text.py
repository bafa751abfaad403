import math

import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image
from safetensors.torch import load_file

import resight
from resight.errors import InputError
from resight.evaluation.captions import score_captions
from resight.models.sources import find_model
from resight.training.captions import caption_of_each
from resight.training.loop import Trainer
from resight.training.objectives.base import Batch
from resight.training.objectives.text import TextMatching
from resight.training.photos import Photos
from resight.training.recipe import load_recipe

COLOURS = ("red", "green", "blue", "yellow", "pink")
QUICK = {"size": 32, "validation_share": 0, "warp": 0, "erase": 0}


@pytest.fixture(scope="module")
def captioned(tmp_path_factory):
    """Each identity has one colour above and one below."""
    rng, folder, rows = np.random.default_rng(0), tmp_path_factory.mktemp("captioned"), []
    for top, tag in ((top, tag) for top in COLOURS for tag in COLOURS):
        image = Image.new("RGB", (32, 32), top)
        image.paste(tag, (0, 16, 32, 32))
        for number in range(4):
            path = folder / f"{top}-{tag}-{number}.png"
            Image.fromarray((0.7 * np.array(image) + rng.uniform(0, 70, (32, 32, 3))).astype("u1")).save(path)
            rows.append((str(path), f"{top}-{tag}", f"a {top} animal with a {tag} tag", "train"))
    return pd.DataFrame(rows, columns=["path", "identity", "caption", "split"])


def plain_matching(pictures, texts, same):
    def one_way(anchors, others):
        total = 0
        for i, anchor in enumerate(anchors):
            weights = [math.exp(torch.cosine_similarity(anchor, other, 0) / 0.02) for other in others]
            matches = [same(i, j) for j in range(len(others))]
            for weight, match in zip(weights, matches, strict=True):
                p, q = weight / sum(weights), match / sum(matches)
                total += p * math.log(p / (q + 1e-8))
        return total / len(anchors)

    return one_way(pictures, texts) + one_way(texts, pictures)


@pytest.mark.parametrize(("tune_text", "frozen"), [(False, 3), (True, 1)])
@torch.no_grad()
def test_the_loss_follows_the_formula(tiny_siglip, tune_text, frozen, monkeypatch):
    monkeypatch.setenv("RESIGHT_PRECISION", "fp32")
    torch.manual_seed(0)
    network, labels = find_model(tiny_siglip).load(), np.array([0, 0, 1, 1, 2, 2])
    captions = ["red", "a red tag", "blue", "pale", "blue", "dark"]
    objective = TextMatching(
        network, 3, load_recipe("text", {"tune_text": tune_text, "frozen_blocks": frozen})
    )
    objective.classifier.weight.normal_(std=0.2)
    objective.before_epoch(
        network, Photos(pd.DataFrame({"identity": labels, "caption": captions}), None, labels)
    )
    rows, images = [4, 0, 2, 5, 1, 3], torch.randn(6, 3, 32, 32)
    y, said = torch.tensor(labels[rows]), [captions[row] for row in rows]
    pictures, texts = network(images)[0], network.backbone.embed_texts(said)
    matching = plain_matching(pictures, texts, lambda i, j: bool(y[i] == y[j]) or said[i] == said[j])
    identity = sum(-objective.classifier(v).log_softmax(1)[range(6), y].mean() for v in (pictures, texts)) / 2
    for _ in range(2):  # the second time, pictures and captions may come from the cache
        loss = objective(network, Batch(images, y, torch.full((6,), -1), torch.tensor(rows)))
        assert loss.item() == pytest.approx(matching + identity.item(), rel=1e-4)


@pytest.mark.parametrize(("tune_text", "frozen"), [(False, 3), (True, 1)])
def test_it_learns_to_find_pictures_by_their_captions(captioned, tiny_siglip, tmp_path, tune_text, frozen):
    def mAP(model):
        return score_captions(model.embed_texts(unseen["caption"]), model.embed(unseen["path"]), unseen).mAP

    unseen = captioned[3::4]
    settings = QUICK | {"tune_text": tune_text, "frozen_blocks": frozen, "learning_rate": 1e-3}
    run = resight.train(
        captioned.drop(unseen.index), tmp_path, recipe="text", model=tiny_siglip, steps=80, settings=settings
    )
    start, tuned = resight.load_model(tiny_siglip), resight.load_model(run.folder)
    assert mAP(tuned) > max(50, 2 * mAP(start))
    for tower in ("model", "text"):
        towers = (getattr(model.network.backbone, tower) for model in (start, tuned))
        assert torch.equal(*(each.blocks[-1].mlp.fc1.weight for each in towers)) != tune_text


def test_defaults_validate_by_caption_and_a_stopped_run_resumes(
    captioned, tiny_siglip, tmp_path, monkeypatch
):
    def stopping(self, done, take_step=Trainer._take_step):
        if self.step == 2:
            self.run.save_checkpoint(self._state())
            raise KeyboardInterrupt
        return take_step(self, done)

    table = captioned.assign(
        caption=captioned["caption"].where(captioned.index % 4 < 2).mask(captioned.index < 4)
    )
    request = {"recipe": "text", "model": tiny_siglip, "steps": 8}
    whole = resight.train(table, tmp_path / "whole", **request)
    assert 0 < whole.start_validation_mAP <= whole.validation_mAP
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Trainer, "_take_step", stopping)
        resight.train(table, tmp_path / "broken", **request)
    resight.train(table, tmp_path / "broken", **request)
    weights = (load_file(tmp_path / run / "model.safetensors") for run in ("whole", "broken"))
    torch.testing.assert_close(*weights, atol=1e-3, rtol=0)


def test_rows_without_a_caption_borrow_from_their_identity():
    table = pd.DataFrame({"identity": list("aaaabc"), "caption": ["x", None, "y", None, "z", None]})
    assert caption_of_each(table) == ["x", "y", "y", "x", "z", ""]


def test_what_cannot_work_is_refused(captioned, tiny_siglip, tiny_vit, tmp_path):
    for table, model, settings, complaint in (
        (captioned.drop(columns="caption"), tiny_siglip, {}, "needs captions"),
        (captioned, tiny_vit, {}, "does not read text"),
        (captioned, tiny_siglip, {"whiten": True}, "whiten"),
        (captioned, tiny_siglip, {"pool_patches": True}, "plain pooled vector"),
        (captioned, tiny_siglip, {"text": False, "frozen_blocks": 1}, "needs text = true"),
    ):
        with pytest.raises(InputError, match=complaint):
            resight.train(table, tmp_path, recipe="text", model=model, steps=2, settings=QUICK | settings)


def test_other_recipes_take_the_picture_tower_alone(captioned, tiny_siglip, tmp_path):
    run = resight.train(captioned, tmp_path, model=tiny_siglip, steps=2, settings=QUICK)
    model = resight.load_model(run.folder)
    assert not model.card.architecture.text and not (tmp_path / "tokenizer.json").exists()
    assert model.embed(captioned["path"][:2]).shape == (2, 64)
