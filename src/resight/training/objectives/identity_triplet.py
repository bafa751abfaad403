"""BoT's and TransReID's loss: cross-entropy after each neck, triplet before it."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from resight.models.network import Network
from resight.training.objectives.base import Batch, Objective
from resight.training.objectives.losses import batch_hard_triplet, new_classifier, whole_and_parts
from resight.training.recipe import Recipe

_CENTRE_RATE = 0.5


class IdentityTriplet(Objective):
    centres: Tensor

    def __init__(self, network: Network, identities: int, recipe: Recipe) -> None:
        super().__init__(network, identities, recipe)
        self.classifiers = nn.ModuleList(new_classifier(network.width, identities) for _ in network.necks)
        if recipe.centre_weight:
            self.register_buffer("centres", torch.randn(identities, network.width))

    def forward(self, network: Network, batch: Batch) -> Tensor:
        recipe, features = self.recipe, network(batch.images, batch.sides)
        loss = whole_and_parts(
            [
                F.cross_entropy(
                    classifier(neck(feature)), batch.labels, label_smoothing=recipe.label_smoothing
                )
                + batch_hard_triplet(feature, batch.labels, recipe.triplet_margin)
                for feature, neck, classifier in zip(features, network.necks, self.classifiers, strict=True)
            ]
        )
        if recipe.centre_weight:
            offsets = features[0] - self.centres[batch.labels]
            loss = loss + recipe.centre_weight * offsets.square().sum(dim=1).mean()
            # One step of plain SGD on the unweighted term.
            self.centres.index_add_(0, batch.labels, offsets.detach(), alpha=2 * _CENTRE_RATE / len(offsets))
        return loss
