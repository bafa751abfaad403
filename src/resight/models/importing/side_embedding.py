"""Matching the rows of TransReID's side embedding (SIE) to the values in a table."""

from typing import Any

import torch
from torch import Tensor

from resight.errors import InputError
from resight.models.importing.settings import Choices

NAME = "base.sie_embed"
_PUBLISHED_WEIGHT = 3.0  # which Network applies too
_VERI_CAMERAS, _VERI_VIEWPOINTS = 20, 8


def describe_side_embedding(
    rows: Tensor, width: int, vehicles: bool, choices: Choices
) -> tuple[dict[str, Any], Tensor]:
    """The Architecture fields for the file's [n, 1, width] rows, and the [keys, width] rows to load."""
    if rows.shape[1:] != (1, width) or not len(rows):
        raise InputError(f"The checkpoint's {NAME} has shape {list(rows.shape)}, not [rows, 1, {width}].")
    cameras, viewpoints = _names(len(rows), vehicles, choices)
    rows = rows[:, 0] * (choices.settle("sie_weight", _PUBLISHED_WEIGHT) / _PUBLISHED_WEIGHT)
    if not viewpoints:
        return {"side_columns": ("camera",), "side_keys": cameras}, rows
    choices.warnings.append(
        "The side embedding reads a `view` column, which Resight's VeRi-776 reader does not give. A photo "
        "without it takes the mean over the viewpoints, so its vector is not the original network's."
    )
    if not cameras:
        return {"side_columns": ("view",), "side_keys": viewpoints}, rows
    keys = [f"{camera}/{viewpoint}" for camera in cameras for viewpoint in viewpoints]
    keys += [f"{camera}/" for camera in cameras]
    camera_means = rows.unflatten(0, (len(cameras), -1)).mean(dim=1)
    return {"side_columns": ("camera", "view"), "side_keys": keys}, torch.cat([rows, camera_means])


def _names(count: int, vehicles: bool, choices: Choices) -> tuple[tuple[str, ...], tuple[str, ...]]:
    cameras, viewpoints = choices.get("cameras") or (), choices.get("viewpoints") or ()
    if cameras or viewpoints:
        named = max(len(cameras), 1) * max(len(viewpoints), 1)
        if named != count:
            raise InputError(f"{NAME} has {count} rows, and cameras × viewpoints names {named}. Name all.")
        return cameras, viewpoints
    if vehicles and count == _VERI_VIEWPOINTS:
        raise InputError(
            f"The {count} rows of {NAME} may be cameras or VeRi-776's viewpoints. Say which: "
            "--set cameras=1,2,3,4,5,6,7,8 or --set viewpoints=0,1,2,3,4,5,6,7."
        )
    if count == _VERI_CAMERAS * _VERI_VIEWPOINTS:
        count = _VERI_CAMERAS
        viewpoints = choices.settle("viewpoints", tuple(map(str, range(_VERI_VIEWPOINTS))), "VeRi-776's")
    # TransReID counts cameras from 0, and Resight's readers keep the number in the file's name.
    numbers = tuple(str(row + 1) for row in range(count))
    return choices.settle("cameras", numbers, "the side embedding's rows, in order"), viewpoints
