"""Which rows of which datasets a run trains and validates on."""

import hashlib
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from resight.data.copies import copy_groups, describe_copies, photo_digests
from resight.data.splits import hold_out_identities
from resight.data.table import Dataset
from resight.errors import InputError
from resight.evaluation.plans import Plan
from resight.evaluation.protocols import plan
from resight.messages import say

_DIGEST = "_digest"
_MOST_HELD_OUT, _FEWEST_HELD_OUT = 30, 4


@dataclass(frozen=True)
class TrainingRows:
    train: pd.DataFrame
    val: pd.DataFrame
    names: tuple[str, ...]  # the identities as their datasets spell them
    protocols: dict[str, str]  # by each table's fingerprint

    @property
    def by_camera(self) -> bool:
        return set(self.protocols.values()) == {"camera"}

    @property
    def digests(self) -> set[str]:
        return set(self.train[_DIGEST].dropna())

    def fingerprint(self) -> str:
        """Changes with anything that would change the run, but not with where the photos lie."""
        columns = [_DIGEST, "identity", "camera", "side", "encounter"]
        return _hash(self.train, columns) + _hash(self.val, columns)

    def holding_out(self, share: float, seed: int, seen: Collection[str] = ()) -> "TrainingRows":
        """Move some training identities to validation, unless the data brings its own.

        `seen` has the digests of photos that the starting model trained on. Their identities would flatter
        it, so they are not held out.
        """
        if len(self.val):
            return self
        identities = self.train["identity"]
        fresh = ~identities.isin(identities[self.train[_DIGEST].isin(seen)]).to_numpy()
        share = max(share, min(_FEWEST_HELD_OUT / identities.nunique(), 0.25))
        held = fresh.copy()
        held[fresh] = hold_out_identities(identities.to_numpy(object)[fresh], share, _MOST_HELD_OUT, seed)
        return replace(self, train=self.train[~held], val=self.train[held])


def fingerprint(table: pd.DataFrame) -> str:
    """Names a table, wherever its photos lie and in whatever order its rows stand."""
    return _hash(table, ["path", "identity", "bbox", "split"])


def _hash(table: pd.DataFrame, columns: list[str]) -> str:
    cells = table.reindex(columns=columns).astype(object)
    rows = sorted(map(repr, cells.where(cells.notna(), None).itertuples(index=False, name=None)))
    return hashlib.sha256("\n".join(rows).encode(errors="surrogatepass")).hexdigest()[:16]


def select_rows(
    datasets: Sequence[Dataset], protocol: str | None, train_on: str | None, seed: int
) -> TrainingRows:
    if not datasets:
        raise InputError("Training needs at least one dataset.")
    trains, vals, protocols, tested = [], [], {}, set()
    for dataset in datasets:
        table, split = dataset.table, plan(dataset, protocol, seed)
        if train_on:
            say(f"{dataset.name}: training on {train_on} rows, as asked.")
            rows = _rows_of_splits(dataset, train_on)
        else:
            say(f"{dataset.name}, protocol {split.protocol}: {split.description}")
            rows = split.train
        if unlabelled := int(table["identity"].isna().sum()):
            say(f"{dataset.name}: {unlabelled:,} rows have no identity and are left out.")
        if not len(rows):
            raise InputError(why_nothing_trains(dataset))
        table = table.assign(**{_DIGEST: photo_digests(table)})
        _check_test_rows(dataset.name, table, None if train_on else split)
        if not split.published:
            tested |= set(table[_DIGEST].iloc[np.setdiff1d(split.query, rows)].dropna())
        trains.append(table.iloc[rows])
        vals.append(table.iloc[np.setdiff1d(split.val, rows)])
        protocols[fingerprint(table)] = split.protocol
    names = tuple(sorted({name for table in trains for name in table["identity"]}))
    train, val = (_without_copies(_joined(tables), tested) for tables in (trains, vals))
    return TrainingRows(train, val, names, protocols)


def _check_test_rows(name: str, table: pd.DataFrame, split: Plan | None) -> None:
    """Report copies, and refuse now a test set that could not be scored afterwards."""
    copies = copy_groups(table)
    for line in describe_copies(table, copies):
        say(f"{name}: {line}")
    absent = table[_DIGEST].isna()
    if split is not None and len(split.query) and not absent.all():  # decoding explains that one better
        split.without(np.flatnonzero(absent)).require_matches(table, copies)


def _without_copies(table: pd.DataFrame, tested: set[str]) -> pd.DataFrame:
    leaked = table[_DIGEST].isin(tested)
    if leaked.any():
        say(f"{leaked.sum():,} copies of test photos are left out, such as {table['path'][leaked].iloc[0]}.")
    # Rows in a fixed order make the run the same however the table is sorted.
    return table[~leaked].sort_values(["identity", "path"], kind="stable", ignore_index=True)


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


def why_nothing_trains(dataset: Dataset) -> str:
    identities = dataset.table["identity"].nunique()
    if identities < 3:
        return (
            f"{dataset.name} has {identities} named individuals, too few to train and test on. "
            "Give a subfolder per individual, or a table with an identity column."
        )
    return (
        f"{dataset.name} has no train rows. Split it by identity with --protocol animal, "
        "or name the rows to use, as in `resight train --train-on gallery`."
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
