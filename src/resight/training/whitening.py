"""A last linear map that shrinks the directions in which one individual's photos differ."""

import numpy as np
import torch
from torch import nn

from resight.matching.nuisance import whitening_within

# In mean eigenvalues. Few photos estimate the covariance, and full whitening would blow up its noise.
# A model that had no identities to learn from has more nuisance left in its vectors, and gains from less.
SHRINKAGE, SHRINKAGE_WITHOUT_LABELS = 8.0, 3.0


def fit_whitening(vectors: np.ndarray, labels: np.ndarray, shrinkage: float = SHRINKAGE) -> nn.Linear:
    matrix = whitening_within(vectors, labels, shrinkage)
    layer = nn.Linear(len(matrix), len(matrix)).requires_grad_(False)
    layer.weight.copy_(torch.from_numpy(matrix))
    layer.bias.copy_(torch.from_numpy(-matrix @ vectors.mean(axis=0)))
    return layer
