"""The `resight serve` command."""

import os
from contextlib import suppress
from typing import Annotated

from typer import Option

from resight.cli.catalog import File, Markings
from resight.cli.search import SEARCH_MODEL_HELP


def serve(
    catalog: File,
    port: Annotated[int, Option(min=0, max=65535, help="0 takes any free port.")] = 8737,
    host: Annotated[
        str, Option(help="Any address but loopback needs a token, which is printed.")
    ] = "127.0.0.1",
    model: Annotated[str | None, Option(help="The model of a new catalogue, if not the default.")] = None,
    markings: Markings = None,
    search_model: Annotated[str | None, Option(help=f"For the Search page. {SEARCH_MODEL_HELP}")] = None,
) -> None:
    """Review matches and keep a catalogue in the browser, and serve its HTTP API."""
    from resight.web import server

    os.environ["TTY_COMPATIBLE"] = "0"  # Rich then draws no progress bars: progress is on the page
    with suppress(KeyboardInterrupt):
        server.serve(catalog, host, port, model, markings, search_model)
