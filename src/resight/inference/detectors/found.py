"""What every detector gives."""

from typing import NamedTuple, Protocol

import numpy as np

from resight.data.images import Picture


class Found(NamedTuple):
    corners: np.ndarray  # [N, 4] left, top, right and bottom, as shares of the picture
    confidences: np.ndarray
    labels: list[str]


class Detector(Protocol):
    def find(self, picture: Picture) -> Found:
        """Boxes may repeat each other, or reach past the edge."""
