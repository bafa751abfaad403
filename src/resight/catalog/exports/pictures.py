"""Copies of photos that give no position away."""

import shutil
from collections.abc import Mapping
from pathlib import Path

from resight.data.images import PIXEL_LIMIT, Picture, thumbnail
from resight.data.opening import opened
from resight.messages import progress


def write_pictures(pictures: Mapping[Path, Picture], coordinates: bool) -> None:
    """Write each as a JPEG. The file itself is copied where it is one and nothing has to be cut from it."""
    with progress("Copying", len(pictures)) as report:
        for done, (target, picture) in enumerate(pictures.items(), 1):
            target.parent.mkdir(parents=True, exist_ok=True)
            if picture.bbox is None and picture.frame is None and _can_copy(picture, coordinates):
                shutil.copyfile(str(picture.source), target)
            else:
                thumbnail(picture, longest=PIXEL_LIMIT).save(target, "JPEG", quality=95)
            report(done)


def _can_copy(picture: Picture, coordinates: bool) -> bool:
    # A position may stand in EXIF, XMP, IPTC, a maker's note or a comment, so any of these counts.
    with opened(picture.source) as image:
        segments = {name for name, _ in getattr(image, "applist", [])}
        return image.format in ("JPEG", "MPO") and (coordinates or segments <= {"APP0", "APP14"})
