"""CSV, TSV, xlsx and Parquet files as raw tables, indexed by the row that a spreadsheet shows."""

import re
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from resight.data.cells import tidy
from resight.data.delimited import HEADER_SEARCH_ROWS, read_rows
from resight.data.headers import header_key, missing_column
from resight.data.options import ReadOptions
from resight.data.workbooks import read_sheets
from resight.errors import InputError
from resight.messages import say

Rows = Sequence[Sequence[object]]


def read_table_file(path: Path, options: ReadOptions) -> pd.DataFrame:
    suffix = path.suffix.lower()
    path_header = options.columns.get("path", "path")
    if suffix in (".parquet", ".pq"):
        return _read_parquet(path)
    if suffix in (".xlsx", ".xlsm"):
        return _under_header(_sheet_with(path, path_header), path, options)
    if suffix in (".csv", ".tsv", ".tab", ".txt", ""):
        return _under_header(read_rows(path, path_header, options.encoding), path, options)
    raise InputError(
        f"Cannot read {path}: {suffix} is not a known kind of data. "
        "Give a folder of photos, a table saved as .csv, .tsv, .xlsx or .parquet, a catalogue, "
        "or a COCO, MegaDetector or Camtrap DP .json file."
    )


def read_other_table(path: Path, key: str, encoding: str | None = None) -> pd.DataFrame:
    """A table of something other than photos, whose header is the row that has `key`."""
    if not path.is_file():
        raise InputError(f"There is no file {path}.")
    is_workbook = path.suffix.lower() in (".xlsx", ".xlsm")
    rows = _sheet_with(path, key) if is_workbook else read_rows(path, key, encoding)
    if (start := _header_position(rows, key)) is None:
        raise InputError(f"{path} has no column '{key}'.")
    return _frame(rows[start], _body(rows, start, path))


def _read_parquet(path: Path) -> pd.DataFrame:
    try:
        raw = pd.read_parquet(path)
    except ValueError as fault:
        raise InputError(f"{path} is not a readable Parquet file: {fault}") from None
    raw = raw.reset_index(drop=not any(raw.index.names))
    return raw.set_axis(range(1, len(raw) + 1))


def _sheet_with(path: Path, path_header: str) -> Rows:
    sheets = read_sheets(path)
    fitting = [name for name, rows in sheets.items() if _header_position(rows, path_header) is not None]
    if len(fitting) > 1:
        raise InputError(
            f"{path} has a '{path_header}' column on several sheets ({', '.join(fitting)}). "
            "Hide the sheets that are not meant, or join them into one."
        )
    return sheets[fitting[0]] if fitting else max(sheets.values(), key=len, default=[])


def _filled(row: Sequence[object]) -> int:
    return sum(bool(tidy(cell)) for cell in row)


def _header_position(rows: Rows, path_header: str) -> int | None:
    """Titles and notes may stand above the header, and one of them may be the word `path`."""
    fitting = [
        position
        for position, row in enumerate(rows[:HEADER_SEARCH_ROWS])
        if header_key(path_header) in map(header_key, row)
    ]
    return max(fitting, key=lambda position: _filled(rows[position]), default=None)


def _under_header(rows: Rows, path: Path, options: ReadOptions) -> pd.DataFrame:
    path_header = options.columns.get("path", "path")
    start = _header_position(rows, path_header)
    if start is None:
        widest = max(rows[:HEADER_SEARCH_ROWS], key=_filled, default=[])
        if not _filled(widest):
            raise InputError(f"{path} is empty.")
        raise missing_column(str(path), "path", options.columns, widest)
    body = _body(rows, start, path)
    _drop_footer(body, list(map(header_key, rows[start])).index(header_key(path_header)), path)
    return _frame(rows[start], body)


def _body(rows: Rows, start: int, path: Path) -> dict[int, list[object]]:
    header = list(rows[start])
    body = {}
    for number, row in enumerate(rows[start + 1 :], start + 2):
        if not any(map(tidy, row)) or row == header:  # joined files repeat their header
            continue
        if _filled(row[len(header) :]):
            raise InputError(
                f"{path}, row {number} has {len(row)} cells, but the header has {len(header)}. "
                'Put quotation marks around a cell that holds the separator, as in "[10, 20, 30, 40]".'
            )
        body[number] = [*row[: len(header)], *[None] * (len(header) - len(row))]
    return body


def _frame(header: Sequence[object], body: dict[int, list[object]]) -> pd.DataFrame:
    names = [str(name) if tidy(name) else f"column {place}" for place, name in enumerate(header, 1)]
    raw = pd.DataFrame(list(body.values()), index=list(body), columns=names, dtype=object)
    used = [bool(tidy(name)) or any(map(tidy, raw.iloc[:, place])) for place, name in enumerate(header)]
    return raw.loc[:, used]


def _drop_footer(body: dict[int, list[object]], path_place: int, path: Path) -> None:
    """A total or a note below the photos has no file name where they have one."""
    numbers = list(body)
    for count, number in enumerate(reversed(numbers)):
        if re.search(r"\.\w|[/\\]", tidy(body[number][path_place])):
            for below in numbers[len(numbers) - count :]:
                say(
                    f"{path}: left out row {below} ('{tidy(body.pop(below)[path_place])}'): it names no file."
                )
            return
