"""What an export is asked for, and the sightings that it covers."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import pandas as pd

from resight.catalog.editing import counted
from resight.catalog.guesses import open_guesses
from resight.catalog.store import Store
from resight.data.sites import Site, read_sites
from resight.data.table import GUESS, GUESS_PROBABILITY
from resight.errors import InputError
from resight.messages import say

_LEAST_PROBABILITY = 0.5  # identify always has a best candidate, however unlikely


@dataclass(frozen=True)
class ExportOptions:
    sites: Path | None = None  # the table of sites
    coordinates: bool = False  # whether positions may leave the catalogue
    occasion: str | int | None = None  # day, week, month, year or a number of days
    start: date | None = None
    end: date | None = None
    side: str | None = None
    species: str | None = None
    scientific_name: str | None = None  # in place of the sightings' species
    date_order: str | None = None  # of the table of sites
    encoding: str | None = None  # of the table of sites
    paths_from: Path | None = (
        None  # a table's paths are all relative to this, for one that leaves the computer
    )
    on_note: Callable[[str], None] = say  # hears what was left out, and other warnings


def chosen_sightings(store: Store, options: ExportOptions) -> pd.DataFrame:
    """With the likeliest open guess of each unnamed sighting, in columns of its own."""
    with store.transaction(write=False):
        table, guesses = store.sightings(), open_guesses(store)
    best = {g.sighting: g for g in reversed(guesses) if (g.probability or 0) >= _LEAST_PROBABILITY}
    if best:
        table[GUESS] = table["sighting"].map({number: g.identity for number, g in best.items()})
        table[GUESS_PROBABILITY] = table["sighting"].map(
            {number: g.probability for number, g in best.items()}
        )
    if table.empty:
        raise InputError(f"{store.path} holds no sightings yet.")
    for column, wanted in (("side", options.side), ("species", options.species)):
        if wanted is not None:
            found = ", ".join(sorted(table[column].dropna().unique())) or "none"
            table = table[table[column].fillna("").str.casefold() == wanted.casefold()]
            if table.empty:
                raise InputError(f"No sighting has the {column} '{wanted}'. The catalogue has: {found}.")
    if (options.start or options.end) and (undated := table["date"].isna().sum()):
        options.on_note(f"Left out {counted(undated, 'sighting')} with no date.")
    if options.start:
        table = table[table["date"] >= pd.Timestamp(options.start)]
    if options.end:
        table = table[table["date"].dt.normalize() <= pd.Timestamp(options.end)]
    if table.empty:
        raise InputError("No sighting has a date from --start to --end.")
    return table.reset_index(drop=True)


def having(table: pd.DataFrame, options: ExportOptions, *columns: str) -> pd.DataFrame:
    """The sightings that have all that a format needs. The others are counted in a message."""
    for column in columns:
        kept = table[table[column].notna()]
        what = "confirmed name" if column == "identity" else column
        if kept.empty:
            raise InputError(
                f"This format needs a {what}, and no sighting has one. "
                f"Add the photos again with a table that has the {column}."
            )
        if len(kept) < len(table):
            options.on_note(f"Left out {counted(len(table) - len(kept), 'sighting')} with no {what}.")
        table = kept
    return table


def require_one_species(table: pd.DataFrame, what: str) -> None:
    """Letter case makes no other species, as it does not for --species."""
    species = {name.casefold(): name for name in sorted(table["species"].dropna().unique())}
    if len(species) > 1:
        raise InputError(f"{what} is of one species. Choose with --species: {', '.join(species.values())}.")


def sites_of(table: pd.DataFrame, options: ExportOptions) -> dict[str, Site]:
    """The table of sites, which must account for every one of these sightings."""
    if options.sites is None:
        raise InputError("This export needs --sites: a table with the columns site, latitude and longitude.")
    sites = read_sites(Path(options.sites).expanduser(), options.date_order, options.encoding)
    if unlisted := sorted(set(table["site"]) - sites.keys()):
        raise InputError(
            f"{options.sites} lacks {counted(len(unlisted), 'site')}: {', '.join(unlisted[:10])}."
        )
    for row in table[["sighting", "date", "site"]].itertuples():
        if not sites[row.site].worked_on(row.date.date()):
            raise InputError(
                f"Sighting {row.sighting} is dated {row.date:%Y-%m-%d}, when {options.sites} says that "
                f"'{row.site}' was not working. Correct either, or choose dates with --start and --end."
            )
    return sites
