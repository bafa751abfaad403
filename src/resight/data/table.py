"""The one table that every reader returns, with a row per animal in a picture."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

FILE = "_file"  # where the picture is on this computer; `path` stays as the user wrote it

GUESS, GUESS_PROBABILITY = "guess", "guess_probability"  # a machine's, kept apart from `identity`

# In place of a box, where a detector found nothing. A blank would mean that the animal fills the picture.
EMPTY = "empty"
CONFIDENCE, LABEL = "detection_confidence", "detection_label"  # a detector's label is no `species`

TEXT_COLUMNS = ("camera", "modality", "species", "site", "encounter", "track", "outfit", "caption")
STANDARD_COLUMNS = ("path", "identity", "split", "bbox", "side", "date", "frame", *TEXT_COLUMNS)


@dataclass(frozen=True)
class Dataset:
    """A table that always has `path`, `identity` (missing when unlabelled) and `FILE`, on a RangeIndex."""

    name: str
    table: pd.DataFrame
    protocol: str | None = None  # the protocol that the dataset's reader prescribes
    published: bool = False  # scores must follow the publisher's split to the letter, copies and all


def is_empty(table: pd.DataFrame) -> np.ndarray:
    """A mask of the rows that stand for a picture with no animal."""
    boxes = table["bbox"].tolist() if "bbox" in table else [None] * len(table)
    return np.array([isinstance(box, str) and box.strip().lower() == EMPTY for box in boxes], bool)
