"""The "auto" settings of a text recipe. The general rules settle those that this leaves."""

import math

import pandas as pd

from resight.models.network import Network
from resight.training.choices import Choices
from resight.training.optimizers import block_count
from resight.training.recipe import Recipe
from resight.training.resolve import size_for

_FEWEST_PATCHES = 50  # with fewer, the picture tower no longer agrees with the text tower


def resolve_text(recipe: Recipe, table: pd.DataFrame, start: Network) -> Recipe:
    """A processor sees a few thousand pictures in a run, so it trains little of the model, in large steps."""
    choices = Choices(recipe)
    settle, blocks = choices.settle, block_count(start)
    if start.device.type == "cuda":
        published = "as in IRRA, since there is a GPU"
        settle("tune_text", (True, published))
        settle("frozen_blocks", (0, published))
        settle("identities_per_batch", (32, published))
        settle("learning_rate", (1e-5, published))
        return choices.announce()
    short = "a run on a processor is short"
    settle("size", _smallest_size(table, start.vit.patch))
    settle("tune_text", (False, f"{short}, so each caption is read only once"))
    settle("frozen_blocks", (blocks * 3 // 4, f"{short}, so the picture tower's last quarter trains"))
    settle("identities_per_batch", (12, short))
    settle("learning_rate", (1e-4, short))
    if recipe.validation_share:
        settle("validation_photos", (80, "at most, to leave time for training"))
    for variation in ("warp", "erase"):
        settle(variation, (0, f"{short}, and sees few pictures twice"))
    return choices.announce()


def _smallest_size(table: pd.DataFrame, patch: int) -> tuple[list[int], str]:
    size, reason = size_for(table, 0, patch, square=False)
    scale = max(1, math.sqrt(_FEWEST_PATCHES * patch**2 / math.prod(size)))
    return [patch * round(scale * side / patch) for side in size], reason
