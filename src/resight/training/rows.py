"""Which rows of which datasets a run trains and validates on."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from resight.data.copies import copy_groups, describe_copies
from resight.data.splits import hold_out_identities
from resight.data.table import Dataset
from resight.errors import InputError
from resight.evaluation.protocols import plan
from resight.messages import say

_MOST_HELD_OUT, _FEWEST_HELD_OUT = 30, 4


@dataclass(frozen=True)
class TrainingRows:
    train: pd.DataFrame
    val: pd.DataFrame
    names: tuple[str, ...]  # the identities as their datasets spell them
    protocols: dict[str, str]  # by each table's fingerprint
    by_camera: bool

    def holding_out(self, share: float, seed: int) -> "TrainingRows":
        """Move some training identities to validation, unless the data brings its own."""
        if len(self.val) or not share:
            return self
        identities = self.train["identity"].to_numpy(object)
        share = max(share, min(_FEWEST_HELD_OUT / len(set(identities)), 0.25))
        held = hold_out_identities(identities, share, _MOST_HELD_OUT, seed)
        return replace(self, train=self.train[~held], val=self.train[held])


def fingerprint(table: pd.DataFrame) -> str:
    """Names a table's content, wherever its photos lie and in whatever order its rows stand."""
    columns = table.reindex(columns=["path", "identity", "bbox", "split"]).astype(object)
    rows = sorted(map(repr, columns.where(columns.notna(), None).itertuples(index=False, name=None)))
    return hashlib.sha256("\n".join(rows).encode(errors="surrogatepass")).hexdigest()[:16]


def select_rows(
    datasets: Sequence[Dataset], protocol: str | None, train_on: str | None, seed: int
) -> TrainingRows:
    trains, vals, protocols = [], [], {}
    for dataset in datasets:
        table, split = dataset.table, plan(dataset, protocol, seed)
        if train_on:
            rows = _rows_of_splits(dataset, train_on)
            say(f"{dataset.name}: training on {train_on} rows, as asked.")
        else:
            rows = split.train
            say(f"{dataset.name}, protocol {split.protocol}: {split.description}")
        if unlabelled := int(table["identity"].isna().sum()):
            say(f"{dataset.name}: {unlabelled:,} rows have no identity and are left out.")
        if not len(rows):
            raise InputError(_why_nothing_trains(dataset))
        copies = copy_groups(table)
        for line in describe_copies(table, copies):
            say(f"{dataset.name}: {line}")
        if len(split.query) and not train_on:
            split.require_matches(table, copies)
        # Rows in a fixed order make the run the same however the table is sorted.
        trains.append(table.iloc[rows].sort_values(["identity", "path"], kind="stable"))
        vals.append(
            table.iloc[np.setdiff1d(split.val, rows)].sort_values(["identity", "path"], kind="stable")
        )
        protocols[fingerprint(table)] = split.protocol
    names = tuple(sorted({name for table in trains for name in table["identity"]}))
    return TrainingRows(
        _joined(trains), _joined(vals), names, protocols, set(protocols.values()) == {"camera"}
    )


def _rows_of_splits(dataset: Dataset, train_on: str) -> np.ndarray:
    table = dataset.table
    labelled = table["identity"].notna()
    if train_on == "all":
        return np.flatnonzero(labelled)
    present = sorted(table["split"].dropna().unique()) if "split" in table else []
    wanted = train_on.split(",")
    if not set(wanted) <= set(present):
        raise InputError(f"--train-on {train_on}: {dataset.name} allows {', '.join([*present, 'all'])}.")
    return np.flatnonzero(labelled & table["split"].isin(wanted))


def _why_nothing_trains(dataset: Dataset) -> str:
    identities = dataset.table["identity"].nunique()
    if identities < 3:
        return (
            f"{dataset.name} has {identities} named individuals, too few to train and test on. "
            "Give a subfolder per individual, or a table with an identity column."
        )
    return (
        f"{dataset.name} has no train rows. Name the rows to use, as in --train-on gallery, "
        "or split by identity with --protocol animal."
    )


def _joined(tables: list[pd.DataFrame]) -> pd.DataFrame:
    """Names are unique only within a dataset, so each gets its dataset's number."""
    if len(tables) > 1:
        tables = [
            table.assign(
                **{
                    c: f"{number}/" + table[c].astype("string")
                    for c in ("identity", "encounter")
                    if c in table
                }
            )
            for number, table in enumerate(tables)
        ]
    return pd.concat(tables, ignore_index=True)
