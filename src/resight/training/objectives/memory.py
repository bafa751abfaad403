"""A memory with one unit vector for each cluster, which no gradient reaches."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from resight.matching.vectors import sums_by
from resight.models.network import Network

TEMPERATURE = 0.05


@torch.no_grad()
def refit_neck(network: Network, features: np.ndarray) -> np.ndarray:
    """Give the neck the statistics of the photos with these `features`, and return them as they now are.

    Training normalises by each batch. A first memory made through a fresh neck would lie somewhere else.
    """
    neck, old = network.necks[0], torch.from_numpy(features).to(network.device)
    assert isinstance(neck, nn.BatchNorm1d) and neck.running_mean is not None and neck.running_var is not None
    raw = old / neck.weight * (neck.running_var + neck.eps).sqrt() + neck.running_mean
    neck.running_mean.copy_(raw.mean(dim=0))
    neck.running_var.copy_(raw.var(dim=0))
    return neck(raw).cpu().numpy()


def centroids(features: np.ndarray, labels: np.ndarray, device: torch.device) -> Tensor:
    sums = sums_by(labels[labels >= 0], features[labels >= 0])
    return F.normalize(torch.from_numpy(sums)).to(device)


@torch.no_grad()
def updated(memory: Tensor, vectors: Tensor, labels: Tensor, momentum: float, hard: bool) -> Tensor:
    """A new memory, because the gradient is taken later and needs the old one. `momentum` weighs the old.

    Each vector updates its cluster in batch order or, with `hard`, only the cluster's least similar one does.
    """
    same = labels[:, None] == labels
    if hard:
        likeness = (vectors * memory[labels]).sum(dim=1)
        hardest = torch.where(same, likeness, torch.inf).argmin(dim=1)
        turns = [hardest.unique()]
    else:
        earlier = same.tril(-1).sum(dim=1)
        turns = [torch.nonzero(earlier == turn).flatten() for turn in range(int(earlier.max()) + 1)]
    memory = memory.clone()
    for rows in turns:  # no cluster comes twice in a turn
        memory[labels[rows]] = F.normalize(torch.lerp(vectors[rows], memory[labels[rows]], momentum))
    return memory
