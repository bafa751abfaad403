"""Arguments and options that several commands share."""

import json
from collections.abc import Callable
from functools import wraps
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeAlias

from typer import Argument, Option

from resight.errors import InputError

if TYPE_CHECKING:
    from resight.data.options import ReadOptions

RECIPES = sorted(path.stem for path in (Path(__file__).parents[1] / "training" / "recipes").glob("*.toml"))
_DATA = (
    "A folder of photos, a table (CSV, TSV, xlsx, Parquet), a catalogue, a COCO file or a known benchmark."
)
_READING = "Reading DATA"

Command: TypeAlias = Callable[..., None]
Reading: TypeAlias = "ReadOptions"  # by name, so that --help does not wait for pandas
Data = Annotated[str, Argument(help=_DATA, metavar="DATA")]
ManyData = Annotated[list[str], Argument(help=_DATA, metavar="DATA...")]
Model = Annotated[str, Option(help="A model folder, a timm or Hugging Face name, or default.")]
Start = Annotated[str | None, Option("--model", help="The model to start from, in place of the recipe's.")]
Protocol = Annotated[
    str | None,
    Option(
        help="animal, camera, given, date, all, changed-clothes, text, cross-modal or cross-modal-all; "
        "benchmarks have their own, such as sysu-indoor. By default, what DATA suggests."
    ),
]
Minutes = Annotated[float | None, Option(help="The time for a whole run, set-up included.")]
Steps = Annotated[int | None, Option(help="The number of training steps, in place of a time.")]
Settings = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change a recipe's setting.")
]
AsJson = Annotated[bool, Option("--json", help="Print one JSON object.")]
Root = Annotated[
    Path | None, Option(help="Where a table's paths start. By default, its folder.", rich_help_panel=_READING)
]
Folders = Annotated[
    str | None, Option(metavar="identity|site|none", help="What subfolders mean.", rich_help_panel=_READING)
]
Columns = Annotated[
    list[str] | None,
    Option(
        "--column", metavar="NAME=HEADER", help="Map a column, as in path=Filename.", rich_help_panel=_READING
    ),
]
DateOrder = Annotated[
    str | None,
    Option(metavar="dmy|mdy", help="How to read dates such as 03/04/2024.", rich_help_panel=_READING),
]
Encoding = Annotated[
    str | None, Option(help="A text table's encoding, such as cp1250.", rich_help_panel=_READING)
]


def option_group(name: str, read: Callable[..., object]) -> Callable[[Command], Command]:
    """Show the parameters of `read` in place of a command's parameter `name`, which gets their result."""
    group = signature(read).parameters

    def decorate(command: Command) -> Command:
        @wraps(command)
        def with_group(**arguments: Any) -> None:
            value = read(**{member: arguments.pop(member) for member in group})
            command(**arguments, **{name: value})

        shown = [
            member.replace(kind=Parameter.KEYWORD_ONLY) if own.name == name else member
            for own in signature(command).parameters.values()
            for member in (group.values() if own.name == name else [own])
        ]
        with_group.__signature__ = Signature(shown)  # type: ignore[attr-defined]
        with_group.__annotations__ = {parameter.name: parameter.annotation for parameter in shown}
        return with_group

    return decorate


def read_options(
    root: Root = None,
    folders: Folders = None,
    columns: Columns = None,
    date_order: DateOrder = None,
    encoding: Encoding = None,
) -> Reading:
    from resight.data.options import ReadOptions

    return ReadOptions(
        root=root,
        folders=folders,
        columns=_pairs("--column", columns),
        date_order=date_order,
        encoding=encoding,
    )


reads_data = option_group("options", read_options)


def read_settings(settings: list[str] | None) -> dict[str, Any]:
    return {key: _value(text) for key, text in _pairs("--set", settings).items()}


def _pairs(option: str, words: list[str] | None) -> dict[str, str]:
    pairs = {}
    for word in words or []:
        key, equals, value = word.partition("=")
        if not equals:
            raise InputError(f"{option} takes KEY=VALUE, unlike {word!r}.")
        pairs[key.strip()] = value
    return pairs


def _value(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        return text
