"""UntransReID for visible and infrared pictures: clusters and a memory for each, later associated."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from resight.matching.association import associate
from resight.matching.vectors import unit_rows
from resight.messages import say
from resight.models.network import Network
from resight.training.objectives.cluster_contrast import ClusterContrast
from resight.training.objectives.memory import TEMPERATURE, centroids
from resight.training.photos import Photos
from resight.training.recipe import Recipe

_OWN_SHARE = 0.1  # of an associated visible cluster's memory


class CrossModalContrast(ClusterContrast):
    """The memories lie end to end in one tensor, and `modalities` says whose each row is."""

    modalities: Tensor

    def __init__(self, network: Network, identities: int, recipe: Recipe) -> None:
        super().__init__(network, identities, recipe)
        self.register_buffer("modalities", torch.empty(0, dtype=torch.long))

    def before_epoch(self, network: Network, photos: Photos) -> np.ndarray:
        features = self.features(network, photos)
        vectors, labels = unit_rows(features, "training"), np.full(len(features), -1)
        owners: list[int] = []
        for modality, name in enumerate(photos.modality_names):
            rows = photos.modalities == modality
            own = self.cluster(vectors[rows], f"{name} photos")
            labels[rows] = np.where(own >= 0, own + len(owners), -1)
            owners += [modality] * (own.max() + 1)
        self.memory = centroids(features, labels, network.device)
        self.modalities = torch.tensor(owners, device=network.device)
        if self.progress >= self.recipe.associate_from - 1e-9:
            self._associate(vectors, labels, photos.modalities)
        return labels

    def _associate(self, vectors: np.ndarray, labels: np.ndarray, modalities: np.ndarray) -> None:
        first, others = ((labels >= 0) & rows for rows in (modalities == 0, modalities > 0))
        visible, infrared = associate(
            vectors[first], labels[first], vectors[others], labels[others], self.recipe.associate_above
        )
        self.memory[visible] = F.normalize(
            torch.lerp(self.memory[infrared], self.memory[visible], _OWN_SHARE)
        )
        say(f"{len(visible):,} pairs of clusters are associated across the modalities.")

    def cluster_loss(self, vectors: Tensor, labels: Tensor) -> Tensor:
        own = self.modalities[labels]
        logits = (vectors @ self.memory.T / TEMPERATURE).masked_fill(own[:, None] != self.modalities, -1e4)
        # The sum of each modality's mean.
        return (F.cross_entropy(logits, labels, reduction="none") / own.bincount()[own]).sum()
