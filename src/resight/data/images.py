"""The one decoder, so that training, evaluation and serving see the same pixels."""

import math
import os
from collections import deque
from collections.abc import Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass
from itertools import groupby, islice

import numpy as np
import pandas as pd
from PIL import Image

from resight.data import cells
from resight.data.cells import Box
from resight.data.colours import flatten, to_srgb
from resight.data.keys import frames_of
from resight.data.opening import (
    PIXEL_LIMIT,
    TURNS,
    Source,
    UnreadablePicture,
    explaining,
    opened,
    orientation,
)
from resight.data.playback import in_row_order, single_frame
from resight.data.table import FILE
from resight.data.videos import contents_of

__all__ = [
    "PIXEL_LIMIT",
    "Picture",
    "UnreadablePicture",
    "decode",
    "decode_all",
    "pictures_of",
    "thumbnail",
    "upright_size",
]

_READ_AHEAD_PICTURES = 256
_READ_AHEAD_BYTES = 64 * 2**20
_PICTURES_PER_TASK = 8  # handing over a task costs about as much as decoding a tiny JPEG
_MOST_THREADS = 16


@dataclass(frozen=True)
class Picture:
    source: Source
    bbox: tuple | None = None  # x, y, width, height in pixels of the upright picture
    frame: int | None = None  # from 0, where `source` is a video


def pictures_of(table: pd.DataFrame) -> list[Picture]:
    boxes = table["bbox"].tolist() if "bbox" in table else [None] * len(table)
    return [
        Picture(file, None if cells.is_missing(box) else box, frame)
        for file, box, frame in zip(table[FILE].tolist(), boxes, frames_of(table), strict=True)
    ]


def decode(picture: Picture, size: tuple[int, int]) -> np.ndarray:
    """The upright picture or its box, stretched to `size` (height, width), as uint8 [height, width, 3]."""
    with _opened(picture) as image:
        return np.array(_render(image, picture, size))


def decode_all(
    pictures: Iterable[Picture], size: tuple[int, int]
) -> Iterator[np.ndarray | UnreadablePicture]:
    """A result for each picture, in their order.

    Each video is played once, however a list orders its frames. A lazy iterable should keep them together.
    """
    if isinstance(pictures, Sequence):
        yield from _decode_list(pictures, size)
        return
    for video, run in groupby(pictures, lambda picture: picture.frame is not None and picture.source):
        if video:
            yield from _decode_list(list(run), size)
        else:
            yield from _decode_photos(run, size)


def _decode_list(
    pictures: Sequence[Picture], size: tuple[int, int]
) -> Iterator[np.ndarray | UnreadablePicture]:
    frames = [picture for picture in pictures if picture.frame is not None]
    from_videos = in_row_order(
        [(str(picture.source), picture.frame or 0) for picture in frames],
        lambda row, image: np.asarray(_render(image, frames[row], size)),
    )
    from_photos = _decode_photos((picture for picture in pictures if picture.frame is None), size)
    with closing(from_videos), closing(from_photos):
        for picture in pictures:
            yield next(from_photos if picture.frame is None else from_videos)


def _decode_photos(
    pictures: Iterable[Picture], size: tuple[int, int]
) -> Generator[np.ndarray | UnreadablePicture]:
    """In order, on threads that work a bounded way ahead of the caller."""
    ahead = min(_READ_AHEAD_PICTURES, max(2, _READ_AHEAD_BYTES // (3 * size[0] * size[1])))
    threads = min(_usable_cores(), _MOST_THREADS)
    per_task = min(_PICTURES_PER_TASK, max(1, ahead // (2 * threads)))
    remaining = iter(pictures)
    pending: deque[Future[list[np.ndarray | UnreadablePicture]]] = deque()
    pool = ThreadPoolExecutor(threads, thread_name_prefix="decode")
    try:
        while some := list(islice(remaining, per_task)):
            pending.append(pool.submit(_decode_some, some, size))
            if len(pending) * per_task >= ahead:
                yield from pending.popleft().result()
        while pending:
            yield from pending.popleft().result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def upright_size(picture: Picture) -> tuple[int, int]:
    """Height and width of the upright picture or its clipped box, from the header alone."""
    if picture.frame is not None:
        with explaining(picture.source):
            contents = contents_of(str(picture.source))
            contents.require(picture.frame)
            return _upright_size(contents.size, picture.bbox, 1)
    with opened(picture.source) as image:
        return _upright_size(image.size, picture.bbox, orientation(image))


def thumbnail(picture: Picture, longest: int) -> Image.Image:
    """A copy of at most `longest` pixels a side, with no metadata: a photo's EXIF may locate the animal."""
    with _opened(picture) as image:
        height, width = _upright_size(image.size, picture.bbox, orientation(image))
        scale = min(1.0, longest / max(height, width))
        small = _render(image, picture, (max(1, round(height * scale)), max(1, round(width * scale))))
        return Image.frombytes("RGB", small.size, small.tobytes())


@contextmanager
def _opened(picture: Picture) -> Iterator[Image.Image]:
    if picture.frame is None:
        with opened(picture.source) as image:
            yield image
    else:
        with explaining(picture.source):
            yield single_frame(str(picture.source), picture.frame)


def _usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _decode_some(pictures: list[Picture], size: tuple[int, int]) -> list[np.ndarray | UnreadablePicture]:
    results: list[np.ndarray | UnreadablePicture] = []
    for picture in pictures:
        try:
            results.append(decode(picture, size))
        except UnreadablePicture as fault:
            # A fresh error, because the raised one's traceback keeps the half-decoded picture alive.
            results.append(UnreadablePicture(str(fault)))
    return results


def _upright_size(stored_size: tuple[int, int], bbox: tuple | None, turn: int) -> tuple[int, int]:
    left, top, right, bottom = _stored_corners(stored_size, bbox, turn)
    height, width = max(1, round(bottom - top)), max(1, round(right - left))
    return (width, height) if turn >= 5 else (height, width)


def _stored_corners(stored_size: tuple[int, int], bbox: tuple | None, turn: int) -> Box:
    """Left, top, right and bottom of the clipped box, in the picture as it is stored."""
    box = None if bbox is None else cells.box(bbox)
    if box is None:
        return 0, 0, *stored_size
    width, height = stored_size[::-1] if turn >= 5 else stored_size
    x, y, box_width, box_height = box
    left, top, right, bottom = max(x, 0), max(y, 0), min(x + box_width, width), min(y + box_height, height)
    if left >= right or top >= bottom:
        written = ", ".join(f"{value:g}" for value in box)
        raise ValueError(f"the box [{written}] lies outside the {width}×{height} picture")
    if turn in (2, 3, 6, 7):
        left, right = width - right, width - left
    if turn in (3, 4, 7, 8):
        top, bottom = height - bottom, height - top
    return (top, left, bottom, right) if turn >= 5 else (left, top, right, bottom)


def _render(image: Image.Image, picture: Picture, size: tuple[int, int]) -> Image.Image:
    """Crop and shrink as stored, so that only the small result is turned and colour-corrected."""
    turn, profile = orientation(image), image.info.get("icc_profile")
    corners = _stored_corners(image.size, picture.bbox, turn)
    target = (size[0], size[1]) if turn >= 5 else (size[1], size[0])
    if image is not picture.source:
        corners = _decode_reduced(image, corners, target)
    left, top, right, bottom = corners
    # Cut first, or the filter would draw in what lies around the box.
    cut = (math.floor(left), math.floor(top), math.ceil(right), math.ceil(bottom))
    if cut != (0, 0, *image.size):
        image = image.crop(cut)
    inside = (left - cut[0], top - cut[1], right - cut[0], bottom - cut[1])
    image = flatten(image).resize(target, Image.Resampling.BICUBIC, inside, reducing_gap=3.0)
    return to_srgb(image.transpose(TURNS[turn]) if turn > 1 else image, profile)


def _decode_reduced(image: Image.Image, corners: Box, target: tuple[int, int]) -> Box:
    """Have a JPEG decode at 1/2, 1/4 or 1/8 while the box still covers `target`; return its new corners."""
    left, top, right, bottom = corners
    spare = min((right - left) / target[0], (bottom - top) / target[1])
    if spare < 2 or image.format not in ("JPEG", "MPO"):
        return corners
    factor = 8 if spare >= 8 else 4 if spare >= 4 else 2
    full_width = image.width
    drafted = image.draft(None, (image.width // factor, image.height // factor))
    scale = 1 / round(full_width / drafted[1][2]) if drafted else 1
    return left * scale, top * scale, right * scale, bottom * scale
