"""From a table of whole pictures to the table of the boxes in them."""

from collections.abc import Callable
from functools import cache

import numpy as np
import pandas as pd

from resight.data.boxes import distinct
from resight.data.images import Picture, UnreadablePicture, pictures_of, upright_size
from resight.data.keys import picture_codes, playing_order
from resight.data.sampling import with_sampled_frames
from resight.data.table import CONFIDENCE, EMPTY, FILE, LABEL, is_empty
from resight.errors import InputError
from resight.inference.detectors.found import Detector
from resight.messages import progress, say
from resight.workflows.detection.resuming import Boxes, resumed
from resight.workflows.detection.settings import DEFAULT_DETECTOR, FOREGROUND, Detection
from resight.workflows.detection.tracks import with_tracks

_FRAMES_A_SECOND = 4
_SMALLEST_SIDE = 4  # pixels
_NOTHING = (EMPTY, None, None)
_OF_ONE_ANIMAL = ("identity", "side", "track", "encounter")


def find_boxes(table: pd.DataFrame, detection: Detection) -> pd.DataFrame:
    """A row for each box, with the columns of its picture's row, and in a video its track.

    A picture with no animal keeps one row, whose `bbox` is EMPTY. An unreadable one is named and has none.
    Rows that have a box keep it.
    """
    table = with_sampled_frames(table, detection.rate or _FRAMES_A_SECOND).reset_index(drop=True)
    boxed = table.reindex(columns=["bbox"])["bbox"].notna()
    if boxed.any():
        say(f"{boxed.sum():,} row(s) have a box already, and keep it.")
    if not boxed.all():
        found = _detected(_each_picture_once(table[~boxed]), detection)
        table = pd.concat([table[boxed], found]).sort_index(kind="stable").reset_index(drop=True)
    if table.empty:
        raise InputError(
            "None of the pictures could be read. If a table's paths start elsewhere, give --root."
        )
    return with_tracks(table)


def load_detector(detection: Detection) -> Detector:
    if detection.detector == FOREGROUND:
        from resight.inference.detectors.foreground import Foreground

        return Foreground(detection.threshold)
    from resight.inference.detectors.trained import TrainedDetector

    labels = [detection.labels] if isinstance(detection.labels, str) else detection.labels
    return TrainedDetector(str(detection.detector or DEFAULT_DETECTOR), labels, detection.threshold)


def summary(table: pd.DataFrame) -> str:
    empty = is_empty(table)
    pictures = len(set(picture_codes(table[~empty]).tolist()))
    return f"{(~empty).sum():,} box(es) in {pictures:,} picture(s), and {empty.sum():,} empty"


def _each_picture_once(table: pd.DataFrame) -> pd.DataFrame:
    """A picture that is listed under two names shows two animals, and nothing says which is which."""
    pictures = pd.Series(picture_codes(table), table.index)
    if "identity" in table:
        alone = table["identity"].groupby(pictures).transform("nunique") < 2
        table = table.assign(identity=table["identity"].where(alone, None))
    return table[~pictures.duplicated()]


def _detected(table: pd.DataFrame, detection: Detection) -> pd.DataFrame:
    order, detector = playing_order(table), cache(lambda: load_detector(detection))
    results = resumed(pictures_of(table.iloc[order]), detection, lambda one: _boxes_in(one, detector))
    rows, faults = [], set()
    cells: list[tuple] = []
    with progress("Detecting", len(table)) as report:
        for done, (row, boxes) in enumerate(zip(order, results, strict=True), 1):
            if not isinstance(boxes, UnreadablePicture):
                rows += [row] * max(len(boxes), 1)
                cells += [*boxes] if boxes else [_NOTHING]
            elif str(boxes) not in faults:
                say(f"Left out: {boxes}")
                faults.add(str(boxes))
            report(done)
    found = table.iloc[rows].copy()
    for place, column in enumerate(("bbox", CONFIDENCE, LABEL)):
        found[column] = pd.Series([box[place] for box in cells], found.index, object)
    return _without_shared_names(found.astype({CONFIDENCE: float}))


def _boxes_in(picture: Picture, detector: Callable[[], Detector]) -> Boxes:
    height, width = upright_size(picture)
    found = detector().find(picture)
    corners = (found.corners.clip(0, 1) * (width, height, width, height)).round()
    boxes = np.hstack([corners[:, :2], corners[:, 2:] - corners[:, :2]])
    usable = np.flatnonzero(boxes[:, 2:].min(axis=1) >= _SMALLEST_SIDE)
    return [
        (tuple(boxes[at].tolist()), round(float(found.confidences[at]), 3), found.labels[at])
        for at in usable[distinct(boxes[usable], found.confidences[usable])]
    ]


def _without_shared_names(found: pd.DataFrame) -> pd.DataFrame:
    """What a row said of one animal holds only if its photo, or its video, never shows two at once."""
    in_company = found.index.duplicated(keep=False)
    crowded = found[FILE].isin(found[FILE][in_company]).to_numpy()
    if "identity" in found and (named := found[FILE][crowded & found["identity"].notna()].nunique()):
        say(f"{named:,} named photo(s) or video(s) show several animals, so the name goes to none of them.")
    for column in found.columns.intersection(_OF_ONE_ANIMAL):
        found[column] = found[column].astype(object).where(~crowded, None)
    return found
