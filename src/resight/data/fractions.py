"""Boxes that are given as fractions of the picture, as camera-trap tools write them."""

import pandas as pd

from resight.data.cells import Box
from resight.data.images import Picture, UnreadablePicture, upright_size
from resight.data.table import FILE
from resight.errors import InputError
from resight.messages import say


def with_pixel_boxes(table: pd.DataFrame, fractions: list[Box | None], source: str) -> pd.DataFrame:
    """Add `bbox`. A box whose picture does not open has no size in pixels, so its row is left out."""
    sizes: dict[str, tuple[int, int]] = {}
    faults: dict[str, str] = {}
    for file in dict.fromkeys(file for file, box in zip(table[FILE], fractions, strict=True) if box):
        try:
            sizes[file] = upright_size(Picture(file))
        except UnreadablePicture as fault:
            faults[file] = str(fault)
    readable = ~table[FILE].isin(faults)
    if not readable.any():
        raise InputError(f"{source}: {next(iter(faults.values()))} Give --root if its paths start elsewhere.")
    for message in faults.values():
        say(f"Left out: {message}")
    boxes = [
        _in_pixels(box, *sizes[file]) if box and file in sizes else None
        for file, box in zip(table[FILE], fractions, strict=True)
    ]
    return table.assign(bbox=pd.Series(boxes, table.index, object))[readable].reset_index(drop=True)


def _in_pixels(box: Box, height: int, width: int) -> Box:
    # Rounded, so that a box that was exported as fractions comes back as the same sighting.
    x, y, across, down = (
        round(share * whole, 3) for share, whole in zip(box, (width, height) * 2, strict=True)
    )
    return x, y, max(across, 2.0), max(down, 2.0)
