"""Links between training photos by their markings, which join visits that a generic model keeps apart."""

import math

import cv2
import numpy as np

from resight.matching.linking import link_vectors
from resight.matching.markings.extraction import extract
from resight.matching.markings.outlines import WHOLE_PICTURE
from resight.matching.markings.record import Markings
from resight.matching.threads import run_all
from resight.training.photos import Photos

_MOST_PIXELS = 96 * 96  # finer marks, and an outline, would cost as much as training


def link_photos(photos: Photos, runs: np.ndarray) -> np.ndarray:
    shrink = min(1, math.sqrt(_MOST_PIXELS / math.prod(photos.pixels.shape[1:3])))

    def markings_of(row: int) -> Markings:
        small = cv2.resize(photos.pixels[row], None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA)
        return extract(small, WHOLE_PICTURE)

    return link_vectors(run_all(markings_of, range(len(runs))), runs, thorough=False)
