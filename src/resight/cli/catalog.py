"""The `resight catalog` commands."""

import sys
from collections.abc import Callable
from dataclasses import replace
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

from resight.cli import detect as d
from resight.cli import options as o

if TYPE_CHECKING:
    from resight.catalog.editing import Outcome
    from resight.data.options import ReadOptions
    from resight.workflows.catalog import Catalog

app = Typer(help="Keep a catalogue of individuals and their sightings.", no_args_is_help=True)

File = Annotated[Path, Argument(metavar="CATALOG", help="The catalogue's file, such as zebras.resight.")]
Name = Annotated[str, Argument(metavar="NAME", help="An individual's name.")]
Sightings = Annotated[list[int], Argument(metavar="SIGHTING...", help="Numbers, as `list` shows them.")]
Markings = Annotated[
    bool | None,
    Option(help="Keep markings for local matching. Without them it is faster, and less accurate."),
]
Overwrite = Annotated[bool, Option("--overwrite", help="Let these names replace those in the catalogue.")]
Day = Annotated[datetime | None, Option(formats=["%Y-%m-%d"], help="Keep to these days, both included.")]
Detail = Annotated[str | None, Option(help="The new value. An empty one clears it.")]


@app.command()
@o.reads_data
@d.detects
def add(
    catalog: File,
    data: o.Data,
    model: Annotated[str | None, Option(help="The model of a new catalogue, if not the default.")] = None,
    markings: Markings = None,
    bursts: Annotated[bool, Option("--bursts", help="Take each burst of shots as one encounter.")] = False,
    overwrite: Overwrite = False,
    *,
    detect: d.Wanted,
    options: o.Reading,
) -> None:
    """Add photos and videos, with names or without. If it is interrupted, the same command carries on."""
    call = partial(
        _open(catalog).add,
        data,
        model=model,
        markings=markings,
        bursts=bursts,
        overwrite=overwrite,
        detect=detect,
    )
    _show(_asking_about_folders(call, options))


@app.command()
def apply(
    catalog: File,
    table: Annotated[Path, Argument(metavar="TABLE", help="A table from identify, after your review.")],
    accept: Annotated[
        bool,
        Option("--accept", help="You have checked the known and new rows: take the blank ones as right."),
    ] = False,
    overwrite: Overwrite = False,
    root: o.Root = None,
    columns: o.Columns = None,
    date_order: o.DateOrder = None,
    encoding: o.Encoding = None,
) -> None:
    """Enter a table from identify. In its identity column write yes, no, new or a name."""
    options = o.read_options(root, None, columns, date_order, encoding)
    _show(_open(catalog).apply(table, accept=accept, overwrite=overwrite, options=options))


@app.command()
def info(catalog: File) -> None:
    """Show the counts, the model and any missing photos."""
    from resight.catalog.listings import overview

    print(overview(_open(catalog).store))


@app.command("list")
def list_(
    catalog: File,
    name: Annotated[str | None, Argument(metavar="[NAME]", help="List this individual's sightings.")] = None,
    unnamed: Annotated[bool, Option("--unnamed", help="List the sightings that have no name.")] = False,
) -> None:
    """List the individuals, or sightings with their numbers."""
    from resight.catalog.listings import individuals_text, sightings_text

    store = _open(catalog).store
    print(sightings_text(store, name) if unnamed or name is not None else individuals_text(store))


@app.command()
def log(catalog: File, last: Annotated[int, Option(min=1, help="How many to show.")] = 20) -> None:
    """List the latest decisions."""
    from resight.catalog.listings import log_text

    print(log_text(_open(catalog).store, last))


@app.command()
def name(catalog: File, name: Name, sightings: Sightings) -> None:
    """Give sightings to an individual, known or new."""
    _show(_open(catalog).name(sightings, name))


@app.command()
def unname(catalog: File, sightings: Sightings) -> None:
    """Take the names from sightings."""
    _show(_open(catalog).unname(sightings))


@app.command()
def rename(catalog: File, name: Name, new_name: Annotated[str, Argument(metavar="NEW_NAME")]) -> None:
    """Give an individual another name."""
    _show(_open(catalog).rename(name, new_name))


@app.command()
def merge(
    catalog: File, name: Name, into: Annotated[str, Argument(metavar="INTO", help="The name that stays.")]
) -> None:
    """Join two individuals that are one animal."""
    _show(_open(catalog).merge(name, into))


@app.command()
def split(
    catalog: File,
    name: Name,
    sightings: Sightings,
    new_name: Annotated[str | None, Option("--as", help="Its name. By default one is made up.")] = None,
) -> None:
    """Make a new individual of some of an individual's sightings."""
    _show(_open(catalog).split(name, sightings, new_name))


@app.command()
def correct(
    catalog: File,
    sightings: Sightings,
    side: Detail = None,
    species: Detail = None,
    date: Detail = None,
    site: Detail = None,
    encounter: Detail = None,
) -> None:
    """Correct the details of sightings."""
    details = {"side": side, "species": species, "date": date, "site": site, "encounter": encounter}
    given = {column: value for column, value in details.items() if value is not None}
    _show(_open(catalog).correct(sightings, seen=None, **given))


@app.command()
def remove(catalog: File, sightings: Sightings) -> None:
    """Take sightings out of the catalogue. The photos are not touched."""
    _show(_open(catalog).remove(sightings))


@app.command()
def undo(
    catalog: File,
    decision: Annotated[int | None, Argument(help="Its number in the log. By default, the latest.")] = None,
) -> None:
    """Take a decision back."""
    _show(_open(catalog).undo(decision))


@app.command()
def relink(catalog: File, folder: Annotated[Path, Argument(help="Where the photos are now.")]) -> None:
    """Find photos that were moved or renamed."""
    _show(_open(catalog).relink(folder))


@app.command()
def model(
    catalog: File,
    model: Annotated[str, Argument(help="A model folder, a timm or Hugging Face name, or default.")],
    markings: Markings = None,
) -> None:
    """Move to another model, with all decisions kept. If it is interrupted, the same command carries on."""
    _show(_open(catalog).use_model(model, markings=markings))


@app.command()
def compact(catalog: File) -> None:
    """Free the room of removed sightings and earlier models. Those decisions can then not be undone."""
    opened = _open(catalog)
    opened.compact()
    print(f"{catalog} now takes {opened.path.stat().st_size / 1e6:,.1f} MB.")


@app.command()
def export(
    catalog: File,
    out: Annotated[Path, Option(help="A new file (.csv, .xlsx, .inp) or folder.")],
    form: Annotated[
        str | None,
        Option(
            "--format", help="table, folders, mark, secr, wildbook or camtrap. By default, as --out ends."
        ),
    ] = None,
    occasion: Annotated[str | None, Option(help="For mark and secr: day, week, month, year or days.")] = None,
    sites: Annotated[Path | None, Option(help="For secr and camtrap: the table of sites.")] = None,
    coordinates: Annotated[
        bool, Option("--coordinates", help="Let the export say where animals are.")
    ] = False,
    start: Day = None,
    end: Day = None,
    side: Annotated[str | None, Option(help="Keep to this side.")] = None,
    species: Annotated[str | None, Option(help="Keep to this species.")] = None,
    scientific_name: Annotated[str | None, Option(help="For wildbook and camtrap: the species.")] = None,
    date_order: Annotated[str | None, Option(metavar="dmy|mdy", help="Of the table of sites.")] = None,
    encoding: Annotated[str | None, Option(help="Of the table of sites.")] = None,
) -> None:
    """Write a table, a folder for each individual, capture histories, or a package for another program."""
    count = _open(catalog).export(
        out,
        form,
        occasion=occasion,
        sites=sites,
        coordinates=coordinates,
        start=start and start.date(),
        end=end and end.date(),
        side=side,
        species=species,
        scientific_name=scientific_name,
        date_order=date_order,
        encoding=encoding,
    )
    print(f"{count:,} sightings in {out}")


def _open(path: Path) -> "Catalog":
    from resight.workflows.catalog import Catalog

    return Catalog(path)


def _asking_about_folders(call: Callable[..., "Outcome"], options: "ReadOptions") -> "Outcome":
    from rich.console import Console
    from rich.prompt import Prompt
    from rich.text import Text

    from resight.data.folders import UnexplainedFolders

    try:
        return call(options=options)
    except UnexplainedFolders as unexplained:
        if not (sys.stdin and sys.stdin.isatty()):
            raise
        question = Text(f"{unexplained.question}\nEach is one individual, a site, or neither")
    meaning = Prompt.ask(question, console=Console(stderr=True), choices=["identity", "site", "none"])
    return call(options=replace(options, folders=meaning))


def _show(outcome: "Outcome") -> None:
    for note in outcome.notes:
        print(note, file=sys.stderr)
    print(outcome.summary)
