"""`resight import`: a published method's checkpoint to a model folder."""

import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch

from resight.errors import InputError
from resight.messages import say
from resight.models.card import Architecture, ModelCard
from resight.models.folder import save_folder
from resight.models.importing.checkpoints import read_tensors
from resight.models.importing.conversion import convert
from resight.models.importing.layouts import RECIPES, find_layout
from resight.models.importing.settings import Choices
from resight.workflows.claims import claimed

_LICENCE = "the publisher's; not known to Resight"


def import_checkpoint(
    checkpoint: str | Path, out: str | Path, *, recipe: str, settings: Mapping[str, Any] | None = None
) -> Path:
    """Turn a checkpoint of the method `recipe` into the model folder `out`, and return that folder.

    `settings` gives what the file does not record, where it differs from the method's published values.
    """
    checkpoint, out = Path(checkpoint), Path(out)
    if recipe not in RECIPES:
        raise InputError(f"No checkpoints of {recipe!r} can be imported. Give one of: {', '.join(RECIPES)}.")
    choices = Choices(settings or {})
    tensors = read_tensors(checkpoint)
    layout = find_layout(tensors, recipe)
    with torch.random.fork_rng(devices=[]):
        network = convert(tensors, layout, choices)
    with checkpoint.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    with claimed(out, {"checkpoint": digest, "recipe": recipe, "settings": choices.given}) as mark:
        mark()
        save_folder(out, network, ModelCard(architecture=network.architecture, licence=_LICENCE))
    say(f"{checkpoint.name} is {layout.title}: {', '.join(_parts(network.architecture))}.")
    if choices.assumed:
        say("\n  ".join(["The file does not record these; --set changes them:", *choices.assumed]))
    for warning in choices.warnings:
        say(f"Warning: {warning}")
    say(f"The licence of the weights is {_LICENCE}.")
    return out


def _parts(architecture: Architecture) -> list[str]:
    shape = architecture.backbone_arguments
    if not shape:
        return ["ResNet-50 without its first ReLU"]
    optional = {
        "ICS stem": architecture.stem == "ics",
        "a stem for each modality": architecture.modalities,
        "JPM": architecture.jigsaw_shift,
        "SIE": architecture.side_keys,
    }
    vit = f"a ViT of width {shape['embed_dim']} with {shape['depth']} blocks"
    return [vit, *(part for part, present in optional.items() if present)]
