"""What becomes of pictures that cannot be read."""

from collections.abc import Iterator, Sequence

import numpy as np

from resight.data.images import Picture, UnreadablePicture, decode_all
from resight.errors import InputError
from resight.messages import say


def readable_pixels(
    pictures: Sequence[Picture], size: tuple[int, int], skip_unreadable: bool = True
) -> Iterator[tuple[int, np.ndarray]]:
    """Yield each readable picture with its position. Each unreadable one is named once, or raised."""
    named: set[str] = set()
    any_readable = False
    for row, pixels in enumerate(decode_all(pictures, size)):
        if not isinstance(pixels, UnreadablePicture):
            any_readable = True
            yield row, pixels
        elif not skip_unreadable:
            raise pixels
        elif str(pixels) not in named:
            named.add(str(pixels))
            say(f"Left out: {pixels}")
    if pictures and not any_readable:
        raise InputError(
            "None of the pictures could be read. If a table's paths start elsewhere, give --root."
        )
