"""What a query ignores under each protocol, beyond itself, its copies and its encounter."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd

from resight.data.keys import track_codes
from resight.evaluation.keys import KeyPair, both, shared_keys


class Rule(NamedTuple):
    ignored: str  # completes "a query ignores ..."
    cause: str  # what to say if it takes away the last match
    column: str  # a table without it gives the rule nothing to act on
    keys: Callable[[pd.DataFrame, pd.DataFrame], KeyPair]  # from the query rows and the gallery rows


def modalities(rows: pd.DataFrame) -> pd.Series:
    """In one letter case, so that `Night` does not pass for another modality than `night`."""
    return _folded(rows["modality"])


def _folded(names: pd.Series) -> pd.Series:
    return names.astype(object).map(lambda name: str(name).casefold(), na_action="ignore")


def _equal(query: pd.Series, gallery: pd.Series) -> KeyPair:
    return shared_keys(query.to_numpy(object), gallery.to_numpy(object))


def _identity_and_camera(query: pd.DataFrame, gallery: pd.DataFrame) -> KeyPair:
    return both(_equal(query["identity"], gallery["identity"]), _equal(query["camera"], gallery["camera"]))


def _identity_and_outfit(query: pd.DataFrame, gallery: pd.DataFrame) -> KeyPair:
    outfits = _equal(_folded(query["outfit"]), _folded(gallery["outfit"]))
    return both(_equal(query["identity"], gallery["identity"]), outfits)


def _identity_and_track(query: pd.DataFrame, gallery: pd.DataFrame) -> KeyPair:
    tracks = track_codes(pd.concat([query, gallery], ignore_index=True))
    return both(_equal(query["identity"], gallery["identity"]), (tracks[: len(query)], tracks[len(query) :]))


def _modality(query: pd.DataFrame, gallery: pd.DataFrame) -> KeyPair:
    return _equal(modalities(query), modalities(gallery))


def _camera_3_and_2(query: pd.DataFrame, gallery: pd.DataFrame) -> KeyPair:
    return np.where(query["camera"].isin(["3"]), 0, -1), np.where(gallery["camera"].isin(["2"]), 0, -1)


OWN_TRACK = Rule(
    "its own track",
    "a query ignores its own track, and no test identity has another. "
    "To let the frames of one track find each other, drop the track column",
    "track",
    _identity_and_track,
)
_OWN_OUTFIT = Rule(
    "pictures of its identity in the same outfit",
    "a match must wear another outfit, and none does. Try --protocol given or animal",
    "outfit",
    _identity_and_outfit,
)
_OWN_CAMERA = Rule(
    "pictures of its identity from its own camera",
    "a match must come from another camera, and none does. Try --protocol given or animal",
    "camera",
    _identity_and_camera,
)
_OWN_MODALITY = Rule(
    "all pictures of its own modality",
    "a match must be of another modality, and none is. Try --protocol given, animal or all",
    "modality",
    _modality,
)
_SAME_ROOM = Rule(  # SYSU-MM01's cameras 2 and 3 film one place
    "all of camera 2 if it is from camera 3",
    "camera 3 ignores camera 2, and no other camera has a match",
    "camera",
    _camera_3_and_2,
)

RULES = {
    "camera": _OWN_CAMERA,
    "changed-clothes": _OWN_OUTFIT,
    "mars-full": _OWN_CAMERA,
    "cross-modal": _OWN_MODALITY,
    "cross-modal-all": _OWN_MODALITY,
    "sysu-all": _SAME_ROOM,
    "sysu-indoor": _SAME_ROOM,
    "llcm-i2v": _OWN_CAMERA,
    "llcm-v2i": _OWN_CAMERA,
}
