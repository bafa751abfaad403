"""Capture histories for MARK and secr. They hold only names that a person gave."""

from collections.abc import Iterable
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd

from resight.catalog.editing import counted
from resight.catalog.exports.labels import distinct_labels, mark_comment, secr_identifier
from resight.catalog.exports.request import ExportOptions, having, require_one_species, sites_of
from resight.data.sites import Site
from resight.errors import InputError
from resight.files import write_text

_MOST_OCCASIONS = 5000
_EARTH_RADIUS_METRES = 6_371_000


def write_mark(table: pd.DataFrame, out: Path, options: ExportOptions) -> int:
    table = _one_population(having(table, options, "identity", "date"), options)
    days = _occasions_by_day(options, table["date"].dt.date)
    seen = table["date"].dt.date.map(days).groupby(table["identity"]).agg(set)
    comments = distinct_labels(seen.index, mark_comment)
    occasions = range(1, days.iloc[-1] + 1)
    lines = [
        f"/* {comments[name]} */ {_ones_and_zeros(occasion in when for occasion in occasions)} 1;"
        for name, when in seen.items()
    ]
    write_text(out, "\n".join([f"/* {_caption(days, options)} */", *lines, ""]))
    return len(table)


def write_secr(table: pd.DataFrame, out: Path, options: ExportOptions) -> int:
    """For `read.capthist("captures.txt", "traps.txt", detector = "proximity")`."""
    table = _one_population(having(table, options, "identity", "date", "site"), options)
    sites = sites_of(table, options)
    working_days = [day for site in sites.values() for period in site.periods for day in period]
    days = _occasions_by_day(options, [*table["date"].dt.date, *working_days])
    animals, traps = (distinct_labels(names, secr_identifier) for names in (table["identity"], sites))
    captures = {
        (animals[row.identity], days[row.date.date()], traps[row.site])
        for row in table[["identity", "date", "site"]].itertuples()
    }
    lines = [f"# {_caption(days, options)}", "# Session ID Occasion Detector"]
    lines += [f"# {label} is {name}" for name, label in animals.items() if label != name]
    lines += [f"1 {animal} {occasion} {trap}" for animal, occasion, trap in sorted(captures)]
    write_text(out / "captures.txt", "\n".join([*lines, ""]))
    lines = ["# Detector X Y Usage" if working_days else "# Detector X Y"]
    for (name, site), (x, y) in zip(sites.items(), _plane(sites, options), strict=True):
        usage = pd.Series([site.worked_on(day) for day in days.index]).groupby(days.to_numpy()).any()
        lines.append(
            f"{traps[name]} {x:.1f} {y:.1f} {_ones_and_zeros(usage) if working_days else ''}".strip()
        )
    write_text(out / "traps.txt", "\n".join([*lines, ""]))
    return len(table)


def _one_population(table: pd.DataFrame, options: ExportOptions) -> pd.DataFrame:
    require_one_species(table, "A capture history")
    sides = table["side"].fillna("").groupby(table["identity"]).agg(frozenset)
    left, right = (sum(seen == {side} for seen in sides) for side in ("left", "right"))
    if left and right:
        options.on_note(
            f"{counted(left, 'individual')} known only from the left and {right:,} only from the right may "
            "be the same animals, counted twice. --side makes a history of one side."
        )
    return table


def _occasions_by_day(options: ExportOptions, dates: Iterable[date]) -> pd.Series:
    """The occasion, from 1, of every day of the study. Months and years are the calendar's."""
    known = sorted(dates)
    days = pd.date_range(options.start or known[0], options.end or known[-1])
    length = {"day": "1", "week": "7"}.get(str(options.occasion), str(options.occasion))
    if length in ("month", "year"):
        steps = days.year * 12 + days.month if length == "month" else days.year
    elif length.isdecimal() and 0 < int(length) < 10**6:
        steps = np.arange(len(days)) // int(length)
    else:
        raise InputError(
            "Say how long an occasion is: --occasion day, week, month, year or a number of days."
        )
    occasions = pd.Series(np.asarray(steps) - steps[0] + 1, days.date)
    if occasions.iloc[-1] > _MOST_OCCASIONS:
        raise InputError(
            f"That makes {_caption(occasions, options)}, past the limit of {_MOST_OCCASIONS:,}. "
            "If a camera's clock was wrong, choose dates with --start and --end."
        )
    return occasions


def _caption(days: pd.Series, options: ExportOptions) -> str:
    length = f"{options.occasion} day(s)" if str(options.occasion).isdecimal() else f"a {options.occasion}"
    return f"{counted(days.iloc[-1], 'occasion')} of {length}, from {days.index[0]} to {days.index[-1]}"


def _ones_and_zeros(flags: Iterable[bool]) -> str:
    return "".join("01"[int(flag)] for flag in flags)


def _plane(sites: dict[str, Site], options: ExportOptions) -> np.ndarray:
    """Metres east and north. They start at the corner of the array, which keeps its place secret."""
    if all(site.metres for site in sites.values()):
        points = np.array([site.metres for site in sites.values()])
        return points if options.coordinates else points - points.min(axis=0)
    if lacking := [name for name, site in sites.items() if not site.degrees]:
        raise InputError(
            f"{options.sites}: give x and y for all sites, or latitude and longitude ('{lacking[0]}')."
        )
    # The globe as seen from above the middle of the array.
    latitude, longitude = np.radians(np.array([site.degrees for site in sites.values()])).T
    middle, turn = latitude.mean(), longitude - np.angle(np.exp(1j * longitude).sum())
    east = np.cos(latitude) * np.sin(turn)
    north = np.cos(middle) * np.sin(latitude) - np.sin(middle) * np.cos(latitude) * np.cos(turn)
    points = _EARTH_RADIUS_METRES * np.column_stack([east, north])
    return points - points.min(axis=0)
