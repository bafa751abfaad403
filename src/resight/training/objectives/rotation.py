"""RotTrans: four more last blocks see rotated token grids, and must agree with the upright one."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from resight.errors import InputError
from resight.models.network import Network, new_neck
from resight.models.rearrange import rotate_grid
from resight.training.objectives.base import Batch, Objective
from resight.training.objectives.losses import batch_hard_triplet, new_classifier, whole_and_parts
from resight.training.recipe import Recipe

_COPIES, _MOST_DEGREES = 4, 10


class Rotation(Objective):
    def __init__(self, network: Network, identities: int, recipe: Recipe) -> None:
        super().__init__(network, identities, recipe)
        if recipe.keep_patches != 1 or recipe.jigsaw_shift:
            raise InputError(
                "The rotation objective needs whole token grids: no keep_patches or jigsaw_shift."
            )
        self.branches = nn.ModuleList(network.vit.new_branch() for _ in range(_COPIES))
        self.necks = nn.ModuleList(new_neck(network.width) for _ in range(_COPIES))
        self.classifiers = nn.ModuleList(
            new_classifier(network.width, identities) for _ in range(1 + _COPIES)
        )

    def forward(self, network: Network, batch: Batch) -> Tensor:
        recipe, vit = self.recipe, network.vit
        tokens = vit.trunk(network.patches(batch.images, batch.sides), network.side_offset(batch.sides))
        prefix, patches = tokens[:, : vit.prefix], tokens[:, vit.prefix :]
        angles = torch.randint(-_MOST_DEGREES, _MOST_DEGREES + 1, (_COPIES,)).tolist()
        features = [network.top(tokens)] + [
            network.top(torch.cat([prefix, rotate_grid(patches, vit.grid, angle)], dim=1), branch)
            for angle, branch in zip(angles, self.branches, strict=True)
        ]
        logits = [
            classifier(neck(feature))
            for feature, neck, classifier in zip(
                features, [*network.necks, *self.necks], self.classifiers, strict=True
            )
        ]
        identity = [F.cross_entropy(s, batch.labels, label_smoothing=recipe.label_smoothing) for s in logits]
        triplet = [batch_hard_triplet(f, batch.labels, recipe.triplet_margin) for f in features]
        return whole_and_parts(identity) + 2 * whole_and_parts(triplet) + _gap(features) + _gap(logits)


def _gap(outputs: list[Tensor]) -> Tensor:
    upright, *rotated = outputs
    return F.smooth_l1_loss(upright, torch.stack(rotated).mean(dim=0))
