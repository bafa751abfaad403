"""One picture's markings, and the bytes that a catalogue keeps of them."""

import io
from typing import NamedTuple

import numpy as np

VERSION = "coat-2"  # raise it when the extraction changes: different versions cannot be compared

# Each kind is matched on its own: on most coats one of them is the signal and the others are noise.
KINDS = ("light", "dark", "edge")
CELLS, DIRECTIONS = 4, 6  # along each side of a mark's window, and of the gradients in each cell
DESCRIPTOR_WIDTH = DIRECTIONS * CELLS**2
# Reordering a descriptor by this gives that of the same window, turned upside down.
HALF_TURN = np.roll(np.arange(DESCRIPTOR_WIDTH).reshape(DIRECTIONS, -1), DIRECTIONS // 2, 0)[:, ::-1].ravel()
PART_WIDTH = 96

MARK = np.dtype(
    [
        ("place", "<f2", 2),  # x and y, in fractions of the picture
        ("frame", "<f2", 2),  # the x axis of the mark's window, as long as the window is wide, in bodies
        ("kind", "u1"),
        ("descriptor", "u1", DESCRIPTOR_WIDTH),
    ]
)


class Markings(NamedTuple):
    """A `body` is the side of a square that is as large as the animal's outline."""

    marks: np.ndarray  # MARK [N]
    extent: np.ndarray  # float32 [2]: the picture's width and height, in bodies
    parts: np.ndarray  # int8 [rows, columns, PART_WIDTH]: what the ViT sees in each patch

    def to_bytes(self) -> bytes:
        stream = io.BytesIO()
        for array in self:
            np.save(stream, array, allow_pickle=False)
        return stream.getvalue()

    @classmethod
    def from_bytes(cls, blob: bytes) -> "Markings":
        stream = io.BytesIO(blob)
        return cls(*(np.load(stream, allow_pickle=False) for _ in cls._fields))

    def layout(self) -> np.ndarray:
        """float32 [N, 4]: each mark's place and frame, in bodies."""
        return np.hstack([self.marks["place"] * self.extent, self.marks["frame"]], dtype=np.float32)

    def parts_at_marks(self) -> np.ndarray:
        """float32 [N, PART_WIDTH], interpolated between the patches."""
        rows, columns, _ = self.parts.shape
        last = np.array([columns - 1, rows - 1])
        places = (self.marks["place"] * (last + 1).astype(np.float32) - 0.5).clip(0, last)
        before = places.astype(np.int64)
        (left, top), (right, bottom) = before.T, np.minimum(before + 1, last).T
        across, down = (places - before).astype(np.float32).T[..., None]
        upper = self.parts[top, left] * (1 - across) + self.parts[top, right] * across
        lower = self.parts[bottom, left] * (1 - across) + self.parts[bottom, right] * across
        return upper * (1 - down) + lower * down
