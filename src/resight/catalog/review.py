"""A table from `identify`, after a person has filled in its `identity` column."""

import re
from collections.abc import Callable
from pathlib import Path

import pandas as pd

from resight.catalog.entries import Claim, claims_of, guess_of
from resight.data.cells import text, tidy
from resight.data.folders import UnexplainedFolders
from resight.data.headers import header_key, with_standard_headers
from resight.data.normalising import normalise
from resight.data.options import ReadOptions
from resight.data.table import FILE
from resight.data.table_files import read_table_file
from resight.errors import InputError

HOW_TO_REVIEW = (
    "To decide about a row, fill in its identity column: yes (it is the match), no (it is not), "
    "new (a new animal) or a name."
)
_ANSWERS = {
    **dict.fromkeys(("yes", "y", "ok", "true"), "yes"),
    **dict.fromkeys(("no", "n", "false"), "no"),
    "new": "new",
}
_FROM_IDENTIFY = re.compile(r"decision|group|(match|probability)(_\d+)?")
_ANSWER, _ROW = "_answer", "_row"


def is_from_identify(table: pd.DataFrame) -> bool:
    return {"decision", "match", "probability"} <= set(map(header_key, table.columns))


def read_review(
    source: str | Path | pd.DataFrame, options: ReadOptions, accept: bool, is_name: Callable[[str], bool]
) -> tuple[pd.DataFrame, list[Claim]]:
    """The rows without identify's columns, and what each claims.

    With `accept`, a person vouches for every `known` and `new` row that they left blank.
    `is_name` tells an animal that is called No from the answer.
    """
    raw, root, label = _raw(source, options)
    raw = with_standard_headers(raw, options.columns, label)
    written = [tidy(cell) for cell in raw["identity"]] if "identity" in raw else [""] * len(raw)
    answers = [None if is_name(cell) else _ANSWERS.get(cell.casefold()) for cell in written]
    # Answers are set aside first, or Yes and yes would be refused as two names.
    names = [None if answer else cell for answer, cell in zip(answers, written, strict=True)]
    raw = raw.assign(identity=names, **{_ANSWER: answers, _ROW: raw.index})
    table = normalise(raw, root, label, options.date_order)
    if not any(Path(file).exists() for file in table[FILE]):
        raise InputError(
            f"There is no {table[FILE][0]}, nor any other photo of {label}. "
            "Add --root with the folder where its paths start: the folder of photos that identify read."
        )
    table, claims = claims_of(_without_folder_names(table, options.folders, label))
    machines = [name for name in table if is_from_identify(table) and _FROM_IDENTIFY.fullmatch(_key(name))]
    rows = table[[*machines, _ANSWER, _ROW]].rename(columns=_key).to_dict("records")
    for claim, row in zip(claims, rows, strict=True):
        _read_answer(claim, row, accept, f"{label}, row {row[_ROW]}")
    return table.drop(columns=[*machines, _ANSWER, _ROW]), claims


def _key(header: object) -> str:
    return header_key(header).replace(" ", "_")


def _raw(source: str | Path | pd.DataFrame, options: ReadOptions) -> tuple[pd.DataFrame, Path, str]:
    if isinstance(source, pd.DataFrame):
        raw = source.drop(columns=FILE, errors="ignore") if options.root else source
        return raw.reset_index(drop=True), Path(options.root or ""), "The table"
    path = Path(source).expanduser()
    if not path.is_file():
        raise InputError(f"There is no file {path}. Give the table that identify wrote.")
    raw = read_table_file(path, options).drop(columns=FILE, errors="ignore")
    return raw, Path(options.root or path.parent), str(path)


def _without_folder_names(table: pd.DataFrame, meaning: str | None, label: str) -> pd.DataFrame:
    """Reading a folder puts the names of its subfolders in `identity`, where no person wrote them."""
    folders = table["path"].map(lambda path: text(re.split(r"[/\\]", path)[0]))
    assumed = table["identity"].notna() & (table["identity"] == folders)
    if meaning is None and assumed.any():
        raise UnexplainedFolders(label, folders[assumed])
    if meaning == "site" and "site" not in table:
        table = table.assign(site=folders.where(table["path"].str.contains(r"[/\\]"), None))
    return table if meaning == "identity" else table.assign(identity=table["identity"].where(~assumed, None))


def _read_answer(claim: Claim, row: dict, accept: bool, where: str) -> None:
    for column in [name for name in row if name.startswith("match")]:
        claim.guesses |= guess_of(row[column], row.get(column.replace("match", "probability")))
    match = text(row["match"]) if "match" in row else next(iter(claim.guesses), None)
    answer = text(row[_ANSWER])
    if accept and answer is None and claim.name is None:
        answer = {"known": "yes", "new": "new"}.get(tidy(row.get("decision")).casefold())
    if answer in ("yes", "no") and match is None:
        raise InputError(f"{where} says {answer}, but has no match to say it of. Write a name, or new.")
    if answer == "yes":
        claim.name = match
    elif answer == "no":
        claim.rejected = match
    elif answer == "new":
        group = text(row.get("group"))
        claim.new_animal = f"group {group}" if group else where
    claim.is_match = claim.name is not None and claim.name == match
