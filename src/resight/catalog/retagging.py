"""Photos whose bytes changed while their pixels did not, as when a photo manager writes tags into them."""

import io
import json
import sqlite3
from pathlib import Path

from resight.catalog.contents import content_key, frame_in
from resight.catalog.editing import Edit
from resight.data.copies import sighting_digest
from resight.data.images import Picture, UnreadablePicture, thumbnail

_THUMBNAIL_PIXELS = 640


def thumbnail_jpeg(picture: Picture) -> bytes:
    encoded = io.BytesIO()
    thumbnail(picture, _THUMBNAIL_PIXELS).save(encoded, "JPEG", quality=85)
    return encoded.getvalue()


def adopt_if_retagged(edit: Edit, photo: sqlite3.Row, file: str, content: bytes) -> bool:
    """Take `file`, of this SHA-256, as the photo's new bytes if it gives the very same thumbnails."""
    store, frame = edit.store, frame_in(photo["content"])
    key = content_key(content, frame)
    if store.rows("SELECT 1 FROM photos WHERE content = ?", key):
        return False
    sightings = store.rows("SELECT * FROM sightings WHERE photo = ?", photo["id"])
    boxes = [sighting["bbox"] and tuple(json.loads(sighting["bbox"])) for sighting in sightings]
    try:
        if [thumbnail_jpeg(Picture(file, box, frame)) for box in boxes] != [
            store.thumbnail(s["id"]) for s in sightings
        ]:
            return False
    except UnreadablePicture:
        return False
    edit.update("photos", photo["id"], {"content": key, "bytes": Path(file).stat().st_size})
    for sighting, box in zip(sightings, boxes, strict=True):
        digests = sighting_digest(content, box, frame), sighting["digest"]
        store.rows(
            "INSERT OR IGNORE INTO thumbnails SELECT ?, jpeg FROM thumbnails WHERE digest = ?", *digests
        )
        for purpose, fingerprint in store.fingerprints.items():
            query = """INSERT OR IGNORE INTO features SELECT purpose, fingerprint, ?, data FROM features
                WHERE digest = ? AND purpose = ? AND fingerprint = ?"""
            store.rows(query, *digests, purpose, fingerprint)
        edit.update("sightings", sighting["id"], {"digest": digests[0]})
    return True
