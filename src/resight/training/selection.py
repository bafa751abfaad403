"""Which weights a run returns: its last, unless validation speaks clearly against them."""

from typing import Any

import numpy as np
import torch
import torch.nn.functional as F

from resight.inference.engine import embed_pixels
from resight.messages import say
from resight.models.network import VIEWS, Network
from resight.training.photos import Photos, sample_rows
from resight.training.recipe import Recipe
from resight.training.run_folder import RunFolder
from resight.training.validation import Validation
from resight.training.whitening import SHRINKAGE, SHRINKAGE_WITHOUT_LABELS, fit_whitening

_CHECKS = (0.4, 0.7)
# Validation sets are small. Within this many points of mAP, the later or whitened model is the better bet.
_NOISE = 2.0
_TRAINED_PER_EMBEDDED = 25  # pictures, so that checks and whitening take a small part of the run
_SAVING_SECONDS = 2.5


class Selection:
    def __init__(
        self, network: Network, recipe: Recipe, photos: Photos, validation: Validation | None, run: RunFolder
    ) -> None:
        self.network, self.recipe, self.photos = network, recipe, photos
        self.validation, self.run = validation, run
        self.batch = int(recipe.identities_per_batch) * recipe.photos_per_identity
        self.views = len(VIEWS[network.architecture.views])
        self._slowest_step = 0.0
        self.state: dict[str, Any] = {}  # the best earlier weights; part of the checkpoint

    def after_step(self, step: int, before: float, after: float) -> None:
        if self.validation is None or not any(before < check <= after < 1 for check in _CHECKS):
            return
        if step * self.batch < _TRAINED_PER_EMBEDDED * len(self.validation.photos.labels):
            return
        score = self._record(step, self.validation.mAP(self.validation.embed(self.network)))
        if score > self.state.get("mAP", -1):
            state = self.network.state_dict()
            frozen = {name for name, weight in self.network.named_parameters() if not weight.requires_grad}
            weights = {name: state[name].to("cpu", copy=True) for name in state if name not in frozen}
            self.state = {"mAP": score, "step": step, "weights": weights}

    def closing_seconds(self, step: int, step_seconds: float) -> float:
        """About how long `finish` and saving will take."""
        pictures = self._whitening_photos(step) + (
            len(self.validation.photos.labels) if self.validation else 0
        )
        quicker = 2.5  # than training
        if self.recipe.text:  # later steps find their pictures and captions cached, and validation does not
            self._slowest_step = step_seconds = max(self._slowest_step, step_seconds)
            quicker = 0.6
        return _SAVING_SECONDS + pictures * self.views * step_seconds / self.batch / quicker

    def finish(self, step: int, labels: np.ndarray, start_mAP: float) -> float | None:
        """Leave the chosen weights in the network, and return their validation mAP.

        `labels` are the last epoch's.
        """
        network, validation = self.network, self.validation
        if validation is None:
            network.set_whitening(self._fit_whitening(step, labels))
            return None
        vectors = validation.embed(network)
        score = self._record(step, validation.mAP(vectors))
        if self.state.get("mAP", -1) > score + (_NOISE if score >= start_mAP else 0):
            say(f"Keeping the weights of step {self.state['step']}, which validated better.")
            network.load_state_dict(network.state_dict() | self.state["weights"])
            score, vectors = self.state["mAP"], validation.embed(network)
        if (whitening := self._fit_whitening(step, labels)) is not None:
            whitened = validation.mAP(F.normalize(whitening(torch.from_numpy(vectors))).numpy())
            kept = whitened >= max(score - _NOISE / 2, min(score, start_mAP))
            say(f"With whitening {whitened:.1f}: {'kept' if kept else 'left out'}.")
            if kept:
                network.set_whitening(whitening)
                score = whitened
        return score

    def _record(self, step: int, score: float) -> float:
        say(f"Validation mAP {score:.1f} at step {step}.")
        self.run.log(step=step, validation_mAP=score)
        return score

    def _whitening_photos(self, step: int) -> int:
        affordable = step * self.batch // (_TRAINED_PER_EMBEDDED // 2 * self.views)
        return min(max(affordable, 100), 2000, len(self.photos.labels)) if self.recipe.whiten else 0

    def _fit_whitening(self, step: int, labels: np.ndarray) -> torch.nn.Linear | None:
        photos, network = self.photos, self.network
        rows = np.flatnonzero(labels >= 0)
        rows = rows[sample_rows(labels[rows], self._whitening_photos(step), 4, self.recipe.seed)]
        if len(rows) < 16:
            return None
        vectors = embed_pixels(network, photos.pixels[rows], network.side_indices(photos.table.iloc[rows]))
        shrinkage = SHRINKAGE if (photos.labels >= 0).all() else SHRINKAGE_WITHOUT_LABELS
        return fit_whitening(vectors, labels[rows], shrinkage)
