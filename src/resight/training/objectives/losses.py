"""Losses that several methods share."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn


def new_classifier(width: int, identities: int) -> nn.Linear:
    classifier = nn.Linear(width, identities, bias=False)
    nn.init.normal_(classifier.weight, std=0.001)
    return classifier


def batch_hard_triplet(features: Tensor, labels: Tensor, margin: float | None) -> Tensor:
    """Each anchor's farthest positive against its nearest negative. No margin gives the soft form."""
    norms = features.square().sum(dim=1)
    distances = (norms[:, None] + norms - 2 * features @ features.T).clamp(min=1e-12).sqrt()
    same = labels[:, None] == labels
    gap = distances.masked_fill(~same, 0).amax(dim=1) - distances.masked_fill(same, torch.inf).amin(dim=1)
    return (F.softplus(gap) if margin is None else F.relu(gap + margin)).mean()


def supervised_contrast(vectors: Tensor, labels: Tensor, temperature: float) -> Tensor:
    """The mean, over pairs of one label, of −log softmax among the batch's other unit vectors."""
    itself = torch.eye(len(labels), dtype=torch.bool, device=labels.device)
    log_shares = (vectors @ vectors.T / temperature).masked_fill(itself, -1e4).log_softmax(dim=1)
    positives = (labels[:, None] == labels) & ~itself
    return -(log_shares * positives).sum() / positives.sum().clamp(min=1)


def whole_and_parts(losses: list[Tensor]) -> Tensor:
    """Half the first loss plus half the mean of the others, or the first alone."""
    whole, *parts = losses
    return (whole + torch.stack(parts).mean()) / 2 if parts else whole
