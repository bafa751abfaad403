"""`resight identify`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from resight.cli import detect as d
from resight.cli import options as o

_FILTERS = "Which sightings to compare with"


@o.reads_data
@d.detects
def identify(
    catalog: Annotated[Path, Argument(metavar="CATALOG", help="The catalogue's file. It is not changed.")],
    data: o.Data,
    out: Annotated[Path, Option(metavar="FILE.csv", help="Where the rows go, with their answers.")],
    report: Annotated[Path | None, Option(metavar="FILE.html", help="Also show the evidence.")] = None,
    local: Annotated[bool, Option(help="Compare markings as well as vectors.")] = True,
    error: Annotated[
        float, Option(help="The share of known answers that may be wrong. For new, it is twice that.")
    ] = 0.05,
    strangers: Annotated[float, Option(help="The share of photos that you expect to be new animals.")] = 0.3,
    bursts: Annotated[bool, Option("--bursts", help="Take each burst of photos as one animal.")] = False,
    site: Annotated[
        list[str] | None, Option(help="Only those of this site.", rich_help_panel=_FILTERS)
    ] = None,
    since: Annotated[
        str | None, Option(metavar="DATE", help="From this day.", rich_help_panel=_FILTERS)
    ] = None,
    until: Annotated[
        str | None, Option(metavar="DATE", help="To this day.", rich_help_panel=_FILTERS)
    ] = None,
    *,
    detect: d.Wanted,
    options: o.Reading,
) -> None:
    """Say who is in each photo: known, new, or for a person to review."""
    from resight.workflows import identify as workflow  # --help should not wait for pandas

    decisions = workflow.identify(
        catalog,
        data,
        out,
        detect=detect,
        local=local,
        report=report,
        error=error,
        strangers=strangers,
        bursts=bursts,
        sites=site or (),
        since=since,
        until=until,
        options=options,
    )["decision"].tolist()
    kinds = ("known", "new", "review", *{"empty"}.intersection(decisions))
    counts = ", ".join(f"{decisions.count(kind):,} {kind}" for kind in kinds)
    print(f"{counts} in {out}")
