"""The table of sites: where each is, its time zone, and when it was working."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import date, datetime, tzinfo
from functools import partial
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from resight.data.cells import BadCell, text
from resight.data.dates import evident_order, parse_date
from resight.data.headers import header_key
from resight.data.options import ReadOptions
from resight.data.table_files import read_other_table
from resight.errors import InputError

_OTHER_HEADERS = {
    **dict.fromkeys(("lat", "decimallatitude"), "latitude"),
    **dict.fromkeys(("lon", "long", "lng", "decimallongitude"), "longitude"),
    **{"easting": "x", "northing": "y", "tz": "timezone", "startdate": "start", "enddate": "end"},
}


@dataclass
class Site:
    degrees: tuple[float, float] | None  # latitude, longitude
    metres: tuple[float, float] | None  # x, y
    zone: tzinfo | None
    periods: list[tuple[date, date]] = field(default_factory=list)  # first and last days of work

    def worked_on(self, day: date) -> bool:
        return not self.periods or any(start <= day <= end for start, end in self.periods)


def read_sites(path: Path, date_order: str | None = None, encoding: str | None = None) -> dict[str, Site]:
    """By name. A site has a row for each period in which it worked."""
    ReadOptions(date_order=date_order)  # refuses an unknown order
    raw = read_other_table(path, "site", encoding)
    keys = [re.sub(r"[\W_]", "", header_key(header)) for header in raw.columns]
    raw.columns = [_OTHER_HEADERS.get(key, key) for key in keys]
    order = date_order or evident_order(raw.filter(regex="^(start|end)$").to_numpy().ravel().tolist())
    parsers: dict[str, Callable[[Any], Any]] = {
        "site": text,
        "latitude": partial(_degrees, limit=90),
        "longitude": partial(_degrees, limit=180),
        "timezone": _zone,
        **dict.fromkeys(("x", "y"), _metres),
        **dict.fromkeys(("start", "end"), partial(parse_date, order=order)),
    }
    if twice := parsers.keys() & set(raw.columns[raw.columns.duplicated()]):
        raise InputError(f"{path} has several columns for the {min(twice)}. Rename all but one.")
    sites: dict[str, Site] = {}
    for number, row in raw.iterrows():
        try:
            _add(sites, {name: text(row.get(name)) and parse(row[name]) for name, parse in parsers.items()})
        except BadCell as fault:
            raise InputError(f"{path}, row {number}: {fault}") from None
    return sites


def _add(sites: dict[str, Site], row: dict[str, Any]) -> None:
    def pair(first: str, second: str) -> Any:
        if (row[first] is None) != (row[second] is None):
            raise BadCell(f"give both {first} and {second}, or neither.")
        return None if row[first] is None else (row[first], row[second])

    given = Site(pair("latitude", "longitude"), pair("x", "y"), row["timezone"])
    if row["site"] is None:
        raise BadCell("the site has no name.")
    if row["site"].casefold().rstrip(":") in ("total", "totals", "sum", "mean", "average"):
        raise BadCell(f"'{row['site']}' would count as a site. Delete the row.")
    site = sites.setdefault(row["site"], given)
    if (site.degrees, site.metres, site.zone) != (given.degrees, given.metres, given.zone):
        raise BadCell(
            f"'{row['site']}' has another position or time zone above. A new place needs a new name."
        )
    if period := pair("start", "end"):
        if period[1] < period[0]:
            raise BadCell("the end is before the start.")
        site.periods.append((period[0].date(), period[1].date()))


def _number(cell: object, example: str) -> float:
    written = (text(cell) or "").replace("−", "-").removesuffix("°")
    if not re.fullmatch(r"[-+]?\d*[.,]?\d+([eE][-+]?\d\d?)?", written):
        raise BadCell(f"'{cell}' is not a plain number. Write it like {example}.")
    return float(written.replace(",", "."))


def _degrees(cell: object, limit: int) -> float:
    if abs(degrees := _number(cell, "-1.2921")) > limit:
        raise BadCell(f"{cell} is not within {limit} degrees. Metres go in columns named x and y.")
    return degrees


def _metres(cell: object) -> float:
    if isinstance(cell, str) and re.fullmatch(r"-?[1-9]\d{0,2}[.,]\d{3}", cell.strip()):
        raise BadCell(f"'{cell}' could have a decimal mark or a thousands mark. Write whole metres.")
    return _number(cell, "576407")


def _zone(cell: object) -> tzinfo | None:
    written = text(cell) or ""
    try:
        if offset := re.fullmatch(r"(?:UTC|GMT)? ?([-+−])(\d\d?)(?::?(\d\d))?", written):
            sign, hours, minutes = offset.groups("00")
            return datetime.strptime(f"{sign.replace('−', '-')}{hours:0>2}{minutes}", "%z").tzinfo
        return ZoneInfo(written)
    except (KeyError, ValueError, OSError):
        raise BadCell(f"'{written}' is not a time zone. Write it like Africa/Nairobi or UTC+3.") from None
