"""Recipes: every setting of a training run, read from a file and checked."""

import json
import re
import tomllib
from collections.abc import Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    ValidationError,
    field_validator,
    model_validator,
)

from resight.errors import InputError
from resight.models.card import Strict, describe_faults

_BUILT_IN = Path(__file__).with_name("recipes")
_BUDGETS = ("minutes", "steps", "epochs")
CLIP_FRAMES = 4  # of one track, that the `tracks` sampler draws together
_FOR_TEMPORAL = {
    "objective": "cosine-contrast",
    "sampler": "tracks",
    "embedding": "after_neck",
    "whiten": False,  # it would change the vectors that the Transformer has learnt to read
    "jigsaw_shift": None,
    "channel_views": False,
}
Auto = Literal["auto"]
Share = Annotated[float, Field(ge=0, le=1)]
Side = Annotated[int, Field(ge=8, le=1024)]


class Recipe(Strict):
    name: str
    objective: str
    identities: Literal["required", "optional", "ignored"] = "required"
    seed: NonNegativeInt = 0

    # Budget: exactly one of the three. `pace` is what a timed run records so that it can be replayed.
    minutes: PositiveFloat | None = None
    steps: PositiveInt | None = None
    epochs: PositiveInt | None = None
    pace: tuple[tuple[NonNegativeInt, Share], ...] = ()

    # Model
    model: str = "default"
    size: tuple[Side, Side] | Auto = "auto"
    blocks: Annotated[int, Field(ge=2)] | None = None
    ics_stem: bool = False
    stem_per_modality: bool = False
    patch_stride: PositiveInt | None = None
    position_resize: Literal["bicubic", "bilinear"] = "bicubic"
    last_stride: Literal[1, 2] = 1
    stem_relu: bool = True
    gem: bool = False
    pool_patches: bool = False
    bands: Annotated[int, Field(ge=1, le=16)] | Auto = 1
    jigsaw_shift: PositiveInt | None = None
    side_columns: tuple[str, ...] = ()
    embedding: Literal["before_neck", "after_neck"] = "after_neck"
    views: Literal["single", "mirrored", "turned"] | Auto = "single"
    whiten: bool = False
    temporal: bool = False
    text: bool = False
    tune_text: bool | Auto = False
    frozen_blocks: NonNegativeInt | Auto = 0
    drop_path: Annotated[float, Field(ge=0, lt=1)] = 0
    keep_patches: Annotated[float, Field(gt=0, le=1)] | Auto = 1
    compile: bool | Auto = "auto"

    # Batches
    rounds: PositiveInt | Auto | None = None
    training_photos: PositiveInt | Auto | None = None
    sampler: Literal["chunks", "balanced", "spread", "cameras", "modalities", "tracks"] = "chunks"
    identities_per_batch: Annotated[int, Field(ge=2)] | Auto = 16
    photos_per_identity: Annotated[int, Field(ge=2)] = 4
    infrared_factor: PositiveFloat = 1
    validation_share: Annotated[float, Field(ge=0, le=0.5)] = 0
    validation_photos: PositiveInt | Auto = "auto"

    # Augmentation
    mirror: bool | Auto = False
    mirror_twins: bool | Auto = False
    rotation: Annotated[float, Field(ge=0, le=180)] | Auto = 0
    warp: Annotated[float, Field(ge=0, le=0.5)] | Auto = 0
    pad: NonNegativeInt = 0
    colour: Share | Auto = 0
    harsh_light: bool | Auto = False
    blur: Share | Auto = 0
    jitter: Annotated[float, Field(ge=0, le=0.5)] = 0
    channel_views: bool | Auto = False
    sketch: Share = 0
    occlusion: Share = 0
    erase: Share | Auto = 0
    erase_fill: Literal["constant", "noise"] = "noise"

    # Loss
    label_smoothing: Share = 0
    triplet_margin: NonNegativeFloat | None = None
    centre_weight: NonNegativeFloat = 0
    cosine_scale: PositiveFloat = 20
    cosine_margin: Share = 0
    contrast_weight: NonNegativeFloat = 1

    # Without labels
    link_marks: bool | Auto = False
    k1: PositiveInt = 30
    k2: PositiveInt = 6
    eps: Annotated[float, Field(gt=0, lt=1)] = 0.6
    min_samples: PositiveInt = 4
    memory_update: Literal["sequential", "hard"] = "sequential"
    memory_momentum: Share = 0.1
    mask_weight: NonNegativeFloat = 0
    mask_share: Annotated[float, Field(gt=0, lt=1)] = 0.75
    mask_style: Literal["token", "drop"] = "token"
    associate_from: Share = 0.6
    associate_above: Share = 0.5

    # Optimiser
    optimizer: Literal["adamw", "adam", "sgd", "muon"] = "adamw"
    learning_rate: PositiveFloat | Auto = 1e-4
    head_rate_factor: PositiveFloat = 1
    bias_rate_factor: PositiveFloat = 1
    layer_decay: Share = 1
    weight_decay: NonNegativeFloat = 0
    clip_gradient: PositiveFloat | None = None
    schedule: Literal["linear", "bot", "transreid", "tenths"] = "linear"
    schedule_epochs: PositiveInt = 120

    @field_validator("size", mode="before")
    @classmethod
    def _read_size(cls, size: object) -> object:
        if match := re.fullmatch(r"(\d+)(?:\s*[x×,]\s*(\d+))?", str(size)):
            return match[1], match[2] or match[1]
        return size

    @model_validator(mode="after")
    def _one_budget(self) -> "Recipe":
        if sum(getattr(self, budget) is not None for budget in _BUDGETS) != 1:
            raise ValueError("give exactly one of minutes, steps and epochs")
        return self

    @model_validator(mode="after")
    def _clips(self) -> "Recipe":
        if self.sampler == "tracks" and self.photos_per_identity % CLIP_FRAMES:
            raise ValueError(f"the tracks sampler needs photos_per_identity in multiples of {CLIP_FRAMES}")
        wrong = [f"{key} = {value}" for key, value in _FOR_TEMPORAL.items() if getattr(self, key) != value]
        if self.temporal and wrong:
            raise ValueError(f"temporal needs {', '.join(wrong).lower()}, as in the recipe video")
        return self

    def changed(self, changes: Mapping[str, Any]) -> "Recipe":
        return _validated(_merged(self.model_dump(), changes))


def built_in_recipes() -> list[str]:
    return sorted(path.stem for path in _BUILT_IN.glob("*.toml"))


def load_recipe(name: str | Path, changes: Mapping[str, Any] | None = None) -> Recipe:
    """A built-in recipe, a TOML file, or the `recipe.json` of a run, with `changes` laid over it."""
    return _validated(_merged(_read(name), changes or {}))


def _read(name: str | Path) -> dict[str, Any]:
    path = _BUILT_IN / f"{name}.toml" if name in built_in_recipes() else Path(name)
    if not path.is_file():
        raise InputError(f"No recipe {str(name)!r}. Give a file, or one of: {', '.join(built_in_recipes())}.")
    try:
        text = path.read_text(encoding="utf-8-sig")
        settings = {
            "name": path.stem,
            **(json.loads(text) if path.suffix == ".json" else tomllib.loads(text)),
        }
    except (ValueError, TypeError) as error:
        raise InputError(f"{path} is not a recipe in UTF-8 TOML or JSON: {error}") from error
    base = settings.pop("base", None)
    if base is not None and base not in built_in_recipes():
        raise InputError(f"{path}: base must be one of {', '.join(built_in_recipes())}, not {base!r}.")
    return settings if base is None else _merged(_read(base), settings)


def _merged(settings: dict[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    changes = {key: None if value == "none" else value for key, value in changes.items()}
    if any(changes.get(budget) not in (None, settings.get(budget)) for budget in _BUDGETS):
        settings = {key: value for key, value in settings.items() if key not in (*_BUDGETS, "pace")}
    return {**settings, **changes}


def _validated(settings: dict[str, Any]) -> Recipe:
    for key in settings.keys() - Recipe.model_fields.keys():
        close = get_close_matches(key, Recipe.model_fields, n=3)
        hint = (
            f"Did you mean {' or '.join(close)}?" if close else f"They are: {', '.join(Recipe.model_fields)}."
        )
        raise InputError(f"There is no setting {key!r}. {hint}")
    try:
        return Recipe.model_validate(settings)
    except ValidationError as error:
        raise InputError(f"Wrong setting. {describe_faults(error)}.") from error
