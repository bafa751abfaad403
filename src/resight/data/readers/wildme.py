"""Wild Me's COCO sets: GZGC, LeopardID and their like."""

from pathlib import Path

from resight.data import cells
from resight.data.coco import picture_folder, read_coco
from resight.data.readers.building import animal_set
from resight.data.table import Dataset
from resight.messages import say

_NAMES = {"gzgc": "GZGC", "leopard": "LeopardID", "hyena": "HyenaID", "beluga": "BelugaID"}


def read(root: Path) -> Dataset | None:
    # Everything is in the training file; the sets ship their other two empty.
    labels = min(root.glob("annotations/instances_train*.json"), default=None)
    if labels is None:
        return None
    raw = read_coco(labels)
    if "identity" not in raw:  # COCO for detection, not Wild Me's form
        return None
    if "bbox" in raw:
        usable = raw["bbox"].map(_is_usable)
        if not usable.all():  # nobody should have to edit a published set
            say(f"{labels}: left out {(~usable).sum()} annotation(s) whose box is empty.")
        raw = raw[usable]
    name = root.resolve().name.removesuffix(".coco")
    return animal_set(_NAMES.get(name, name), picture_folder(labels), raw)


def _is_usable(box: object) -> bool:
    try:
        cells.box(box)
    except cells.BadCell:
        return False
    return True
