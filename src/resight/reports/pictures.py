"""Small pictures that live inside a page."""

import base64
import io

import numpy as np
from PIL import Image

_GLOW = np.array([255, 196, 0])


def data_uri(image: Image.Image) -> str:
    # Only the pixels are copied: a field photo's metadata can give away where a rare animal lives.
    pixels = Image.frombytes("RGB", image.size, image.convert("RGB").tobytes())
    encoded = io.BytesIO()
    pixels.save(encoded, "JPEG", quality=78, optimize=True)
    return "data:image/jpeg;base64," + base64.b64encode(encoded.getvalue()).decode("ascii")


def spotlight(image: Image.Image, saliency: np.ndarray) -> Image.Image:
    """Dim the picture, and light it up where the map, stretched over all of it, is strong."""
    saliency = np.nan_to_num(saliency.astype(np.float32), posinf=0)
    # A Transformer often has a stray patch far above the rest, which would leave all else in the dark.
    peak = np.quantile(saliency, 0.97) or saliency.max() or 1
    coarse = Image.fromarray((saliency / peak).clip(0, 1).astype(np.float32))
    strength = np.asarray(coarse.resize(image.size, Image.Resampling.BICUBIC)).clip(0, 1)[..., None]
    grey = np.asarray(image.convert("L"))[..., None]
    lit = 0.55 * grey + 0.45 * _GLOW
    return Image.fromarray((strength * lit + (1 - strength) * 0.35 * grey).astype(np.uint8))
