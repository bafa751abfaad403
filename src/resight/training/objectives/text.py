"""IRRA's similarity-distribution matching and shared identity loss, without its masked words."""

import hashlib
from typing import Any

import numpy as np
import pandas as pd
import torch
import torch.nn.functional as F
from torch import Tensor

from resight.errors import InputError
from resight.models.backbones import JointBackbone
from resight.models.hardware import mixed_precision
from resight.models.network import Network
from resight.models.towers import TextTower
from resight.training.captions import caption_of_each
from resight.training.objectives.base import Batch, Objective
from resight.training.objectives.losses import new_classifier
from resight.training.photos import Photos
from resight.training.recipe import Recipe

_TEMPERATURE = 0.02
_MOST_TOKEN_BYTES = 4 * 2**30


def distribution_matching(pictures: Tensor, texts: Tensor, matches: Tensor) -> Tensor:
    """KL from the softmax of the cosines to the even spread over the matches, summed over both ways."""
    logits = F.normalize(pictures) @ F.normalize(texts).T / _TEMPERATURE
    losses = []
    for scores, wanted in ((logits, matches), (logits.T, matches.T)):
        log_shares, truth = scores.log_softmax(dim=1), wanted / wanted.sum(dim=1, keepdim=True)
        losses.append((log_shares.exp() * (log_shares - (truth + 1e-8).log())).sum(dim=1).mean())
    return losses[0] + losses[1]


class TextMatching(Objective):
    def __init__(self, network: Network, identities: int, recipe: Recipe) -> None:
        super().__init__(network, identities, recipe)
        self.classifier = new_classifier(network.width, identities)
        self._captions: list[str] = []
        self._summaries: dict[str, Tensor] = {}
        self._tokens: dict[bytes, Tensor] = {}
        tower = _text_tower(network)
        self._keeps_tokens = recipe.frozen_blocks == len(network.vit.model.blocks) and not (
            network.architecture.side_keys or network.architecture.modalities
        )
        frozen = len(tower.blocks)
        if recipe.tune_text:  # the same share as of the picture tower
            frozen = min(frozen * int(recipe.frozen_blocks) // len(network.vit.model.blocks), frozen - 1)
        for part in (tower.tokens, tower.positions, tower.blocks[:frozen], network.necks):
            part.requires_grad_(False)

    def before_epoch(self, network: Network, photos: Photos) -> np.ndarray:
        self._captions = self._captions or caption_of_each(photos.table)
        return np.where([bool(caption) for caption in self._captions], photos.labels, -1)

    def get_extra_state(self) -> Any:
        """A run resumes in the middle of an epoch."""
        return self._captions

    def set_extra_state(self, state: Any) -> None:
        self._captions = state

    def forward(self, network: Network, batch: Batch) -> Tensor:
        numbers, distinct = pd.factorize(pd.Series([self._captions[row] for row in batch.rows.tolist()]))
        which, labels = torch.as_tensor(numbers, device=batch.labels.device), batch.labels
        pictures = self._embed_pictures(network, batch)
        texts = self._embed_captions(_text_tower(network), list(distinct))[which]
        # Two individuals with one and the same caption are both rightly found by it.
        matches = (labels[:, None] == labels) | (which[:, None] == which)
        logits = self.classifier(torch.cat([pictures, texts]))
        identity = F.cross_entropy(logits, labels.repeat(2), label_smoothing=self.recipe.label_smoothing)
        return distribution_matching(pictures, texts, matches) + identity

    def _embed_pictures(self, network: Network, batch: Batch) -> Tensor:
        """A frozen tower sees each picture once. They go by their pixels, which augmentation may change."""
        if not self._keeps_tokens:
            return network(batch.images, batch.sides)[0]
        backbone: Any = network.backbone
        keys = [hashlib.sha256(image.tobytes()).digest() for image in batch.images.cpu().numpy()]
        new = {key: place for place, key in enumerate(keys) if key not in self._tokens}
        with mixed_precision(network.device):
            fresh = backbone.model.forward_features(batch.images[list(new.values())]) if new else []
            tokens = self._tokens | dict(zip(new, fresh, strict=True))
            if len(tokens) * tokens[keys[0]].nbytes < _MOST_TOKEN_BYTES:
                self._tokens = tokens
            pooled = backbone.model.forward_head(torch.stack([tokens[key] for key in keys]), pre_logits=True)
            return backbone.projection(pooled).float()

    def _embed_captions(self, tower: TextTower, captions: list[str]) -> Tensor:
        """A caption costs as much as a picture or two, so frozen blocks read each only once."""
        if self.recipe.tune_text:
            return tower(*tower.encode(captions))
        if new := [caption for caption in captions if caption not in self._summaries]:
            self._summaries |= zip(new, tower.summarise(*tower.encode(new)).clone(), strict=True)
        return tower.project(torch.stack([self._summaries[caption] for caption in captions]))


def _text_tower(network: Network) -> TextTower:
    if not isinstance(network.backbone, JointBackbone):
        raise InputError("The objective text-matching needs text = true, as in the recipe text.")
    return network.backbone.text
