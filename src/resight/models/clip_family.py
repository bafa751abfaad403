"""CLIP, SigLIP and SigLIP 2 as Transformers saves them, read with neither it nor PyTorch."""

import math
import re
from typing import Any, Literal

from pydantic import PositiveFloat, PositiveInt, ValidationError

from resight.errors import InputError
from resight.models.card import Architecture, ModelCard, Strict, describe_faults
from resight.models.repositories import Repository
from resight.models.words import TOKENIZER, Words

FAMILIES = ("clip", "siglip")  # what `Architecture.backbone` says
_MODEL_TYPES = {"clip": "clip", "siglip": "siglip", "siglip2": "siglip"}  # to families

# A config.json leaves out what equals these defaults of Transformers.
_BASE: dict[str, Any] = {
    "hidden_size": 768,
    "intermediate_size": 3072,
    "num_hidden_layers": 12,
    "num_attention_heads": 12,
}
_CLIP = _BASE | {"hidden_act": "quick_gelu", "layer_norm_eps": 1e-5}
_SIGLIP = _BASE | {"hidden_act": "gelu_pytorch_tanh", "layer_norm_eps": 1e-6}
_CLIP_TEXT = _CLIP | {"hidden_size": 512, "intermediate_size": 2048, "num_attention_heads": 8}
_DEFAULTS: dict[tuple[str, str], dict[str, Any]] = {
    ("clip", "vision"): _CLIP | {"image_size": 224, "patch_size": 32},
    ("clip", "text"): _CLIP_TEXT | {"vocab_size": 49408, "max_position_embeddings": 77},
    ("siglip", "vision"): _SIGLIP | {"image_size": 224, "patch_size": 16},
    ("siglip", "text"): _SIGLIP | {"vocab_size": 32000, "max_position_embeddings": 64},
}
_CLIP_COLOURS = (0.48145466, 0.4578275, 0.40821073), (0.26862954, 0.26130258, 0.27577711)
_SIGLIP_COLOURS = (0.5, 0.5, 0.5), (0.5, 0.5, 0.5)
_NEW_NAMES = {
    r"^vision_model\.embeddings\.patch_embedding": "pictures.patch_embed.proj",
    r"^vision_model\.embeddings\.position_embedding\.weight": "pictures.pos_embed",
    r"^vision_model\.embeddings\.class_embedding": "pictures.cls_token",
    r"^vision_model\.pre_layrnorm": "pictures.norm_pre",
    r"^vision_model\.post_layernorm": "pictures.norm",
    r"^vision_model\.head\.probe": "pictures.attn_pool.latent",
    r"^vision_model\.head\.attention\.out_proj": "pictures.attn_pool.proj",
    r"^vision_model\.head\.layernorm": "pictures.attn_pool.norm",
    r"^vision_model\.head": "pictures.attn_pool",
    r"^vision_model\.encoder\.layers": "pictures.blocks",
    r"^visual_projection": "projection",
    r"^text_model\.embeddings\.token_embedding\.weight": "text.tokens",
    r"^text_model\.embeddings\.position_embedding\.weight": "text.positions",
    r"^text_model\.encoder\.layers": "text.blocks",
    r"^text_model\.final_layer_norm": "text.norm",
    r"^text_model\.head|^text_projection": "text.projection",
    r"\.layer_norm(\d)": r".norm\1",
    r"\.self_attn\.out_proj": ".attn.proj",
}


class Stack(Strict):
    width: PositiveInt
    depth: PositiveInt
    heads: PositiveInt
    hidden: PositiveInt
    activation: Literal["gelu", "gelu_tanh", "quick_gelu"]
    eps: PositiveFloat


class Shape(Strict):
    """What `Architecture.backbone_arguments` says."""

    pictures: Stack
    texts: Stack
    side: PositiveInt
    patch: PositiveInt
    vocabulary: PositiveInt
    length: PositiveInt
    dimensions: PositiveInt


def read_family_card(repository: Repository) -> ModelCard | None:
    """None for a model of another kind."""
    config = repository.settings("config.json")
    if (family := _MODEL_TYPES.get(str(config.get("model_type")))) is None:
        return None
    vision, text = (
        _DEFAULTS[family, tower] | (config.get(f"{tower}_config_dict") or config.get(f"{tower}_config") or {})
        for tower in ("vision", "text")
    )
    if config["model_type"] == "siglip2":  # NaFlex, which has no size of its own but its grid of positions
        vision["image_size"] = vision["patch_size"] * math.isqrt(vision.get("num_patches", 256))
    colours = repository.settings("preprocessor_config.json")
    mean, std = _CLIP_COLOURS if family == "clip" else _SIGLIP_COLOURS
    try:
        shape = Shape(
            pictures=_stack(vision),
            texts=_stack(text),
            side=vision["image_size"],
            patch=vision["patch_size"],
            vocabulary=text["vocab_size"],
            length=text["max_position_embeddings"],
            dimensions=config.get("projection_dim", 512) if family == "clip" else vision["hidden_size"],
        )
        architecture = Architecture(
            backbone=family,
            backbone_arguments=shape.model_dump(),
            size=(shape.side, shape.side),
            mean=colours.get("image_mean", mean),
            std=colours.get("image_std", std),
            text=True,
        )
    except ValidationError as error:
        raise InputError(f"Resight cannot build {repository.name}: {describe_faults(error)}.") from error
    return ModelCard(architecture=architecture, licence=repository.licence())


def _stack(config: dict[str, Any]) -> Any:
    return {
        "width": config["hidden_size"],
        "depth": config["num_hidden_layers"],
        "heads": config["num_attention_heads"],
        "hidden": config["intermediate_size"],
        "activation": config["hidden_act"].replace("gelu_pytorch_tanh", "gelu_tanh"),
        "eps": config["layer_norm_eps"],
    }


def published_words(repository: Repository, length: int, causal: bool) -> Words:
    if (file := repository.file(TOKENIZER)) is None:
        raise InputError(f"{repository.name} has no {TOKENIZER}. Copy in that of the model it started from.")
    if causal:
        return Words.published(file, length, None)
    padding = repository.settings("tokenizer_config.json").get("pad_token")
    if padding is None:  # SigLIP pads with </s> and SigLIP 2 with <pad>, and a wrong guess spoils the vectors
        raise InputError(f"{repository.name} needs a tokenizer_config.json that names its pad_token.")
    return Words.published(file, length, padding["content"] if isinstance(padding, dict) else padding)


def new_name(name: str) -> str:
    for old, new in _NEW_NAMES.items():
        name = re.sub(old, new, name)
    return name
