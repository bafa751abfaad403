"""A sighting's pictures for a screen. Each is encoded afresh from pixels, so none carries a position."""

import io

from resight.catalog import browsing
from resight.catalog.photos import require_photo
from resight.catalog.store import Store
from resight.data.images import Picture, thumbnail

_LONGEST_SIDE = 2400


def enlarged_jpeg(store: Store, number: int, whole_photo: bool = False) -> bytes:
    """From the original. A file that has taken its place is refused."""
    sighting = browsing.sighting(store, number)
    require_photo(sighting)
    encoded = io.BytesIO()
    picture = Picture(sighting.file, None if whole_photo else sighting.bbox, sighting.frame)
    thumbnail(picture, _LONGEST_SIDE).save(encoded, "JPEG", quality=90)
    return encoded.getvalue()
