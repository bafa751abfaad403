"""The `import` command."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import resight
from resight.cli import options as o

_RECIPES = "transreid-ssl, transreid, rottrans, bot, untransreid, untransreid-vi or cluster-contrast."


def import_checkpoint(
    checkpoint: Annotated[Path, Argument(metavar="CHECKPOINT", help="A .pth or .safetensors file.")],
    recipe: Annotated[str, Option(metavar="NAME", help=f"The method that it is from or for: {_RECIPES}")],
    out: Annotated[Path, Option(help="The model folder to write.")],
    settings: Annotated[
        list[str] | None,
        Option("--set", metavar="KEY=VALUE", help="Give what the file does not record, as in size=384x128."),
    ] = None,
) -> None:
    """Turn a published method's checkpoint into a model folder."""
    folder = resight.import_checkpoint(checkpoint, out, recipe=recipe, settings=o.read_settings(settings))
    print(f"Model: {folder}")
