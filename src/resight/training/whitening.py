"""A last linear map that shrinks the directions in which one individual's photos differ."""

import numpy as np
import torch
from torch import nn

from resight.training.photos import rows_by_label

# In mean eigenvalues. Few photos estimate the covariance, and full whitening would blow up its noise.
_SHRINKAGE = 8.0


def fit_whitening(vectors: np.ndarray, labels: np.ndarray) -> nn.Linear:
    residuals = vectors.astype(np.float64)
    for rows in rows_by_label(labels):
        residuals[rows] -= residuals[rows].mean(axis=0)
    variances, directions = np.linalg.eigh(residuals.T @ residuals)
    floor = _SHRINKAGE * variances.mean() + 1e-9
    matrix = directions * np.sqrt(floor / (variances.clip(0) + floor)) @ directions.T
    layer = nn.Linear(len(matrix), len(matrix)).requires_grad_(False)
    layer.weight.copy_(torch.from_numpy(matrix))
    layer.bias.copy_(torch.from_numpy(-matrix @ vectors.mean(axis=0)))
    return layer
