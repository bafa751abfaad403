"""From a reader's raw rows to the standard table. A raw table's index is the row that messages name."""

import os
import unicodedata
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from resight.data import cells
from resight.data.dates import evident_order, parse_date
from resight.data.headers import header_key
from resight.data.photos import is_video
from resight.data.table import EMPTY, FILE, TEXT_COLUMNS, is_empty
from resight.errors import InputError
from resight.extras import need
from resight.messages import say


def normalise(
    raw: pd.DataFrame, root: Path, source: str, date_order: str | None = None, keep_empty: bool = False
) -> pd.DataFrame:
    """`raw` has standard headers; its paths start at `root`; `source` names it in messages."""
    table = _rows_with_paths(raw, source)
    _mention_empty(empty := is_empty(table), source)
    if empty.any():
        table = table.assign(bbox=table["bbox"].where(~empty, None)) if keep_empty else table[~empty].copy()
    if "identity" not in table:
        table["identity"] = None
    parsers: dict[str, Callable[[object], object]] = dict.fromkeys(("identity", *TEXT_COLUMNS), cells.text)
    parsers |= {"camera": cells.code, "track": cells.code, "split": cells.split, "bbox": cells.box}
    for name, parse in parsers.items():
        if name in table:
            table[name] = _parsed(table[name], parse, source)
    if "date" in table:
        parse = partial(parse_date, order=date_order or evident_order(table["date"].tolist()))
        table["date"] = pd.to_datetime(_parsed(table["date"], parse, source))
    _parse_frames(table, source)
    if keep_empty and empty.any():
        table["bbox"] = table["bbox"].where(~empty, EMPTY)
    _add_sides(table, source)
    _refuse_case_twins(table["identity"], source)
    if FILE not in table:
        start = str(root.expanduser().absolute())
        files = [_locate(path, start) for path in table["path"].tolist()]
        table[FILE] = pd.Series(files, index=table.index, dtype=object)
    return table.reset_index(drop=True)


def _parsed(column: pd.Series, parse: Callable[[object], object], source: str) -> pd.Series:
    seen: dict[str, object] = {}
    values = []
    for row, cell in zip(column.index.tolist(), column.tolist(), strict=True):
        try:
            if not isinstance(cell, str):
                values.append(parse(cell))
            else:
                values.append(seen[cell] if cell in seen else seen.setdefault(cell, parse(cell)))
        except cells.BadCell as fault:
            raise InputError(f"{source}, row {row}, column {column.name}: {fault}") from None
    return pd.Series(values, index=column.index, dtype=object)


def _rows_with_paths(raw: pd.DataFrame, source: str) -> pd.DataFrame:
    paths = [cell if isinstance(cell, str) else cells.tidy(cell) for cell in raw["path"].tolist()]
    table = raw.assign(path=pd.Series([path.strip() for path in paths], index=raw.index, dtype=object))
    blank = (table["path"] == "").to_numpy()
    if blank.all():
        raise InputError(f"{source} lists no photos.")
    if blank.any():
        say(f"{source}: left out {blank.sum()} row(s) with no path, from row {raw.index[blank][0]} on.")
    return table[~blank].copy()


def _mention_empty(empty: np.ndarray, source: str) -> None:
    if not empty.any():
        return
    if empty.all():
        raise InputError(f"{source} lists only pictures in which no animal was found.")
    say(f"{source}: left out {empty.sum():,} picture(s) in which no animal was found.")


def _parse_frames(table: pd.DataFrame, source: str) -> None:
    """Only in the rows of videos: beside a photo, `frame` is the user's own note."""
    in_video = np.array([is_video(path) for path in table["path"].tolist()])
    if not in_video.any():
        return
    need("av", "video")  # or each video would be left out as unreadable
    given = table.reindex(columns=["frame", "bbox"]).astype(object)
    frames = _parsed(given["frame"].where(in_video, None), cells.frame, source)
    unplaced = in_video & frames.isna() & given["bbox"].notna()
    if unplaced.any():
        raise InputError(
            f"{source}, row {unplaced.idxmax()}: a box in a video needs its frame. "
            "Give it in a column named frame, counting from 0, or add --column frame=HEADER."
        )
    table["frame"] = frames.where(in_video | given["frame"].isna(), given["frame"])


def _add_sides(table: pd.DataFrame, source: str) -> None:
    headers = {header_key(header): header for header in table.columns}
    header = next((headers[key] for key in ("side", "viewpoint", "orientation") if key in headers), None)
    if header is None:
        return
    sides = _parsed(table[header], cells.side, source)
    unread = {cells.text(cell) or "" for cell in table[header][sides.isna().to_numpy()]} - {""}
    if unread and header == "side":
        listed = ", ".join(f"'{value}'" for value in sorted(unread)[:5])
        say(f"{source}: a side is left, right, front, back or top, so {listed} counts as no side.")
    table["side"] = sides


def _refuse_case_twins(identities: pd.Series, source: str) -> None:
    spellings: dict[str, str] = {}
    for name in dict.fromkeys(identities.dropna().tolist()):
        first = spellings.setdefault(name.casefold(), name)
        if first != name:
            raise InputError(
                f"{source}: the identities '{first}' and '{name}' differ only in letter case. "
                "Spell them alike if they are one individual, or rename one if they are two."
            )


def _locate(path: str, start: str) -> str:
    # Plain strings, because pathlib would take most of the time of reading a large set.
    file = os.path.join(start, path.replace("\\", "/").replace("/", os.sep))  # noqa: PTH118
    if path.isascii():
        return file
    # macOS stores é as two characters where a spreadsheet has one.
    spellings = (file, unicodedata.normalize("NFC", file), unicodedata.normalize("NFD", file))
    return next(filter(os.path.exists, spellings), file)
