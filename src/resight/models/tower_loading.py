"""Transformers' weights into timm's blocks."""

import torch
from torch import Tensor, nn

from resight.models.card import Architecture
from resight.models.clip_family import new_name, published_words
from resight.models.folder import check_tensors
from resight.models.repositories import Repository
from resight.models.towers import Towers, hollow_towers


def load_towers(repository: Repository, architecture: Architecture) -> Towers:
    """Without `architecture.text`, only the picture tower gets its weights."""
    towers = hollow_towers(architecture)
    parts = nn.ModuleDict({"pictures": towers.pictures})
    if architecture.text:
        parts.update({"projection": towers.projection, "text": towers.text})
        towers.text.words = published_words(repository, len(towers.text.positions), towers.text.causal)
    renamed = {new_name(name): tensor for name, tensor in repository.tensors().items()}
    found = {name: tensor for name, tensor in renamed.items() if name.partition(".")[0] in parts}
    found = _as_timm(found, towers.pictures.patch_embed.patch_size)
    check_tensors(parts.state_dict(), found, f"The weights of {repository.name} do not fit its config.json")
    parts.load_state_dict({name: tensor.float() for name, tensor in found.items()}, assign=True)
    return towers


def _as_timm(found: dict[str, Tensor], patch: tuple[int, int]) -> dict[str, Tensor]:
    """timm joins a block's queries, keys and values, and keeps the pooling's query apart."""
    tensors = {}
    for name, tensor in found.items():
        if ".self_attn.q_proj." in name:
            three = [found.get(name.replace("q_proj", f"{part}_proj")) for part in "qkv"]
            joined = torch.cat([part for part in three if part is not None])
            tensors[name.replace("self_attn.q_proj", "attn.qkv")] = joined
        elif ".attention.in_proj_" in name:
            query, rest = tensor.tensor_split([len(tensor) // 3])
            tensors[name.replace("attention.in_proj_", "q.")] = query.clone()
            tensors[name.replace("attention.in_proj_", "kv.")] = rest.clone()
        elif name in ("pictures.cls_token", "pictures.pos_embed"):
            tensors[name] = tensor.view(1, -1, tensor.shape[-1])
        elif name == "pictures.patch_embed.proj.weight" and tensor.ndim == 2:  # NaFlex's is a linear layer
            tensors[name] = tensor.unflatten(1, (*patch, -1)).permute(0, 3, 1, 2).contiguous()
        elif ".self_attn." not in name:
            tensors[name] = tensor
    return tensors
