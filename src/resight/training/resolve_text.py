"""The "auto" settings of a text recipe. The general rules settle those that this leaves."""

import math

import pandas as pd

from resight.models.hardware import nominal_flops
from resight.models.network import Network
from resight.training.choices import Choice, Choices
from resight.training.optimizers import block_count
from resight.training.recipe import Recipe
from resight.training.resolve import size_for

_PATCHES = 128  # with fewer, the picture tower agrees less with the text tower
_PICTURES_SHARE = 1.2  # of the nominal operations; a frozen tower gets through them in about half of the time


def resolve_text(recipe: Recipe, table: pd.DataFrame, start: Network) -> Recipe:
    """A processor sees a few thousand pictures in a run, so it keeps their tokens and trains what follows."""
    choices = Choices(recipe)
    settle, blocks = choices.settle, block_count(start)
    if start.device.type == "cuda":
        published = "as in IRRA, since there is a GPU"
        settle("tune_text", (True, published))
        settle("frozen_blocks", (0, published))
        settle("training_photos", (None, "all"))
        settle("identities_per_batch", (32, published))
        settle("learning_rate", (1e-5, published))
        return choices.announce()
    short = "a run on a processor is short"
    patches = min(_PATCHES, math.prod(start.vit.grid))
    size = settle("size", (_size(table, patches, start.vit.patch), f"about {patches} patches, since {short}"))
    settle("tune_text", (False, f"{short}, so each caption is read only once"))
    if settle("frozen_blocks", (blocks, f"{short}, so only pooling and projections train")) == blocks:
        settle("compile", (False, "no block trains"))
    settle("training_photos", _affordable_photos(recipe, start, math.prod(size) / start.vit.patch**2))
    settle("identities_per_batch", (16, short))
    settle("learning_rate", (1e-4, short))
    if recipe.validation_share:
        settle("validation_photos", (80, "at most, to leave time for training"))
    for variation in ("warp", "erase"):
        settle(variation, (0, f"{short}, so each picture is embedded only once"))
    return choices.announce()


def _size(table: pd.DataFrame, patches: int, patch: int) -> list[int]:
    shape, _ = size_for(table, 0, patch, square=False)
    return [patch * max(1, round(side * math.sqrt(patches / math.prod(shape)))) for side in shape]


def _affordable_photos(recipe: Recipe, start: Network, patches: float) -> Choice:
    if not recipe.minutes:
        return None, "all"
    operations = 2 * patches * sum(weight.numel() for weight in start.vit.model.parameters())
    count = _PICTURES_SHARE * 60 * recipe.minutes * nominal_flops(start.device) / operations
    return max(100, round(count)), "at most, to leave time for more passes"
