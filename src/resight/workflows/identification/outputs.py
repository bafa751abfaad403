"""Where `identify` may write."""

from pathlib import Path

import pandas as pd

from resight.catalog.answer_columns import is_from_identify, without_answers
from resight.data.cells import tidy
from resight.data.headers import with_standard_headers
from resight.data.options import ReadOptions
from resight.data.table import FILE
from resight.data.table_files import read_table_file
from resight.data.writing import plain_cell
from resight.errors import InputError
from resight.workflows.outputs import holds_nothing, is_as_written


def protect_work(out: str | Path | None, given: pd.DataFrame | None = None) -> None:
    """Only identify's own table may be replaced, and only if nobody has changed or added anything.

    Of a table that was written on another computer, only the `given` rows can tell that.
    """
    if out is None or holds_nothing(out):
        return
    try:
        old = with_standard_headers(read_table_file(Path(out), ReadOptions()), {}, str(out))
    except (InputError, OSError):
        old = pd.DataFrame()
    if not is_from_identify(old) or "identity" not in old:
        raise InputError(f"{out} exists, and is not a table from identify. Choose another --out.")
    untouched = is_as_written(out)
    if untouched is None:
        untouched = given is None or _cells(without_answers(old)) == _cells(given.drop(columns=FILE))
    if not untouched:
        raise InputError(
            f"{out} holds a review or other changes that would be lost. Choose another --out, or delete it."
        )


def _cells(table: pd.DataFrame) -> dict[str, list[str]]:
    return {str(name): [tidy(plain_cell(cell)) for cell in table[name]] for name in table}
