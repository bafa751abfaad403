"""Excel workbooks as rows of cells."""

import re
import warnings
from pathlib import Path
from typing import Any

from resight.errors import InputError


def read_sheets(path: Path) -> dict[str, list[list[object]]]:
    """The visible sheets by name, holding what a spreadsheet shows in each cell."""
    written = _load(path, computed=False)
    sheets = [sheet for sheet in written.worksheets if sheet.sheet_state == "visible"]
    has_formulas = any(cell.data_type == "f" for sheet in sheets for row in sheet.iter_rows() for cell in row)
    computed = _load(path, computed=True) if has_formulas else written
    return {sheet.title: _rows(sheet, computed[sheet.title]) for sheet in sheets}


def _load(path: Path, computed: bool) -> Any:
    from openpyxl import load_workbook  # slow to import, and most runs read no workbook

    with path.open("rb") as stream, warnings.catch_warnings(action="ignore"):
        try:
            return load_workbook(stream, data_only=computed)
        except Exception as fault:  # a damaged file fails in the zip, XML or cell layer
            raise InputError(
                f"{path} is not a readable workbook ({fault}). Save it again as .xlsx."
            ) from None


def _rows(written: Any, computed: Any) -> list[list[object]]:
    rows = [[_shown(cell, computed) for cell in row] for row in written.iter_rows()]
    for merged in written.merged_cells.ranges:  # one name beside several photos
        for row in rows[merged.min_row : merged.max_row]:
            row[merged.min_col - 1] = rows[merged.min_row - 1][merged.min_col - 1]
    return rows


def _shown(cell: Any, computed: Any) -> object:
    value = cell.value
    if cell.data_type == "f":
        result = computed[cell.coordinate]
        # A formula with no stored result was written by a program, which meant it as text.
        never_computed = result.value is None and result.data_type == "n"
        value = value if never_computed else result.value
    if isinstance(value, int) and re.fullmatch("00+", cell.number_format):
        return str(value).zfill(len(cell.number_format))  # 7 shown as 007
    return value
