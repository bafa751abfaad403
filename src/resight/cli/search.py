"""`resight search`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from resight.cli.catalog import File

SEARCH_MODEL_HELP = "A CLIP-family model or a tuned one. By default, google/siglip-base-patch16-224."


def search(
    catalog: File,
    description: Annotated[str, Argument(metavar="DESCRIPTION", help="What the picture shows, in quotes.")],
    model: Annotated[str | None, Option(help=SEARCH_MODEL_HELP)] = None,
    top: Annotated[int, Option(help="How many sightings to list.")] = 20,
    out: Annotated[Path | None, Option(metavar="FILE.csv", help="Also write them as a table.")] = None,
) -> None:
    """List the sightings that fit a description, best first."""
    from resight.catalog.listings import hits_text  # --help should not wait for pandas
    from resight.workflows import search as workflow

    print(hits_text(workflow.search(catalog, description, model=model, top=top, out=out)))
