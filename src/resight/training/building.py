"""The network that a recipe describes."""

import pandas as pd
import torch

from resight.messages import say
from resight.models.backbones import TokenBackbone
from resight.models.card import Architecture
from resight.models.hardware import best_device
from resight.models.network import Network, move_to, side_keys_of
from resight.models.sources import ModelSource
from resight.training.optimizers import freeze_blocks
from resight.training.recipe import Recipe

_FROM_RECIPE = {
    "size",
    "patch_stride",
    "last_stride",
    "stem_relu",
    "pool_patches",
    "jigsaw_shift",
    "embedding",
    "views",
}


def build_network(source: ModelSource, recipe: Recipe, table: pd.DataFrame) -> Network:
    keys = sorted(set(side_keys_of(table, recipe.side_columns))) if recipe.side_columns else []
    if len(keys) == 1:
        say(f"No side embedding: the photos do not differ in {' or '.join(recipe.side_columns)}.")
        keys = []
    architecture = Architecture(
        **source.card.architecture.model_dump(
            include={"backbone", "backbone_arguments", "mean", "std", "stem"}
        ),
        **recipe.model_dump(include=_FROM_RECIPE),
        side_columns=recipe.side_columns if keys else (),
        side_keys=tuple(keys),
    )
    torch.manual_seed(recipe.seed)
    network = source.adapt(architecture, smooth_positions=recipe.position_resize == "bicubic")
    if isinstance(network.backbone, TokenBackbone):
        network.backbone.set_drop_path(recipe.drop_path)
        if network.jigsaw is not None:
            network.jigsaw = network.backbone.new_branch()  # a copy of the last block, with its drop path
    freeze_blocks(network, int(recipe.frozen_blocks))
    move_to(network, best_device())
    return network
