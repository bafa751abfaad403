"""Turning a recipe's "auto" settings into values, from the data and the budget."""

import math
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from resight.data.images import UnreadablePicture, pictures_of, upright_size
from resight.errors import InputError
from resight.messages import say
from resight.models.backbones import TokenBackbone
from resight.models.hardware import nominal_flops
from resight.models.network import Network
from resight.training.optimizers import block_count
from resight.training.recipe import Recipe
from resight.training.symmetry import Symmetry

_PASSES_WANTED = 14  # over the photos; a larger input that allows fewer learns less
_MOST_ENLARGEMENT = 1.75
_FEWEST_TOKENS, _MOST_TOKENS = 36, 400
_SECONDS_A_STEP = 0.6  # to weigh a budget in steps against one in minutes
_FEW_IDENTITIES = 100
_SHORT_RUN_RATE = 2e-4
_SHORT_RUN, _LONG_RUN = 8_000, 80_000  # pictures seen

Choice = tuple[Any, str]  # a value and the reason for it


def resolve(recipe: Recipe, table: pd.DataFrame, start: Network, symmetry: Symmetry | None) -> Recipe:
    """Resolve and print each "auto" setting. `table` holds the rows to train on."""
    patch = start.backbone.patch if isinstance(start.backbone, TokenBackbone) else 16
    choices: dict[str, Choice] = {}

    def settle(name: str, choice: Choice) -> Any:
        if getattr(recipe, name) != "auto":
            return getattr(recipe, name)
        choices[name] = choice
        return choice[0]

    rotation = settle("rotation", _rotation(symmetry))
    turns_freely = rotation >= 90
    mirror = settle("mirror", _mirror(symmetry, table, turns_freely))
    few = table["identity"].nunique() < _FEW_IDENTITIES
    settle("mirror_twins", _mirror_twins(few, turns_freely and not mirror))
    settle("harsh_light", _harsh_light(few))
    hiding = "few identities learn best from whole pictures" if few else "identities are many"
    settle("erase", (0 if few else 0.4, hiding))
    kept = settle("keep_patches", (1 if few else 0.65, hiding))
    affordable = _affordable_tokens(recipe, len(table), start) / kept
    height, width = settle("size", _size(table, affordable / len(table), patch, turns_freely))
    settle("views", _views(turns_freely and height == width, mirror))
    if recipe.views == "turned" and height != width:
        raise InputError(f"views = turned needs a square input, and size is {height} × {width}.")
    if mirror and recipe.mirror_twins is True:
        raise InputError("mirror keeps a mirror image's identity and mirror_twins changes it. Choose one.")
    pictures = affordable * patch**2 / (height * width)
    about = f"the budget shows the model about {float(f'{pictures:.2g}'):,.0f} pictures"
    settle("identities_per_batch", (8 + 4 * (pictures > _SHORT_RUN) + 4 * (pictures > _LONG_RUN), about))
    rate = _SHORT_RUN_RATE * min(1, 10_000 / pictures) ** 0.25
    settle("learning_rate", (float(f"{rate:.2g}"), "longer runs take smaller steps"))
    blocks = block_count(start)
    frozen = blocks // (6 if pictures > _SHORT_RUN else 4)
    settle(
        "frozen_blocks",
        (frozen, f"{blocks - frozen} of {blocks} blocks train" if blocks else "all layers train"),
    )
    if recipe.validation_share:
        settle(
            "validation_photos",
            (int(np.clip(pictures / 60, 120, 1000)), "at most, to leave time for training"),
        )
    for name, (value, reason) in choices.items():
        say(f"  {name} = {str(value).lower()}: {reason}")
    return recipe.changed({name: value for name, (value, _) in choices.items()})


def _affordable_tokens(recipe: Recipe, photos: int, start: Network) -> float:
    """How many tokens the budget trains on, at six operations a weight for each."""
    steps = recipe.steps or (recipe.epochs or 0) * photos / 32
    seconds = recipe.minutes * 60 if recipe.minutes else steps * _SECONDS_A_STEP
    weights = sum(parameter.numel() for parameter in start.backbone.parameters())
    return seconds * nominal_flops(start.device) / (6 * weights)


def _rotation(symmetry: Symmetry | None) -> Choice:
    if symmetry is None:
        return 0, "too few photos to tell whether the subjects have a way up"
    evidence = f"upside down was told from upright in {symmetry.upside_down_told:.0%} of photos"
    if symmetry.turns_freely:
        return 180, f"the subjects take any heading ({evidence})"
    return 0, f"the subjects have a way up ({evidence})"


def _mirror(symmetry: Symmetry | None, table: pd.DataFrame, turns_freely: bool) -> Choice:
    if "side" in table and table["side"].isin(["left", "right"]).any():
        return False, "a left flank is no mirror image of the right"
    if turns_freely:
        return False, "from above, a mirror image is another animal"
    if symmetry is None:
        return False, "too few photos to tell whether it keeps identity"
    evidence = f"likeness to own mirror image {symmetry.like_own_mirror:.2f}"
    if symmetry.is_two_sided_alike:
        return True, f"the subjects look alike left and right ({evidence})"
    return False, f"the subjects differ left and right ({evidence})"


def _mirror_twins(few: bool, from_above: bool) -> Choice:
    if few and from_above:
        return True, "identities are few, so each one's mirror image trains as one more"
    return False, "only for a few identities seen from above"


def _harsh_light(few: bool) -> Choice:
    if few:
        return True, "identities are so few that light alone could tell them apart"
    return False, "identities are many"


def _views(any_heading: bool, mirror: bool) -> Choice:
    if any_heading:
        return "turned", "each embedding averages four quarter turns"
    if mirror:
        return "mirrored", "each embedding averages a picture and its mirror image"
    return "single", "pictures are embedded as they stand"


def _size(table: pd.DataFrame, tokens_a_photo: float, patch: int, square: bool) -> Choice:
    shapes = []
    for picture in pictures_of(table.iloc[:: max(1, len(table) // 200)]):
        with suppress(UnreadablePicture):  # named when it is decoded
            shapes.append(upright_size(picture))
    heights, widths = np.array(shapes or [(224, 224)], float).T
    native = float(np.median(heights * widths)) / patch**2
    aspect = 1.0 if square else float(np.clip(np.median(heights / widths), 1 / 3, 3))
    # Large photos tend to hold fine markings, which no number of passes recovers from a tiny input.
    fewest = np.clip(native / 10, _FEWEST_TOKENS, 100)
    most = np.clip(native * _MOST_ENLARGEMENT**2, _FEWEST_TOKENS, _MOST_TOKENS)
    tokens = np.clip(tokens_a_photo / _PASSES_WANTED, fewest, most)
    size = [patch * round(math.sqrt(tokens * stretch)) for stretch in (aspect, 1 / aspect)]
    typical = f"{np.median(heights):.0f} × {np.median(widths):.0f}"
    limit = "the photos' detail" if tokens == most else "the budget"
    return (
        size,
        f"height and width, limited by {limit} (photos are about {typical})",
    )
