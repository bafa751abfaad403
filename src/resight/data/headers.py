"""Which of the user's headers are standard columns."""

from collections.abc import Iterable, Mapping

import pandas as pd

from resight.data.cells import tidy
from resight.data.table import STANDARD_COLUMNS
from resight.errors import InputError


def header_key(header: object) -> str:
    return tidy(header).casefold()


def with_standard_headers(raw: pd.DataFrame, columns: Mapping[str, str], source: str) -> pd.DataFrame:
    """Rename the standard columns, found by `columns` or by name in any letter case, and keep the rest."""
    keys = [header_key(header) for header in raw.columns]
    standard: dict[str, pd.Series] = {}
    names = list(raw.columns)
    for name in STANDARD_COLUMNS:
        wanted = header_key(columns.get(name, name))
        if name not in columns and name != "path" and wanted in map(header_key, columns.values()):
            continue  # the user gave this header another meaning
        if keys.count(wanted) > 1:
            raise InputError(
                f"{source} has {keys.count(wanted)} columns named '{wanted}'. Rename all but one."
            )
        if wanted in keys:
            standard[name] = raw.iloc[:, keys.index(wanted)]
            names[keys.index(wanted)] = name
        elif name in columns or name == "path":
            raise missing_column(source, name, columns, raw.columns)
    for position, header in enumerate(raw.columns):
        if header in columns and keys[position] != header_key(columns[header]) and names[position] == header:
            names[position] = f"original_{header}"
    renamed = raw.set_axis(_distinct(names), axis="columns")
    return renamed.assign(**standard)  # one header may serve two standard columns


def missing_column(source: str, name: str, columns: Mapping[str, str], found: Iterable[object]) -> InputError:
    headers = ", ".join(f"'{tidy(header)[:40]}'" for header in list(found)[:40] if tidy(header)) or "none"
    return InputError(
        f"{source} has no column '{columns.get(name, name)}'. Its columns are: {headers}. "
        f"Say which one holds the {name} with --column {name}=HEADER."
    )


def _distinct(names: list[object]) -> list[object]:
    distinct: list[object] = []
    for name in names:
        candidate, count = name, 0
        while candidate in distinct:
            count += 1
            candidate = f"{name}.{count}"
        distinct.append(candidate)
    return distinct
