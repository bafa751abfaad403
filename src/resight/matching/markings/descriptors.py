"""What the coat looks like around a mark: histograms of gradients, in a window that turns with the coat."""

import cv2
import numpy as np

from resight.matching.markings.record import CELLS, DIRECTIONS

WINDOW = 28  # pixels
_SAMPLES = 16
_SHARPNESS = 0.4  # a gradient counts toward the directions whose cosine with it is higher than this

_STEPS = (np.arange(-1, _SAMPLES + 1) + 0.5) / _SAMPLES - 0.5  # one more on each side, for the gradient
_GRID = (WINDOW * (_STEPS + 1j * _STEPS[:, None])).astype(np.complex64).ravel()
_SHARES = np.maximum(0, 1 - abs((_STEPS[1:-1, None] + 0.5) * CELLS - 0.5 - np.arange(CELLS)))
_POOLING = np.kron(_SHARES, _SHARES).astype(np.float32)
_ANGLES = np.arange(DIRECTIONS) * 2 * np.pi / DIRECTIONS


def blurred(image: np.ndarray, sigma: float) -> np.ndarray:
    return cv2.GaussianBlur(image, (0, 0), sigma)


def grain(image: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """The direction across the lines around each pixel, as a complex unit. It is known up to a half turn."""
    across, down = cv2.Sobel(image, -1, 1, 0), cv2.Sobel(image, -1, 0, 1)
    length = cv2.magnitude(across, down) + 1e-4
    cosine = blurred((across * across - down * down) / length, 5)[rows, columns]
    sine = 2 * blurred(across * down / length, 5)[rows, columns]
    return np.exp(0.5j * np.arctan2(sine, cosine)).astype(np.complex64)


def describe(image: np.ndarray, places: np.ndarray, directions: np.ndarray) -> np.ndarray:
    """uint8 [N, 96] for complex places and directions. As in RootSIFT, the square root is taken."""
    count = len(places)
    samples = (places[:, None] + directions[:, None] * _GRID).astype(np.complex64)
    where = samples.view(np.float32).reshape(count, -1, 2)
    windows = cv2.remap(image, where, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)  # type: ignore[call-overload]
    windows = windows.reshape(count, _SAMPLES + 2, _SAMPLES + 2)
    across = (windows[:, 1:-1, 2:] - windows[:, 1:-1, :-2]).reshape(count, -1)
    down = (windows[:, 2:, 1:-1] - windows[:, :-2, 1:-1]).reshape(count, -1)
    floor = _SHARPNESS * np.sqrt(across * across + down * down)
    histograms = np.hstack(
        [
            np.maximum(across * cosine + down * sine - floor, 0) @ _POOLING
            for cosine, sine in zip(np.cos(_ANGLES).tolist(), np.sin(_ANGLES).tolist(), strict=True)
        ]
    )
    roots = np.sqrt(histograms / (histograms.sum(axis=1, keepdims=True) + 1e-9))
    return (512 * roots).round().clip(max=255).astype(np.uint8)
