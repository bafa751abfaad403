"""UntransReID's second pass, which sees few of the patches and must still recognise its picture."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from resight.models.network import Network
from resight.training.objectives.base import Batch
from resight.training.recipe import Recipe

_TEMPERATURE = 0.8


class MaskedContrast(nn.Module):
    def __init__(self, network: Network, recipe: Recipe) -> None:
        super().__init__()
        self.weight, self.kept_share = recipe.mask_weight, 1 - recipe.mask_share
        self.token = None
        if recipe.mask_weight and recipe.mask_style == "token":
            self.token = nn.Parameter(0.02 * torch.randn(network.vit.token_width))

    def forward(self, network: Network, batch: Batch) -> tuple[Tensor, Tensor | float]:
        """The unit vectors of the clean pass, and the weighted loss of the masked one if there is one."""
        if not self.weight:
            return F.normalize(network.necks[0](network(batch.images, batch.sides)[0])), 0
        vit, offset = network.vit, network.side_offset(batch.sides)
        patches = network.patches(batch.images, batch.sides)  # once, for both passes
        clean = F.normalize(network.necks[0](network.top(vit.trunk(patches, offset))))
        if self.token is None:
            tokens = vit.trunk(patches, offset, self.kept_share)
        else:
            tokens = vit.trunk(self.masked(patches), offset, keep_share=1)
        logits = F.normalize(network.top(tokens)) @ clean.T / _TEMPERATURE
        return clean, self.weight * F.cross_entropy(logits, torch.arange(len(logits), device=logits.device))

    def masked(self, patches: Tensor) -> Tensor:
        """The kept patches stay in their places. The class token joins them afterwards, unmasked."""
        assert self.token is not None
        places = torch.rand(patches.shape[:2], device=patches.device).argsort(dim=1)
        kept = places < int(self.kept_share * patches.shape[1] + 1e-9)
        return torch.where(kept[..., None], patches, self.token)
