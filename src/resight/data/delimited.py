"""CSV and TSV files as rows of text."""

import codecs
import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from charset_normalizer import from_bytes

from resight.data.headers import header_key
from resight.errors import InputError
from resight.messages import say

HEADER_SEARCH_ROWS = 100

# A few accented names are too little to tell code pages apart (Léa passes for Big5), so only these are tried.
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
_FORMULA = re.compile(r"'*[=+\-@\t\r]")
_NUMBER = re.compile(r"-\d+(\.\d+)?([eE][-+]?\d+)?")


def protect(cell: str) -> str:
    """Put an apostrophe before what a spreadsheet would run as a formula. Reading takes it off again."""
    return f"'{cell}" if _FORMULA.match(cell) and not _NUMBER.fullmatch(cell) else cell


def _unprotect(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def read_text(path: Path, encoding: str | None = None) -> str:
    try:
        candidates = [codecs.lookup(encoding).name] if encoding else _ENCODINGS
    except LookupError:
        raise InputError(f"--encoding {encoding} is not known. Examples are cp1250 and shift_jis.") from None
    # File names and codes look like noise to the library, so no amount of it rules an encoding out.
    match = from_bytes(path.read_bytes(), cp_isolation=candidates, threshold=100.0).best()
    if match is None:
        raise InputError(
            f"{path} is not text in {encoding or 'Unicode or Windows-1252'}. "
            "Save it as CSV UTF-8, or name its code page with --encoding."
        )
    if match.encoding == "cp1252" and not encoding and not match.raw.isascii():
        say(f"Reading {path} as Windows-1252. If names look wrong, name its code page with --encoding.")
    return str(match)


def read_rows(path: Path, path_header: str, encoding: str | None) -> list[list[str]]:
    text = read_text(path, encoding)
    csv.field_size_limit(max(csv.field_size_limit(), min(len(text), 2**31 - 1)))  # outlines make long cells
    delimiter = max(",;\t|", key=lambda candidate: _fit(text, candidate, path_header))
    rows: list[list[str]] = []
    try:
        for row in _reader(text, delimiter, strict=True):
            rows.append([_unprotect(cell) for cell in row])
    except csv.Error:
        raise InputError(
            f'{path}, row {len(rows) + 1}: a quotation mark (") is not closed at the end of its cell. '
            "Close it or remove it."
        ) from None
    return rows


def _reader(text: str, delimiter: str, strict: bool = False) -> Iterator[list[str]]:
    return csv.reader(
        io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True, strict=strict
    )


def _fit(text: str, delimiter: str, path_header: str) -> tuple[int, int]:
    """The right delimiter sets the path's header apart among most headers; failing that, it cuts most."""
    rows: list[list[str]] = []
    with suppress(csv.Error):
        rows.extend(islice(_reader(text[:1_000_000], delimiter), HEADER_SEARCH_ROWS))
    for row in rows:
        if header_key(path_header) in map(header_key, row):
            return 1, len(row)
    return 0, sum(len(row) > 1 for row in rows)
