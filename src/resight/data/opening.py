"""Opening a picture as far as its header, and saying why when that or its decoding fails."""

import os
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pillow_heif
from PIL import ExifTags, Image, UnidentifiedImageError

from resight.data.colours import image_of
from resight.data.photos import is_video
from resight.errors import InputError

Source = str | Path | Image.Image | np.ndarray

PIXEL_LIMIT = 160_000_000  # under the 179 million at which Pillow itself refuses

pillow_heif.register_heif_opener()
Image.init()
# Only photo formats: some of Pillow's others run outside programs.
_FORMATS: list[str] = [
    name
    for name in ("JPEG", "PNG", "TIFF", "WEBP", "BMP", "GIF", "HEIF", "AVIF", "PPM")
    if name in Image.OPEN
]
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)  # PIXEL_LIMIT stands in for it

TURNS = {  # by EXIF orientation; from 5 on, width and height change places
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}

_TOO_LARGE = f"it is past the limit of {PIXEL_LIMIT // 10**6} megapixels; save a smaller copy"
_loading = threading.Lock()


class UnreadablePicture(InputError):
    """One picture cannot be used. The message names it and the cause."""


@contextmanager
def opened(source: Source) -> Iterator[Image.Image]:
    """Yield the picture, not yet decoded if it is a file. Any failure inside becomes UnreadablePicture."""
    with explaining(source):
        if isinstance(source, np.ndarray):
            yield image_of(source)
        elif isinstance(source, Image.Image):
            check_size(*source.size)
            with _loading:  # several boxes may share one lazily opened image
                source.load()
            yield source
        else:
            with open(source, "rb") as stream:  # noqa: PTH123
                image = Image.open(stream, formats=_FORMATS)
                check_size(*image.size)
                yield image


@contextmanager
def explaining(source: Source) -> Iterator[None]:
    """Turn any failure inside into an UnreadablePicture that names `source`."""
    try:
        yield
    except MemoryError:
        raise
    except Exception as fault:  # decoders meet damaged files with many kinds of error
        raise UnreadablePicture(f"Cannot read {_name(source)}: {_cause(source, fault)}.") from None


def orientation(image: Image.Image) -> int:
    """The EXIF orientation that is still to be applied, 1 being none."""
    if image.format == "TIFF" or not image.info.keys() & {"exif", "xmp", "Raw profile type exif"}:
        return 1  # Pillow turns a TIFF upright by itself
    try:
        # The base method, because PNG's decodes the whole picture.
        value = Image.Image.getexif(image).get(ExifTags.Base.Orientation)
    except Exception:  # a viewer shows a photo whose EXIF is damaged
        return 1
    return int(value) if value is not None and value in range(1, 9) else 1


def check_size(width: int, height: int) -> None:
    if width * height > PIXEL_LIMIT:
        raise ValueError(_TOO_LARGE)


def _name(source: Source) -> str:
    if isinstance(source, np.ndarray):
        return f"a {source.dtype} array of shape {list(source.shape)}"
    if isinstance(source, Image.Image):
        return str(getattr(source, "filename", "") or f"a {source.width}×{source.height} image")
    return str(source)


def _cause(source: Source, fault: Exception) -> str:
    if isinstance(fault, FileNotFoundError):
        return "the file is missing"
    if isinstance(fault, Image.DecompressionBombError):
        return _TOO_LARGE
    if isinstance(fault, UnidentifiedImageError) and isinstance(source, str | os.PathLike):
        if is_video(str(source)):
            return "it is a video, so it needs a table that says which frame is meant"
        return "it is not a picture of a known kind" if Path(source).stat().st_size else "the file is empty"
    if isinstance(fault, OSError) and fault.strerror:
        return fault.strerror.lower()
    if "truncated" in str(fault).lower():
        return "the file is cut off"
    return " ".join(str(fault).split()).rstrip(".") or "the file is damaged"
