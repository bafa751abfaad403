"""What a model folder's `model.json` says: how to rebuild the network, and where it came from."""

import json
from pathlib import Path
from typing import Any, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, PositiveInt, ValidationError

from resight.errors import InputError

FORMAT_VERSION = 2  # version 1 lacks only fields that have defaults
CARD = "model.json"

_Shape = TypeVar("_Shape", bound=BaseModel)


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, validate_default=True)


class Architecture(Strict):
    """Everything needed to rebuild a network and feed it, without a network connection."""

    backbone: str
    backbone_arguments: dict[str, Any] = {}
    size: tuple[PositiveInt, PositiveInt]  # height, width
    mean: tuple[float, float, float]
    std: tuple[float, float, float]
    blocks: PositiveInt | None = None  # only the first so many of a ViT
    stem: Literal["patch", "ics"] = "patch"
    modalities: tuple[str, ...] = ()  # one stem each, from the most colourful to the greyest
    patch_stride: PositiveInt | None = None
    last_stride: Literal[1, 2] = 2
    stem_relu: bool = True
    gem: bool = False
    pool_patches: bool = False
    bands: PositiveInt = 1  # the patches are pooled in so many bands, from top to bottom
    jigsaw_shift: PositiveInt | None = None
    side_columns: tuple[str, ...] = ()
    side_keys: tuple[str, ...] = ()
    embedding: Literal["before_neck", "after_neck"] = "before_neck"
    whitened: bool = False
    text: bool = False  # the backbone also embeds descriptions
    temporal: bool = False  # a tracklet's frames are weighed, not averaged
    views: Literal["single", "mirrored", "turned"] = "single"  # averaged into one embedding


class Training(Strict):
    recipe: dict[str, Any]
    seed: int
    steps: int
    minutes: float
    identities: tuple[str, ...]  # of this run and of the runs it started from
    protocols: dict[str, str]  # by the fingerprint of each table
    validation_mAP: float | None = None
    start_validation_mAP: float | None = None
    photos: str  # digests of the training photos, between spaces, so that none is tested on unnoticed


class ModelCard(Strict):
    format_version: int = FORMAT_VERSION
    architecture: Architecture
    licence: str
    training: Training | None = None

    @property
    def trained_photos(self) -> set[str]:
        return set(self.training.photos.split()) if self.training else set()


def read_card(folder: Path) -> ModelCard:
    return read_versioned(folder / CARD, ModelCard, FORMAT_VERSION, "a Resight model card")


def read_versioned(path: Path, shape: type[_Shape], newest: int, what: str) -> _Shape:
    """The version is looked at first, since a newer file's fields would pass for damage."""
    try:
        content = json.loads(path.read_bytes())
        if content["format_version"] > newest:
            raise InputError(
                f"{path} has format version {content['format_version']}; this Resight reads up to "
                f"{newest}. Upgrade Resight."
            )
        return shape.model_validate(content)
    except ValidationError as error:
        raise InputError(f"{path} is damaged: {describe_faults(error)}") from error
    except (json.JSONDecodeError, UnicodeDecodeError, KeyError, TypeError) as error:
        raise InputError(f"{path} is not {what}: {error!r}") from error


def describe_faults(error: ValidationError) -> str:
    """The first fault of each field, on one line."""
    faults: dict[object, str] = {}
    for fault in error.errors():
        field = fault["loc"][0] if fault["loc"] else "settings"
        faults.setdefault(field, f"{field}: {fault['msg']}")
    return "; ".join(faults.values())
