"""Which parameters train, at what rate, and how the rate moves."""

import math
import re
from collections import defaultdict

import torch
from torch import nn

from resight.errors import InputError
from resight.models.backbones import TokenBackbone
from resight.models.network import Network
from resight.training.muon import Muon
from resight.training.objectives.base import Objective
from resight.training.recipe import Recipe

_WARM_UP = 0.1
_IN_STEM = re.compile(
    r"backbone\.(other_stems|model\.(patch_embed|pos_embed|\w+_token|norm_pre))|side_embedding"
)
_INTO_JOINT_SPACE = re.compile(r"backbone\.(model\.attn_pool|projection|text\.(norm|projection))\.")


def block_count(network: Network) -> int:
    return len(network.vit.model.blocks) if isinstance(network.backbone, TokenBackbone) else 0


def _depth(name: str, blocks: int) -> int:
    """0 for the stem, 1 for the first block, and `blocks` for the last block and all after it."""
    if not blocks:
        return 0
    if match := re.match(r"backbone\.(?:model|text)\.blocks\.(\d+)\.", name):
        return min(int(match[1]) + 1, blocks)
    return 0 if _IN_STEM.match(name) else blocks


def freeze_blocks(network: Network, count: int) -> None:
    """Freeze the first `count` blocks, and with them the stem. Those of other modalities still train."""
    blocks = block_count(network)
    joins_text = network.architecture.text  # what leads into the joint space is then still left to train
    if count and count >= blocks + joins_text:
        raise InputError(f"frozen_blocks is {count}, but the model has {blocks} Transformer blocks.")
    for name, parameter in network.named_parameters():
        if count and name.startswith("backbone.model.") and _depth(name, blocks) <= count:
            parameter.requires_grad_(joins_text and bool(_INTO_JOINT_SPACE.match(name)))


def build_optimizers(network: Network, objective: Objective, recipe: Recipe) -> list[torch.optim.Optimizer]:
    """Each parameter group carries its `peak` rate."""
    blocks, rate = block_count(network), float(recipe.learning_rate)
    by_peak: dict[bool, dict[float, list[nn.Parameter]]] = {False: defaultdict(list), True: defaultdict(list)}
    for name, parameter in [*network.named_parameters(), *objective.named_parameters()]:
        if not parameter.requires_grad:
            continue
        if name.startswith("backbone.") and not (recipe.text and _INTO_JOINT_SPACE.match(name)):
            peak = rate * recipe.layer_decay ** (blocks - _depth(name, blocks))
        else:
            peak = rate * recipe.head_rate_factor
        if (
            recipe.frozen_blocks and "other_stems" in name
        ):  # frozen blocks cannot follow a stem that moves far
            peak /= 10
        peak *= recipe.bias_rate_factor if "bias" in name else 1
        for_muon = recipe.optimizer == "muon" and ".blocks." in name and parameter.ndim == 2
        by_peak[for_muon][peak].append(parameter)
    groups, matrices = (
        [{"params": parameters, "lr": peak, "peak": peak} for peak, parameters in by_peak[muon].items()]
        for muon in (False, True)
    )
    decay = recipe.weight_decay
    if recipe.optimizer == "sgd":
        return [torch.optim.SGD(groups, momentum=0.9, weight_decay=decay, fused=True)]
    adam = torch.optim.Adam if recipe.optimizer == "adam" else torch.optim.AdamW
    optimizers: list[torch.optim.Optimizer] = [adam(groups, weight_decay=decay, fused=True)]
    if matrices:
        optimizers.append(Muon(matrices, weight_decay=decay))
    return optimizers


def learning_rate(recipe: Recipe, peak: float, progress: float) -> float:
    """The published schedules move once an epoch. Any budget is spread over their `schedule_epochs`."""
    if recipe.schedule == "linear":
        return peak * min(0.01 + 0.99 * progress / _WARM_UP, (1 - progress) / (1 - _WARM_UP))
    epoch = int(progress * recipe.schedule_epochs + 1e-9)
    if recipe.schedule == "tenths":
        return peak * 0.1 ** (epoch // 20)
    if recipe.schedule == "bot":
        return peak * min(0.01 + 0.099 * epoch, 1) * 0.1 ** ((epoch >= 40) + (epoch >= 70))
    epoch, base = epoch + 1, float(recipe.learning_rate)
    if epoch < 5:
        return 0.01 * base + epoch * (peak - 0.01 * base) / 5
    return 0.002 * base + (peak - 0.002 * base) * (1 + math.cos(math.pi * epoch / recipe.schedule_epochs)) / 2
