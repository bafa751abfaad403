"""Pictures with the boxes that were found in them, as one HTML sheet."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from resight.data.images import UnreadablePicture, pictures_of, thumbnail, upright_size
from resight.data.keys import picture_codes, track_codes
from resight.data.table import CONFIDENCE, LABEL, is_empty
from resight.reports.pages import write_page
from resight.reports.pictures import data_uri

_MOST_PICTURES = 300  # of each kind; one adds about 40 kB
_LONGEST_SIDE = 480


def write_boxes(path: Path, name: str, table: pd.DataFrame, detector: str) -> None:
    empty, tracks = is_empty(table), track_codes(table)
    cells = table.reindex(columns=table.columns.union([CONFIDENCE, LABEL, "track"])).assign(_colour=tracks)
    write_page(
        path,
        "boxes.html",
        name=name,
        detector=detector,
        box_count=int((~empty).sum()),
        track_count=len(set(tracks.tolist()) - {-1}),
        found=_section(cells[~empty]),
        empty=_section(cells[empty].assign(bbox=None)),
    )


def _section(table: pd.DataFrame) -> dict[str, Any]:
    groups = list(table.groupby(picture_codes(table)).indices.values())
    chosen = np.linspace(0, len(groups) - 1, min(len(groups), _MOST_PICTURES)).round().astype(int)
    return {
        "count": len(groups),
        "shown": list(filter(None, (_shown(table.iloc[groups[at]]) for at in chosen))),
    }


def _shown(rows: pd.DataFrame) -> dict[str, Any] | None:
    [whole] = pictures_of(rows[:1].assign(bbox=None))
    try:
        (height, width), small = upright_size(whole), thumbnail(whole, _LONGEST_SIDE)
    except UnreadablePicture:  # only one whose boxes came with the table, which detection has not read
        return None
    boxes = [
        {
            "percent": (100 * np.divide(row["bbox"], (width, height) * 2)).round(2).tolist(),
            "hue": (55 + 137 * max(row["_colour"], 0)) % 360,  # the golden angle keeps neighbours apart
            "text": _caption(row),
        }
        for row in rows.to_dict("records")
        if row["bbox"]
    ]
    return {"uri": data_uri(small), "path": rows["path"].iloc[0], "frame": whole.frame, "boxes": boxes}


def _caption(row: dict[str, Any]) -> str:
    confidence = pd.to_numeric(row[CONFIDENCE], errors="coerce")
    parts = (("#{}", row["track"]), ("{}", row[LABEL]), ("{:.0%}", confidence))
    return " ".join(form.format(value) for form, value in parts if pd.notna(value))
