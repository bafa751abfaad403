"""The default method without labels: groups found from the data stand in for identities."""

import numpy as np
import torch
from torch import Tensor

from resight.data.keys import codes
from resight.matching.grouping import K1S, find_groups
from resight.matching.known import Known
from resight.matching.linking import with_links
from resight.matching.nuisance import centred, refined
from resight.matching.vectors import rescaled
from resight.messages import say
from resight.models.network import Network
from resight.training.layouts import embed_with_layout
from resight.training.links import link_photos
from resight.training.objectives.base import Batch, Objective
from resight.training.objectives.losses import supervised_contrast
from resight.training.objectives.masking import MaskedContrast
from resight.training.objectives.memory import centroids, refit_neck, updated
from resight.training.photos import Photos
from resight.training.recipe import Recipe
from resight.training.rows import DIGEST

_TEMPERATURE, _BATCH_TEMPERATURE = 0.07, 0.1
# Tighter than for an answer: a wrong merge would be learnt, and then look right in the next round.
_EPSES = (0.6, 0.7)
_FEWEST_GROUPS = 60  # among a few individuals, splitting one does less harm than merging two
_LAYOUT_SHARE, _LAYOUT_UNTIL = 0.6, 0.7  # it fades over the run, as the model's own vector gets better
_OTHER_SETTINGS = 0.1  # the weight of a rival from another camera, which may be the same individual


class SelfLabelling(Objective):
    """The memory has a row, a proxy, for each group in each camera, site or modality that saw it."""

    memory: Tensor
    links: Tensor
    proxy_groups: Tensor
    proxy_settings: Tensor
    photo_proxies: Tensor

    def __init__(self, network: Network, identities: int, recipe: Recipe) -> None:
        super().__init__(network, identities, recipe)
        self.masked = MaskedContrast(network, recipe)
        self.register_buffer("memory", torch.empty(0, network.width))
        self.register_buffer("links", torch.empty(0))
        for name in ("proxy_groups", "proxy_settings", "photo_proxies"):
            self.register_buffer(name, torch.empty(0, dtype=torch.long))

    def before_epoch(self, network: Network, photos: Photos) -> np.ndarray:
        known = Known.from_table(photos.table, codes(photos.table, DIGEST))
        features, layouts = embed_with_layout(network, photos)
        if not self.progress:
            features = refit_neck(network, features)
            if self.recipe.link_marks:
                self.links = torch.from_numpy(link_photos(photos, known.runs)).to(network.device)
        groups = self._group(features, layouts, known)
        pairs, proxies = np.unique(np.stack([groups, known.settings]), axis=1, return_inverse=True)
        self.memory = centroids(features, proxies, network.device)
        self.proxy_groups, self.proxy_settings = torch.from_numpy(pairs).to(network.device)
        self.photo_proxies = torch.from_numpy(proxies).to(network.device)
        # A photo that matched no other stays in the memory as a rival, but is not drawn.
        alone = (np.bincount(groups)[groups] == 1) & (known.names < 0)
        return np.where(alone, -1, groups) if len(np.unique(groups[~alone])) > 1 else groups

    def _group(self, features: np.ndarray, layouts: np.ndarray, known: Known) -> np.ndarray:
        vectors = centred(rescaled(features), known)
        share = _LAYOUT_SHARE * max(0, 1 - self.progress / _LAYOUT_UNTIL)
        if share and layouts.size:
            vectors = np.hstack([(1 - share) ** 0.5 * vectors, share**0.5 * centred(layouts, known)])
        vectors = refined(vectors, known)
        if len(self.links):
            vectors = with_links(vectors, self.links.cpu().numpy())
        found = find_groups(vectors, known, K1S, _EPSES, min(_FEWEST_GROUPS, len(vectors) // 8))
        sizes = np.bincount(found.labels)
        say(
            f"{(sizes > 1).sum():,} groups hold {sizes[sizes > 1].sum():,} of {len(vectors):,} photos "
            f"(k1 {found.k1}, eps {found.eps:g})."
        )
        return found.labels if len(sizes) > 1 else np.arange(len(vectors))

    def forward(self, network: Network, batch: Batch) -> Tensor:
        recipe = self.recipe
        vectors, mask_loss = self.masked(network, batch)
        proxies = self.photo_proxies[batch.rows]
        loss = self._proxy_loss(vectors, batch.labels) + mask_loss
        self.memory = updated(self.memory, vectors, proxies, recipe.memory_momentum, hard=False)
        return loss + recipe.contrast_weight * supervised_contrast(vectors, batch.labels, _BATCH_TEMPERATURE)

    def _proxy_loss(self, vectors: Tensor, groups: Tensor) -> Tensor:
        """Each of a photo's proxies must beat the other groups' proxies, above all those of its camera."""
        logits = vectors @ self.memory.T / _TEMPERATURE
        own = groups[:, None] == self.proxy_groups
        settings = self.proxy_settings.unique(return_inverse=True)[1]
        rivals = logits.exp() * ~own
        near = rivals.new_zeros(len(rivals), int(settings.max()) + 1).index_add(1, settings, rivals)
        against = torch.lerp(near, near.sum(dim=1, keepdim=True), _OTHER_SETTINGS)[:, settings]
        losses = torch.log1p(against * (-logits).exp())
        return ((losses * own).sum(dim=1) / own.sum(dim=1)).mean()
