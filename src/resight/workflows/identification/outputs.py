"""Where `identify` may write."""

from pathlib import Path

import pandas as pd

from resight.catalog.answer_columns import is_from_identify
from resight.data.cells import tidy
from resight.data.headers import with_standard_headers
from resight.data.options import ReadOptions
from resight.data.table_files import read_table_file
from resight.errors import InputError


def protect_work(out: str | Path | None, given: pd.DataFrame) -> None:
    """Only identify's own table may be replaced, and only if nobody has changed its `identity` column."""
    if out is None or not Path(out).is_file() or not Path(out).stat().st_size:
        return
    try:
        old = with_standard_headers(read_table_file(Path(out), ReadOptions()), {}, str(out))
    except (InputError, OSError):
        old = pd.DataFrame()
    if not is_from_identify(old) or "identity" not in old:
        raise InputError(f"{out} exists, and is not a table from identify. Choose another --out.")
    entries = _entries(given)
    paths = {path for path, _ in entries}
    if changed := sorted(path for path, name in _entries(old) - entries if name or path in paths):
        raise InputError(
            f"{out} holds a review that would be lost: its identity for {changed[0]} is not the input's. "
            "Choose another --out, or delete that file."
        )


def _entries(table: pd.DataFrame) -> set[tuple[str, str]]:
    return set(zip(map(tidy, table["path"]), map(tidy, table["identity"]), strict=True))
