"""An export's check of itself."""

from collections.abc import Callable

import numpy as np
import torch

from resight.errors import InputError
from resight.inference.exported import ExportedEngine
from resight.models.card import Architecture
from resight.models.temporal import FrameWeigher

Embed = Callable[[np.ndarray, np.ndarray], np.ndarray]  # pixels and sides to unit rows

BATCHES = (1, 2, 7)
# Distances between unit vectors. The second allows for bf16, int8, and a near tie between tokens to merge.
EXACT, CLOSE = 1e-3, 0.2


def check_embeddings(engine: ExportedEngine, reference: Embed, tolerance: float, cure: str = "") -> float:
    """Returns the largest distance from the reference's vectors."""
    pixels, sides = _pictures(engine.architecture)
    wanted, worst = reference(pixels, sides), 0.0
    for batch in BATCHES:
        found = engine.embed(pixels[-batch:], sides[-batch:])
        distance = float(np.linalg.norm(found - wanted[-batch:], axis=1).max())
        _require(distance, tolerance, f"vectors at batch {batch}", cure)
        worst = max(worst, distance)
    return worst


def check_frame_weights(engine: ExportedEngine, weigher: FrameWeigher) -> None:
    vectors = engine.embed(*_pictures(engine.architecture))
    for length in BATCHES:
        wanted = weigher(torch.tensor(vectors[None, :length]))[0].numpy()
        distance = float(np.linalg.norm(engine.frame_weights(vectors[:length]) - wanted))
        _require(distance, EXACT, f"weights of {length} frames", "")


def _require(distance: float, tolerance: float, what: str, cure: str) -> None:
    if not distance <= tolerance:  # also NaN
        raise InputError(
            f"The export failed its check, so nothing was written: its {what} are {distance:.2g} away from "
            f"what they should be, and {tolerance:g} is allowed. {cure or 'Try the other --format.'}"
        )


def _pictures(architecture: Architecture) -> tuple[np.ndarray, np.ndarray]:
    """Noisy blotches. One is grey and two have unknown sides, so that every branch is taken."""
    random, count, (height, width) = np.random.default_rng(0), max(BATCHES), architecture.size
    blotches = random.integers(216, size=(count, 4, 4, 3))
    blotches = blotches[:, np.arange(height) * 4 // height][:, :, np.arange(width) * 4 // width]
    pixels = (blotches + random.integers(40, size=blotches.shape)).astype(np.uint8)
    pixels[0] = pixels[0, :, :, :1]
    known = len(architecture.side_keys or architecture.modalities)
    return pixels, np.r_[-1, -1, np.linspace(known - 1, min(known - 1, 0), count - 2).astype(np.int64)]
