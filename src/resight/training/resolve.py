"""Turning a recipe's "auto" settings into values, from the data and the budget."""

import math
from contextlib import suppress

import numpy as np
import pandas as pd

from resight.data.images import UnreadablePicture, pictures_of, upright_size
from resight.errors import InputError
from resight.models.backbones import TokenBackbone
from resight.models.card import Architecture
from resight.models.hardware import nominal_flops
from resight.models.network import VIEWS, Network
from resight.training.choices import Choice, Choices
from resight.training.compiling import choose_compiling
from resight.training.optimizers import block_count
from resight.training.recipe import Recipe
from resight.training.resolve_augmentation import settle_augmentation
from resight.training.symmetry import Symmetry

_PASSES_WANTED = 14  # over the photos; a larger input that allows fewer learns less
_MOST_ENLARGEMENT = 1.75
_FEWEST_TOKENS, _MOST_TOKENS = 36, 400
_FEWEST_TOKENS_TO_DROP = 64
_SECONDS_A_STEP = 0.6  # to weigh a budget in steps against one in minutes
_GROUPING_SHARE = 0.3  # of the time
_EMBEDDED_PER_TRAINED = 3  # pictures, in equal time
_PUBLISHED_EPOCH_STEPS = 200
_FEWEST_ROUNDS, _FEWEST_GROUPED, _MOST_LINKED = 4, 500, 5000
_SHORT_RUN_RATE, _RATE_FACTOR_WITHOUT_LABELS = 2e-4, 1.75
_SMALLEST_BATCH = 8  # identities
_SHORT_RUN, _LONG_RUN = 8_000, 80_000  # pictures seen


def resolve(
    recipe: Recipe, table: pd.DataFrame, start: Network, symmetry: Symmetry | None, trained: bool = False
) -> Recipe:
    """Resolve and print each "auto" setting. `table` holds the rows to train on.

    `trained` says that `start` comes from a model folder.
    """
    choices, unlabelled = Choices(recipe), bool(table["identity"].isna().any())
    settle_augmentation(choices, table, symmetry)
    patch = start.backbone.patch if isinstance(start.backbone, TokenBackbone) else 16
    blocks = min(recipe.blocks or block_count(start), block_count(start))
    tokens = _affordable_tokens(recipe, len(table), start, blocks) / choices["keep_patches"]
    if recipe.rounds and recipe.minutes:
        tokens *= 1 - _GROUPING_SHARE
    # Without labels the first groups come from the starting model, which a new input would blunt.
    kept = start.architecture if trained and unlabelled else None
    height, width = _settle_input(choices, table, tokens, patch, kept)
    pictures = tokens * patch**2 / (height * width)
    if unlabelled and height * width < _FEWEST_TOKENS_TO_DROP * patch**2 and choices["keep_patches"] < 1:
        pictures *= choices["keep_patches"] / choices.settle(
            "keep_patches", (1, "so few leave none to spare")
        )
    minutes = _seconds(recipe, len(table)) / 60
    if not recipe.minutes:
        affordable, pictures = pictures, _pictures_of_fixed_length(recipe, len(table))
        minutes *= pictures / affordable
    _settle_schedule(choices, pictures, blocks, unlabelled)
    if recipe.rounds:
        _settle_rounds(choices, pictures, len(table))
    even_batches = not choices["channel_views"] or recipe.sampler == "modalities"
    choices.settle("compile", choose_compiling(start, minutes, even_batches))
    return choices.announce()


def _settle_input(
    choices: Choices, table: pd.DataFrame, tokens: float, patch: int, kept: Architecture | None
) -> tuple[int, int]:
    turns_freely, as_before = choices["rotation"] >= 90, "as in the starting model"
    size = (kept.size, as_before) if kept else size_for(table, tokens / len(table), patch, turns_freely)
    height, width = choices.settle("size", size)
    choices.settle("bands", (kept.bands, as_before) if kept else _bands(height / width, turns_freely))
    views = choices.settle("views", _views(turns_freely and height == width, choices["mirror"]))
    if views == "turned" and height != width:
        raise InputError(f"views = turned needs a square input, and size is {height} × {width}.")
    return height, width


def _settle_schedule(choices: Choices, pictures: float, blocks: int, unlabelled: bool) -> None:
    settle = choices.settle
    about = f"the budget shows the model about {float(f'{pictures:.2g}'):,.0f} pictures"
    more = 4 * (pictures > _SHORT_RUN) + 4 * (pictures > _LONG_RUN)
    settle("identities_per_batch", (_SMALLEST_BATCH + more, about))
    rate = _SHORT_RUN_RATE * min(1, 10_000 / pictures) ** 0.25
    rate *= _RATE_FACTOR_WITHOUT_LABELS if unlabelled else 1
    settle("learning_rate", (float(f"{rate:.2g}"), "longer runs take smaller steps"))
    frozen = blocks // (6 if pictures > _SHORT_RUN else 4)
    training = f"{blocks - frozen} of {blocks} blocks train" if blocks else "all layers train"
    settle("frozen_blocks", (frozen, training))
    if choices["validation_share"]:
        most = int(np.clip(pictures / 60, 120, 1000))
        settle("validation_photos", (most, "at most, to leave time for training"))


def _settle_rounds(choices: Choices, pictures: float, photos: int) -> None:
    recipe = choices.recipe
    if recipe.steps:
        pictures = recipe.steps * choices["identities_per_batch"] * recipe.photos_per_identity
    embeddings = pictures * _EMBEDDED_PER_TRAINED * _GROUPING_SHARE / (1 - _GROUPING_SHARE)
    embeddings /= len(VIEWS[choices["views"]])
    count = max(round(embeddings / photos), (recipe.steps or 0) // _PUBLISHED_EPOCH_STEPS, recipe.epochs or 0)
    count = int(np.clip(count, _FEWEST_ROUNDS, recipe.schedule_epochs))
    rounds = choices.settle("rounds", (count, "times that the photos are grouped anew"))
    each = min(photos, max(_FEWEST_GROUPED, int(embeddings / rounds)))
    if each > 0.6 * photos:  # the saving would not repay the thinner groups
        each = photos
    each = choices.settle(
        "training_photos", (each, "all" if each == photos else "a sample, to fit the budget")
    )
    choices.settle("link_marks", _link_marks(min(each or photos, photos), choices["bands"]))


def _link_marks(photos: int, bands: int) -> Choice:
    if bands > 1:
        return False, "tall, upright subjects are taken for persons, whose clothes fold anew at each step"
    if photos > _MOST_LINKED:
        return False, "matching the markings of so many photos would take too long"
    return True, "matching markings join an individual's visits"


def _affordable_tokens(recipe: Recipe, photos: int, start: Network, blocks: int) -> float:
    """How many tokens the budget trains on, at six operations a weight for each."""
    weights: float = sum(parameter.numel() for parameter in start.backbone.model.parameters())
    weights *= blocks / block_count(start) if blocks else 1
    return _seconds(recipe, photos) * nominal_flops(start.device) / (6 * weights)


def _pictures_of_fixed_length(recipe: Recipe, photos: int) -> float:
    identities = _SMALLEST_BATCH if recipe.identities_per_batch == "auto" else recipe.identities_per_batch
    return (recipe.steps or 0) * identities * recipe.photos_per_identity + (recipe.epochs or 0) * photos


def _seconds(recipe: Recipe, photos: int) -> float:
    steps = recipe.steps or (recipe.epochs or 0) * photos / 32
    return recipe.minutes * 60 if recipe.minutes else steps * _SECONDS_A_STEP


def _bands(aspect: float, turns_freely: bool) -> Choice:
    if aspect >= 1.5 and not turns_freely:
        return 4, "tall, upright subjects keep their parts at the same heights"
    return 1, "the subjects' parts lie anywhere in the picture"


def _views(any_heading: bool, mirror: bool) -> Choice:
    if any_heading:
        return "turned", "each embedding averages four quarter turns"
    if mirror:
        return "mirrored", "each embedding averages a picture and its mirror image"
    return "single", "pictures are embedded as they stand"


def size_for(table: pd.DataFrame, tokens_a_photo: float, patch: int, square: bool) -> Choice:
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
