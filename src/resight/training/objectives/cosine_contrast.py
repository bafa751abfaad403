"""The default method: a cosine classifier and supervised contrast, both on the vector that is matched."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from resight.models.network import Network
from resight.training.objectives.base import Batch, Objective
from resight.training.objectives.losses import supervised_contrast
from resight.training.recipe import CLIP_FRAMES, Recipe

_TEMPERATURE = 0.1


class CosineContrast(Objective):
    seen: Tensor

    def __init__(self, network: Network, identities: int, recipe: Recipe) -> None:
        super().__init__(network, identities, recipe)
        self.prototypes = nn.Parameter(F.normalize(torch.randn(identities, network.width)))
        self.register_buffer("seen", torch.zeros(identities, dtype=torch.bool))

    def forward(self, network: Network, batch: Batch) -> Tensor:
        labels = batch.labels
        vectors = F.normalize(network.necks[0](network(batch.images, batch.sides)[0]))
        self._place_new_prototypes(vectors, labels)
        loss = self._identity_loss(vectors, labels)
        if network.temporal is not None:  # the frames stay as they are, so the weights have to do the work
            clips = vectors.detach().unflatten(0, (-1, CLIP_FRAMES))
            pooled = F.normalize((network.temporal(clips)[..., None] * clips).sum(dim=1))
            loss = loss + self._likeness_loss(pooled, labels[::CLIP_FRAMES])
        return loss + self.recipe.contrast_weight * supervised_contrast(vectors, labels, _TEMPERATURE)

    def _identity_loss(self, vectors: Tensor, labels: Tensor) -> Tensor:
        recipe, cosines = self.recipe, vectors @ F.normalize(self.prototypes).T
        logits = recipe.cosine_scale * (cosines - recipe.cosine_margin * F.one_hot(labels, len(self.seen)))
        return F.cross_entropy(logits, labels, label_smoothing=recipe.label_smoothing)

    def _likeness_loss(self, pooled: Tensor, labels: Tensor) -> Tensor:
        """Not the classifier's loss, which a clip with one good frame soon satisfies."""
        return (1 - F.cosine_similarity(pooled, self.prototypes.detach()[labels])).mean()

    @torch.no_grad()
    def _place_new_prototypes(self, vectors: Tensor, labels: Tensor) -> None:
        """Start each prototype at its first photos, so that a random one never drags the backbone."""
        # Masks, because picking out the new ones would wait for the device.
        members = torch.arange(len(self.seen), device=labels.device)[:, None] == labels
        new = members.any(dim=1) & ~self.seen
        means = F.normalize(members.float() @ vectors.nan_to_num())
        self.prototypes.copy_(torch.where(new[:, None], means, self.prototypes))
        self.seen |= new
