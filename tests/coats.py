"""Generated coats, for the tests of markings."""

import cv2
import numpy as np
from PIL import Image


def photograph(animal, shot, size=96, degrees=None):
    """The animal's own blotches, at a heading, a distance and a brightness that depend on the shot."""
    blotches = np.random.default_rng(animal).standard_normal((36, 36)).astype(np.float32)
    coat = np.tanh(4 * cv2.resize(blotches, (288, 288), interpolation=cv2.INTER_CUBIC))
    random = np.random.default_rng([animal, shot])
    heading = random.uniform(0, 360) if degrees is None else degrees
    move = cv2.getRotationMatrix2D((144, 144), heading, random.uniform(0.95, 1.05) * size / 128)
    move[:, 2] += size / 2 - 144 + random.uniform(-3, 3, 2)
    grey = random.uniform(100, 140) + 80 * cv2.warpAffine(coat, move, (size, size))
    return Image.fromarray((grey + random.normal(0, 3, grey.shape)).clip(0, 255).astype(np.uint8)).convert(
        "RGB"
    )
