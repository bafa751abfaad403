"""Single cells, as people and programs write them, turned into standard values."""

import math
import re
import unicodedata
from collections.abc import Iterable

import numpy as np
import pandas as pd

Box = tuple[float, float, float, float]

SPLITS = {
    "train": "train",
    "training": "train",
    "val": "val",
    "valid": "val",
    "validation": "val",
    "test": "test",
    "testing": "test",
    "query": "query",
    "gallery": "gallery",
    "database": "gallery",
}
_SIDES = {
    "l": "left",
    "r": "right",
    "front": "front",
    "frontal": "front",
    "back": "back",
    "rear": "back",
    "top": "top",
    "up": "top",
}
# `NaN` and `NA` count only as programs spell them, because Nan and Na are names.
_NOTHING = re.compile(
    r"NA|na|NaN|nan|NaT|<NA>|None|\\N|(?i:#?n/a|null|unknown|unidentified)|[-–—_?.]*"
    r"|#(?:REF!|VALUE!|DIV/0!|NUM!|NULL!|NAME\?)"  # a spreadsheet's failed formula
)
_INVISIBLE = re.compile("[\u200b\u2060\ufeff]")
_BOX_FORM = "A box is [x, y, width, height] in pixels, such as [120, 40, 300, 200]"


class BadCell(ValueError):
    """A value that its column cannot hold. Whoever knows the row adds it to the message."""


def is_missing(cell: object) -> bool:
    return cell is None or (pd.api.types.is_scalar(cell) and bool(pd.isna(cell)))


def tidy(cell: object) -> str:
    """The cell as trimmed, composed text. A whole number has no `.0`, however it was stored."""
    if not isinstance(cell, str):
        if is_missing(cell):
            return ""
        if isinstance(cell, float | np.floating) and float(cell).is_integer():
            return str(int(cell))
    written = str(cell)
    if not written.isascii():
        written = unicodedata.normalize("NFC", _INVISIBLE.sub("", written).replace("\xa0", " "))
    return written.rstrip("\0").strip()


def text(cell: object) -> str | None:
    written = tidy(cell)
    return None if _NOTHING.fullmatch(written) else written


def code(cell: object) -> str | None:
    """A camera's or track's name. Programs write 1 as 1.0 once its column has a blank."""
    written = text(cell)
    return written and re.sub(r"^(\d+)\.0+$", r"\1", written)


def split(cell: object) -> str | None:
    written = text(cell)
    if written is None:
        return None
    if written.lower() not in SPLITS:
        raise BadCell(
            f"'{written}' is not a split. Use train, val, test, query or gallery, or leave it empty."
        )
    return SPLITS[written.lower()]


def side(cell: object) -> str | None:
    """An oblique view such as `frontleft` counts as the flank that it shows."""
    written = tidy(cell).lower()
    flanks = [flank for flank in ("left", "right") if flank in written]
    return flanks[0] if len(flanks) == 1 else _SIDES.get(written)


def frame(cell: object) -> int | None:
    written = code(cell)
    if written is not None and not re.fullmatch(r"[0-9]{1,12}", written):
        raise BadCell(f"'{written}' is not a frame. Frames are whole numbers, and a video's first is 0.")
    return None if written is None else int(written)


def box(cell: object) -> Box | None:
    if isinstance(cell, Iterable) and not isinstance(cell, str):
        parts = list(cell)
    else:
        parts = re.findall(r"[^\s,;()\[\]]+", text(cell) or "")
    if all(text(part) is None for part in parts):
        return None
    written = f"[{', '.join(map(tidy, parts))}]"
    try:
        x, y, width, height = map(float, parts)
    except (TypeError, ValueError):
        raise BadCell(f"{written} is not a box. {_BOX_FORM}.") from None
    if not math.isfinite(x + y + width + height):
        raise BadCell(f"{written} is not a box. {_BOX_FORM}.")
    if width <= 0 or height <= 0:
        raise BadCell(f"the box {written} is empty. {_BOX_FORM}; leave it out to use the whole picture.")
    # Detectors' normalised boxes overshoot 1 a little.
    if max(x, y, width, height) < 1.5:
        raise BadCell(f"the box {written} looks normalised to 0–1. {_BOX_FORM}.")
    return x, y, width, height
