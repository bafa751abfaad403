"""Each query beside its candidates, with the matching marks drawn, as one HTML file."""

import io
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from PIL import Image

from resight.catalog.store import Store
from resight.data.images import Picture, pictures_of, thumbnail
from resight.data.keys import track_codes
from resight.reports.pages import write_page
from resight.reports.pictures import data_uri

if TYPE_CHECKING:
    from resight.workflows.identification.answers import Answer, Candidate

MOST_QUERIES = 200  # of each decision; a query adds about 100 kB
_CANDIDATES, _LINES = 3, 30
_PIXELS, _HEIGHT, _GAP = 440, 100, 3  # of a picture; of a drawing, in its own units


def write_evidence(
    path: Path,
    name: str,
    table: pd.DataFrame,
    answers: Mapping[int, "Answer"],
    store: Store,
    error: float,
    notes: Sequence[str],
) -> None:
    """`answers` are by position in `table`."""
    pictures, tracks, sections = pictures_of(table), track_codes(table), []
    images: dict[str, dict[str, Any]] = {}  # each is embedded once, however often it is shown

    def image(key: str, picture: Picture) -> dict[str, Any]:
        if key not in images:
            small = thumbnail(picture, _PIXELS)
            images[key] = {"id": key, "uri": data_uri(small), "width": _HEIGHT * small.width / small.height}
        return images[key]

    def pair(row: int, candidate: "Candidate") -> dict[str, Any]:
        ours = image(f"q{row}", pictures[row])
        theirs = image(
            f"s{candidate.sighting}", Picture(Image.open(io.BytesIO(store.thumbnail(candidate.sighting))))
        )
        left = ours["width"] + _GAP
        ends = candidate.marks[:_LINES, :4] * (ours["width"], _HEIGHT, theirs["width"], _HEIGHT) + (
            0,
            0,
            left,
            0,
        )
        return {
            "identity": candidate.identity,
            "sighting": candidate.sighting,
            "probability": _percent(candidate.probability),
            "ours": ours,
            "theirs": theirs,
            "left": left,
            "lines": ends.round(1).tolist(),
        }

    for decision in ("review", "known", "new"):
        rows = [row for row, answer in answers.items() if answer.decision == decision]
        rows = _one_of_each_track(rows, tracks, answers)
        rows.sort(key=lambda row: (answers[row].group or 0, _order(answers[row])))
        queries = [
            {
                "path": _place(table["path"].iloc[row], pictures[row]),
                "group": answers[row].group,
                "new": _percent(answers[row].new),
                "image": image(f"q{row}", pictures[row]),
                "pairs": [pair(row, candidate) for candidate in answers[row].candidates[:_CANDIDATES]],
            }
            for row in rows[:MOST_QUERIES]
        ]
        sections.append({"decision": decision, "count": len(rows), "queries": queries})
    page = {"name": name, "catalog": store.path.name, "error": 100 * error, "notes": notes}
    write_page(path, "evidence.html", **page, sections=sections, images=images.values(), height=_HEIGHT)


def _one_of_each_track(rows: list[int], tracks: np.ndarray, answers: Mapping[int, "Answer"]) -> list[int]:
    """The frames of a track share their answer, so the one with the most marks to draw stands for them."""
    rows = sorted(rows, key=lambda row: sum(len(one.marks) for one in answers[row].candidates[:1]))
    return sorted({(tracks[row], row if tracks[row] < 0 else None): row for row in rows}.values())


def _place(path: str, picture: Picture) -> str:
    return path if picture.frame is None else f"{path}, frame {picture.frame}"


def _order(answer: "Answer") -> float:
    """What is most worth a look comes first: the likeliest to review, and the least sure of the known."""
    probability = answer.candidates[0].probability if answer.candidates else math.nan
    return 0 if math.isnan(probability) else probability if answer.decision == "known" else -probability


def _percent(probability: float) -> str:
    if math.isnan(probability):
        return ""
    return "over 99%" if probability > 0.99 else "under 1%" if probability < 0.01 else f"{probability:.0%}"
