"""Whether a match is about the subjects of two pictures, and not a companion or a tree that both show.

Laid over each other at a mark of the subject, the pictures' middles nearly meet, at any heading.
"""

import numpy as np

_MARGIN = 0.4  # in bodies around the marks. A wide shot is cut to this, and a crop stays whole
# In sides of a square that is as large as the picture so cut.
_APART = 0.3  # middles that lie further apart belong to different animals
_CENTRAL = 0.5  # how far from the middle a mark's share has fallen by a factor of e
_GAIN = 5  # brings the totals back to about their level without framing


def ways_to_middle(layout: np.ndarray, extent: np.ndarray) -> np.ndarray:
    """Complex, for each mark of a layout: where the picture's middle lies, along and across its frame."""
    x, y, along_x, along_y = layout.T.astype(np.float32, order="C")
    left, top = (max(places.min(initial=np.inf) - _MARGIN, 0) for places in (x, y))
    right, bottom = np.minimum([x.max(initial=0) + _MARGIN, y.max(initial=0) + _MARGIN], extent).tolist()
    ways = ((left + right) / 2 - x + 1j * ((top + bottom) / 2 - y)) * (along_x - 1j * along_y)
    return ways / (np.hypot(along_x, along_y) * ((right - left) * (bottom - top)) ** 0.5)


def framing(ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    """A factor for each match, given the ways to the middle from its two marks."""
    meeting = (1 - (abs(ours - theirs) / _APART) ** 2).clip(0) ** 2
    return _GAIN * meeting * np.exp(-(abs(ours) ** 2 + abs(theirs) ** 2) / _CENTRAL**2)
