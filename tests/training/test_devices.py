"""Steps on PyTorch's meta device, which stands in for a GPU: it refuses the processor's tensors, and has no
values, so that a step which waits for one fails."""

from contextlib import nullcontext

import numpy as np
import pandas as pd
import pytest
import torch

from resight.models import backbones
from resight.models.sources import find_model
from resight.training.batches import BatchMaker
from resight.training.building import build_network
from resight.training.objectives.registry import find_objective
from resight.training.photos import Photos
from resight.training.recipe import load_recipe

SETTLED = {"size": 32, "frozen_blocks": 1, "views": "single", "rotation": 180, "mirror": True, "erase": 0.5}
SETTLED |= {"harsh_light": True, "keep_patches": 1, "mirror_twins": False}
CASES = {
    "video": {"keep_patches": 0.5, "sketch": 0.5},
    "transreid": {"patch_stride": 8},
    "rottrans": {"patch_stride": 8},
    "bot": {"frozen_blocks": 0, "centre_weight": 0.1},
}


@pytest.mark.parametrize("case", CASES)
def test_a_loss_is_worked_out_on_the_device_without_waiting_for_it(case, tiny_vit, tiny_resnet, monkeypatch):
    monkeypatch.setattr(backbones, "mixed_precision", nullcontext)
    recipe, labels = load_recipe(case, SETTLED | CASES[case]), np.arange(8) // 4
    table = pd.DataFrame({"identity": labels, "camera": np.arange(8) % 2})
    photos = Photos(table, np.zeros((8, 32, 32, 3), np.uint8), labels)
    network = build_network(find_model(tiny_resnet if case == "bot" else tiny_vit), recipe, photos).train()
    objective = find_objective(recipe.objective)(network, 2, recipe)
    torch.nn.ModuleList([network, objective]).to("meta")
    loss = objective(network, BatchMaker(photos, recipe, network).make(np.arange(8), labels))
    assert loss.is_meta and loss.requires_grad
