"""The network that a recipe describes."""

from pathlib import Path
from typing import Any

import pandas as pd
import torch

from resight.messages import say
from resight.models.backbones import TokenBackbone
from resight.models.card import Architecture
from resight.models.hardware import best_device
from resight.models.network import Network, move_to
from resight.models.sides import side_keys_of
from resight.models.sources import ModelSource
from resight.training.optimizers import freeze_blocks
from resight.training.photos import Photos
from resight.training.recipe import Recipe
from resight.training.sketching import SKETCH

_FROM_RECIPE = {
    "size",
    "blocks",
    "patch_stride",
    "last_stride",
    "stem_relu",
    "gem",
    "pool_patches",
    "bands",
    "jigsaw_shift",
    "embedding",
    "views",
    "temporal",
    "text",
}
_OPTIONAL_PARTS = {
    "modalities": "second stem",
    "jigsaw_shift": "jigsaw branch",
    "side_keys": "side embedding",
    "temporal": "temporal Transformer",
}


def parts_to_keep(source: ModelSource, table: pd.DataFrame) -> dict[str, Any]:
    """The settings under which a model folder's vectors stay as they were trained."""
    if not isinstance(source.weights, Path):
        return {}
    start = source.card.architecture
    kept = start.model_dump(include={"gem", "last_stride", "patch_stride", "pool_patches"})
    modalities = table.reindex(columns=["modality"])["modality"]
    fitting = modalities.notna().all() and modalities.nunique() == len(start.modalities) > 1
    return kept | {"stem_per_modality": bool(fitting)}


def _modalities(recipe: Recipe, photos: Photos) -> tuple[str, ...]:
    if not recipe.stem_per_modality:
        return ()
    names = photos.modality_names
    if recipe.sketch and SKETCH not in names:
        names = (*(names or ["photo"]), SKETCH)
        say(f"The stems are for the modalities {', '.join(names)}.")
    return names


def build_network(source: ModelSource, recipe: Recipe, photos: Photos) -> Network:
    if recipe.ics_stem and source.card.architecture.stem != "ics":
        say(f"{recipe.model} has no ICS stem, so its own pretrained stem is kept.")
    table = photos.table
    keys = sorted(set(side_keys_of(table, recipe.side_columns))) if recipe.side_columns else []
    if len(keys) == 1:
        say(f"No side embedding: the photos do not differ in {' or '.join(recipe.side_columns)}.")
        keys = []
    start = source.card.architecture  # its weights were trained without what it lacks
    recipe = recipe.changed(
        {"blocks": recipe.blocks or start.blocks, "stem_relu": recipe.stem_relu and start.stem_relu}
    )
    architecture = Architecture(
        **start.model_dump(include={"backbone", "backbone_arguments", "mean", "std", "stem"}),
        **recipe.model_dump(include=_FROM_RECIPE),
        side_columns=recipe.side_columns if keys else (),
        side_keys=tuple(keys),
        modalities=_modalities(recipe, photos),
    )
    for part, name in _OPTIONAL_PARTS.items():
        if getattr(start, part) and not getattr(architecture, part):
            say(f"This run does not use the {name} of {recipe.model}.")
    torch.manual_seed(recipe.seed)
    network = source.adapt(architecture, smooth_positions=recipe.position_resize == "bicubic")
    if isinstance(network.backbone, TokenBackbone):
        network.backbone.set_drop_path(recipe.drop_path)
        if network.jigsaw is not None:
            network.jigsaw = network.backbone.new_branch()  # a copy of the last block, with its drop path
    freeze_blocks(network, int(recipe.frozen_blocks))
    move_to(network, best_device())
    return network
