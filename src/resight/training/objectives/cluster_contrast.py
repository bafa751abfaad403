"""Cluster Contrast and, with a masked pass, UntransReID: each epoch's clusters stand in for identities."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from resight.inference.engine import embed_pixels
from resight.matching.clustering import clusters_to_train_on
from resight.matching.vectors import unit_rows
from resight.messages import say
from resight.models.network import Network
from resight.training.objectives.base import Batch, Objective
from resight.training.objectives.masking import MaskedContrast
from resight.training.objectives.memory import TEMPERATURE, centroids, refit_neck, updated
from resight.training.photos import Photos
from resight.training.recipe import Recipe


class ClusterContrast(Objective):
    memory: Tensor

    def __init__(self, network: Network, identities: int, recipe: Recipe) -> None:
        super().__init__(network, identities, recipe)
        self.register_buffer("memory", torch.empty(0, network.width))
        self.masked = MaskedContrast(network, recipe)

    def before_epoch(self, network: Network, photos: Photos) -> np.ndarray:
        vectors = unit_rows(self.features(network, photos), "training")
        labels = self.cluster(vectors, "photos")
        self.memory = centroids(vectors, labels, network.device)
        return labels

    def features(self, network: Network, photos: Photos) -> np.ndarray:
        features = embed_pixels(network, photos.pixels, network.side_indices(photos.table), unit=False)
        return features if self.progress else refit_neck(network, features)

    def cluster(self, vectors: np.ndarray, what: str) -> np.ndarray:
        recipe = self.recipe
        labels, change = clusters_to_train_on(vectors, recipe.k1, recipe.k2, recipe.eps, recipe.min_samples)
        say(f"{labels.max() + 1:,} clusters hold {(labels >= 0).sum():,} of {len(labels):,} {what}{change}.")
        return labels

    def forward(self, network: Network, batch: Batch) -> Tensor:
        recipe = self.recipe
        vectors, mask_loss = self.masked(network, batch)
        loss = self.cluster_loss(vectors, batch.labels) + mask_loss
        hard = recipe.memory_update == "hard"
        self.memory = updated(self.memory, vectors, batch.labels, recipe.memory_momentum, hard)
        return loss

    def cluster_loss(self, vectors: Tensor, labels: Tensor) -> Tensor:
        return F.cross_entropy(vectors @ self.memory.T / TEMPERATURE, labels)
