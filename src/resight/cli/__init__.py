"""The command line: parse, call, show. Workflows load inside the commands, so that help is instant."""

import io
import sys

from resight.cli.commands import app
from resight.cli.options import RECIPES
from resight.errors import InputError


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # Windows pipes lack most letters
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(_repeat_recipe_option(sys.argv[1:]), prog_name="resight")
    except (InputError, OSError) as error:
        if not getattr(error, "repeated", False):  # another process of the run has said it
            print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)


def _repeat_recipe_option(words: list[str]) -> list[str]:
    """Read `--recipe a b` as `--recipe a --recipe b`, which is the only form that Typer knows."""
    if words[:1] != ["benchmark"]:
        return words
    repeated: list[str] = []
    for word in words:
        is_recipe = word.endswith((".toml", "recipe.json")) or word in RECIPES
        if is_recipe and repeated[-2:-1] == ["--recipe"]:
            repeated.append("--recipe")
        repeated.append(word)
    return repeated
