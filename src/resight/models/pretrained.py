"""Finding a timm model by name, and creating it with or without its published weights."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")

import timm
from huggingface_hub import try_to_load_from_cache
from timm.models import PretrainedCfg, get_pretrained_cfg, load_model_config_from_hf
from timm.models._hub import load_model_config_from_path
from torch import nn

from resight.errors import InputError
from resight.models.card import Architecture, ModelCard
from resight.models.repositories import first_line

DEFAULT_BACKBONE = "vit_small_patch14_dinov2.lvd142m"
ALIASES = {"default": DEFAULT_BACKBONE} | {
    f"facebook/dinov2-{size}": f"vit_{size}_patch14_dinov2.lvd142m" for size in ("small", "base", "large")
}
_DINOV2_SIZE = (224, 224)  # its published 518 px costs seven times as much


@dataclass(frozen=True)
class Pretrained:
    """A published model: `source` is what timm loads it by."""

    source: str
    card: ModelCard
    cached_weights: str | None = None


def find_pretrained(name: str) -> Pretrained:
    """Look up a timm name, a Hugging Face repository in timm's format, or a folder holding one."""
    known = ALIASES.get(name, name).removeprefix("hf-hub:").removeprefix("timm/")
    if Path(name).is_dir() and name not in ALIASES:
        source = f"local-dir:{name}"
    elif timm.is_model(known):
        return _from_registry(known)
    elif known.count("/") == 1 and not Path(name).parent.is_dir():
        source = f"hf-hub:{known}"
    else:
        raise InputError(f"No model {name!r}: it is not a model folder, a timm name or a Hugging Face name.")
    try:
        config, backbone, arguments = (
            load_model_config_from_hf(known)
            if source.startswith("hf-hub:")
            else load_model_config_from_path(name)
        )
    except Exception as error:  # the hub's errors share no base class
        raise InputError(
            f"No model {name!r}: it is not a model folder, and no config.json of a timm, CLIP or SigLIP "
            f"model could be read under that name ({first_line(error)}). Check the name and the network."
        ) from error
    return Pretrained(source, _card(backbone, arguments, config))


def _from_registry(name: str) -> Pretrained:
    try:
        config: PretrainedCfg | None = get_pretrained_cfg(name)
    except RuntimeError as error:
        raise InputError(f"No model {name!r}: {error}") from error
    if config is None or not config.has_weights:
        raise InputError(f"timm has no pretrained weights for {name!r}.")
    cached = try_to_load_from_cache(config.hf_hub_id, "model.safetensors") if config.hf_hub_id else None
    tagged = f"{config.architecture}.{config.tag}" if config.tag else name
    return Pretrained(
        tagged, _card(tagged, {}, config.to_dict()), cached if isinstance(cached, str) else None
    )


def _card(backbone: str, arguments: dict[str, Any], config: dict[str, Any]) -> ModelCard:
    architecture = Architecture(
        backbone=backbone,
        backbone_arguments=arguments,
        size=_DINOV2_SIZE if "dinov2" in backbone else config["input_size"][1:],
        mean=config["mean"],
        std=config["std"],
    )
    return ModelCard(architecture=architecture, licence=config.get("license") or "not stated")


def create_timm_model(architecture: Architecture, weights: Pretrained | None) -> nn.Module:
    """The timm model without its classifier. Plain ViTs come at their published size, for us to adapt."""
    name = architecture.backbone
    if not timm.is_model(name):
        raise InputError(f"This version of timm has no model {name!r}. Upgrade timm.")
    arguments: dict[str, Any] = {**architecture.backbone_arguments, "num_classes": 0}
    config = get_pretrained_cfg(name)
    is_plain_vit = timm.models.is_model_in_modules(name, ("vision_transformer", "deit"))
    if config and config.fixed_input_size and not is_plain_vit and architecture.size != config.input_size[1:]:
        arguments["img_size"] = architecture.size
    if weights is None:
        return timm.create_model(name, pretrained=False, **arguments)
    if weights.cached_weights:  # spares a round trip to the hub, and its retries when offline
        arguments["pretrained_cfg_overlay"] = {"file": weights.cached_weights, "custom_load": False}
    try:
        return timm.create_model(weights.source, pretrained=True, **arguments)
    except Exception as error:  # the hub's errors share no base class
        raise InputError(
            f"Could not load the weights of {weights.source} ({first_line(error)}). They download from "
            "huggingface.co on first use. Without a network, copy that repository's config.json and "
            "model.safetensors into a folder and pass it as --model."
        ) from error
