"""Any kind of pixel as the sRGB colour that a viewer shows."""

import io
from functools import lru_cache

import numpy as np
from PIL import Image, ImageCms


def flatten(image: Image.Image) -> Image.Image:
    """An opaque 8-bit picture (L, RGB or CMYK), which can be resampled. Transparent parts become white."""
    if image.mode.startswith("I") or image.mode == "F":
        values = np.nan_to_num(np.asarray(image, dtype=np.float32))
        return Image.fromarray(_to_bytes(values, white=_white_level(image.mode, float(values.max()))))
    if image.has_transparency_data:
        layer = image.convert("LA").convert("RGBA") if image.mode == "La" else image.convert("RGBA")
        flat = Image.new("RGB", image.size, "white")
        flat.paste(layer, mask=layer)
        return flat
    return image if image.mode in ("L", "RGB", "CMYK") else image.convert("RGB")


def to_srgb(image: Image.Image, profile: bytes | None) -> Image.Image:
    transform = _transform(profile, image.mode) if profile else None
    if transform is not None:
        return transform.apply(image)
    return image if image.mode == "RGB" else image.convert("RGB")


def image_of(array: np.ndarray) -> Image.Image:
    """An array of grey, RGB or RGBA pixels: uint8, uint16, or floats from 0 to 1."""
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[:, :, 0]
    if array.size == 0 or not (array.ndim == 2 or (array.ndim == 3 and array.shape[2] in (3, 4))):
        raise ValueError("its shape must be [height, width] or [height, width, 3 or 4]")
    if array.dtype == np.uint16:
        array = _to_bytes(array, white=65535)
    elif array.dtype.kind == "f" and array.min() >= 0 and array.max() <= 1:
        array = _to_bytes(array, white=1)
    elif array.dtype != np.uint8:
        raise ValueError("its values must be uint8, uint16, or floats from 0 to 1")
    return Image.fromarray(array)


def _white_level(mode: str, brightest: float) -> float:
    """32-bit pictures do not say what white is, so take the smallest usual range that holds them."""
    if mode.startswith("I;16"):
        return 65535
    return next((level for level in (1, 255, 65535) if brightest <= level), brightest)


def _to_bytes(values: np.ndarray, white: float) -> np.ndarray:
    return np.clip(values * np.float32(255 / white) + 0.5, 0, 255).astype(np.uint8)


@lru_cache(maxsize=32)
def _transform(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    """None for sRGB itself, and for a profile that is damaged or does not fit, which viewers ignore too."""
    try:
        source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        if (source.profile.profile_description or "").startswith("sRGB IEC61966"):
            return None
        # Threads share the transform, so it must keep no state.
        return ImageCms.buildTransform(
            source, ImageCms.createProfile("sRGB"), mode, "RGB", flags=ImageCms.Flags.NOCACHE
        )
    except (OSError, ImageCms.PyCMSError):
        return None
