"""What a user can say about how their data is to be read."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from resight.data.table import STANDARD_COLUMNS
from resight.errors import InputError


@dataclass(frozen=True)
class ReadOptions:
    root: Path | None = None  # where a table's paths start; by default the table's folder
    folders: str | None = None  # what subfolders mean: identity, site or none
    columns: Mapping[str, str] = field(default_factory=dict)  # standard name -> the user's header
    date_order: str | None = None  # dmy or mdy
    encoding: str | None = None  # of a text table that is neither Unicode nor Windows-1252
    assume_folders: bool = True  # whether subfolders may be taken as individuals without `folders`
    for_detection: bool = False  # then a video without frames stays one row, and is read among photos too
    few_frames: bool = False  # whether such a video gives only as many rows as a catalogue should keep
    keep_empty: bool = False  # whether a table's rows for pictures with no animal stay, with EMPTY as a box

    def __post_init__(self) -> None:
        if self.folders not in (None, "identity", "site", "none"):
            raise InputError(f"--folders takes identity, site or none, not '{self.folders}'.")
        if self.date_order not in (None, "dmy", "mdy"):
            raise InputError(f"--date-order takes dmy or mdy, not '{self.date_order}'.")
        for name in self.columns:
            if name not in STANDARD_COLUMNS:
                raise InputError(
                    f"--column takes NAME=HEADER, where NAME is one of {', '.join(STANDARD_COLUMNS)}; "
                    f"'{name}' is not."
                )
