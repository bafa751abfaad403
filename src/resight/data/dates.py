"""Dates, whose order of day and month is settled by the whole column and never guessed."""

import re
import warnings
from collections.abc import Iterable
from datetime import date, datetime

from dateutil import parser

from resight.data.cells import BadCell, text

_YEAR_LAST = re.compile(r"(?<![\d:./-])(\d{1,2})([/.-]) ?(\d{1,2})\2 ?(\d{4}|\d{2})(?!\d)")
_EXIF = re.compile(r"^(\d{4}):(\d\d):(\d\d)")
_YEAR_FIRST = re.compile(r"\d{4}")


def evident_order(cells: Iterable[object]) -> str | None:
    """`dmy` or `mdy` by the first date that fits only one of them."""
    for cell in cells:
        if isinstance(cell, str) and (found := _YEAR_LAST.search(cell)):
            first, second = int(found[1]), int(found[3])
            if (first > 12) != (second > 12):
                return "dmy" if first > 12 else "mdy"
    return None


def parse_date(cell: object, order: str | None) -> datetime | None:
    """The time on the camera's clock: a time zone is dropped, not converted."""
    written = text(cell)
    if written is None or written.startswith("0000"):  # a camera whose clock was never set
        return None
    if isinstance(cell, datetime):
        return cell.replace(tzinfo=None)
    if isinstance(cell, date):
        return datetime(cell.year, cell.month, cell.day)
    spelled = _EXIF.sub(r"\1-\2-\3", written)
    if found := _YEAR_LAST.search(spelled):
        spelled = spelled.replace(found[0], _year_first(found, order))
    try:
        return _parse(spelled).replace(tzinfo=None)
    except (ValueError, OverflowError):
        in_order = f" in the column's order ({order})" if found and order else ""
        raise BadCell(f"'{written}' is not a date{in_order}. Write it like 2024-03-28.") from None


def _year_first(found: re.Match[str], order: str | None) -> str:
    first, second = int(found[1]), int(found[3])
    if order is None and first != second and max(first, second) <= 12:
        raise BadCell(
            f"'{found[0]}' could be day/month or month/day, and no other date in the column settles it. "
            "Add --date-order dmy or --date-order mdy."
        )
    day, month = (first, second) if order == "dmy" else (second, first)
    year = found[4] if len(found[4]) == 4 else datetime.strptime(found[4], "%y").year
    if month > 12:
        return "not a date"  # or dateutil would swap the two back
    return f"{year}-{month:02}-{day:02}"


def _parse(spelled: str) -> datetime:
    try:
        return datetime.fromisoformat(spelled)
    except ValueError:
        pass
    # dateutil reads almost any number as a date, a spreadsheet's day count included.
    if re.fullmatch(r"[\d.,]+", spelled) and not re.fullmatch(
        r"(19|20)\d\d(\.\d\d?\.\d\d?|\d{10})?", spelled
    ):
        raise ValueError(spelled)
    with warnings.catch_warnings(action="ignore"):  # about names of time zones, which are dropped anyway
        parsed = parser.parse(spelled, default=datetime(4, 1, 1), yearfirst=bool(_YEAR_FIRST.match(spelled)))
    if not 1800 < parsed.year < 2200:  # 4 when no year was written
        raise ValueError(spelled)
    return parsed
