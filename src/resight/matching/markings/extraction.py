"""Finding the marks on an outlined animal.

The animal is brought to a few fixed sizes, so no mark has to reveal its own scale, which a stripe cannot.
"""

import math

import cv2
import numpy as np

from resight.matching.markings.descriptors import WINDOW, blurred, describe, grain
from resight.matching.markings.outlines import Outline
from resight.matching.markings.record import KINDS, MARK, Markings

# By the body's size in pixels, how many marks of each kind are kept.
_LEVELS = {
    370: (140, 140, 0),
    280: (180, 180, 0),
    212: (140, 140, 0),
    160: (90, 90, 0),
    121: (40, 40, 80),
    92: (0, 0, 100),
    70: (0, 0, 80),
    53: (0, 0, 55),
    40: (0, 0, 30),
}
_MOST_ENLARGEMENT = 1.6
_LONGEST = 2048  # pixels, of the picture and of any level
_THIN = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (9, 9))
# Legs, ears and the rim look alike on all animals and change with every step, so marks there count for less.
_TRUNK_DEPTH, _RIM_DEPTH = 0.16, 0.03  # in bodies from the outline


def longest_side_needed(outline: Outline, height: int, width: int) -> int:
    """The size at which to decode a picture for `extract`."""
    scale = 1.1 * max(_LEVELS) / math.sqrt(outline.share * height * width)
    return min(math.ceil(scale * max(height, width)), _LONGEST)


def extract(pixels: np.ndarray, outline: Outline) -> Markings:
    """The markings of a uint8 [height, width, 3] picture."""
    shape = np.array(pixels.shape[1::-1])
    body = math.sqrt(outline.share * shape.prod())
    depth = _depth(outline, shape / body)
    # Only the outline's box is worked on, in steps of the depth map's cells.
    left, top, width, height = cv2.boundingRect((depth > 0).astype(np.uint8))
    cells = np.array(depth.shape[::-1])
    start, stop = (
        np.array([left, top]) * shape // cells,
        -(-np.array([left + width, top + height]) * shape // cells),
    )
    depth = depth[top : top + height, left : left + width]
    found = [np.empty(0, MARK)]
    if depth.size:
        channels = _channels(pixels[start[1] : stop[1], start[0] : stop[0]])
        for size, counts in _LEVELS.items():
            if size > _MOST_ENLARGEMENT * body and size > min(_LEVELS):
                continue
            level = ((stop - start) * size / body).round().clip(2, _LONGEST).astype(int).tolist()
            level_depth = cv2.resize(depth, level)
            method = cv2.INTER_AREA if size < body else cv2.INTER_CUBIC
            for kind in np.flatnonzero(counts):
                image = blurred(cv2.resize(channels[kind], level, interpolation=method), 0.9)
                places, directions, descriptors = _marks(image, level_depth, KINDS[kind], counts[kind])
                marks = np.empty(len(places), MARK)
                marks["place"] = (start + (_pairs(places) + 0.5) * (stop - start) / level) / shape
                marks["frame"] = _pairs(directions) * WINDOW / size
                marks["kind"], marks["descriptor"] = kind, descriptors
                found.append(marks)
    return Markings(np.concatenate(found), (shape / body).astype(np.float32), outline.parts)


def _depth(outline: Outline, extent: np.ndarray) -> np.ndarray:
    """A map of the picture: how far inside the outline each place lies, in bodies."""
    cells_per_body = min(100, 512 / extent.max())
    size = np.ceil(extent * cells_per_body).astype(int).tolist()
    inside = cv2.resize(blurred(outline.inside, 0.6), size, interpolation=cv2.INTER_CUBIC) > 0
    distances = cv2.distanceTransform(inside.astype(np.uint8), cv2.DIST_L2, 3)
    return (np.minimum(distances, cells_per_body) / cells_per_body).astype(np.float32)


def _channels(pixels: np.ndarray) -> list[np.ndarray]:
    """For each kind, the brightness that shows it best. In logarithms, shade only adds a constant."""
    red, green, blue = cv2.split(pixels)
    logarithm = np.log(np.arange(256, dtype=np.float32) + 20)
    return [
        cv2.LUT(cv2.min(cv2.min(red, green), blue), logarithm),  # white is high even in its lowest colour
        cv2.LUT(cv2.max(cv2.max(red, green), blue), -logarithm),
        cv2.LUT(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), logarithm),
    ]


def _marks(image: np.ndarray, depth: np.ndarray, kind: str, count: int) -> tuple[np.ndarray, ...]:
    if kind != "edge":
        # Thin stripes and spots remain, at even contrast. The edges of shadows do not.
        thin = cv2.morphologyEx(image, cv2.MORPH_TOPHAT, _THIN)
        image = np.tanh(thin / (4 * cv2.blur(thin, (41, 41)) + 0.04)) * np.minimum(depth / _RIM_DEPTH, 1)
    smooth = blurred(image, 1.3)
    response = smooth - blurred(image, 2.1)
    if kind == "edge":
        response = abs(response)
    strength = response * np.minimum(depth / _TRUNK_DEPTH, 1)
    rows, columns = np.nonzero((response >= cv2.dilate(response, np.ones((3, 3)))) & (strength > 1e-4))
    best = np.argsort(-strength[rows, columns], kind="stable")[:count]
    rows, columns = rows[best], columns[best]
    places = (columns + 1j * rows).astype(np.complex64)
    if not len(places):
        return places, places, np.empty((0, *MARK["descriptor"].shape), np.uint8)
    directions = grain(smooth, rows, columns)
    return places, directions, describe(blurred(image, 1), places, directions)


def _pairs(points: np.ndarray) -> np.ndarray:
    return np.column_stack([points.real, points.imag])
