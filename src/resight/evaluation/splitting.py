"""The ways to share a table's rows out between training, queries and gallery."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from resight.data.keys import track_codes
from resight.data.splits import first_query_day, split_identities
from resight.errors import InputError
from resight.evaluation.plans import Plan

Splitter = Callable[[pd.DataFrame, int], Plan]  # from a table and a seed

NO_ROWS = np.empty(0, np.int64)


def by_split_column(table: pd.DataFrame, seed: int) -> Plan:
    """As the split column says, and by identity where it says nothing."""
    if _has(table, "test") and not is_paired(table):
        return _test_rows(table)
    if _has(table, "query", "gallery"):
        return as_given(table, seed)
    if _has(table, "train", "val"):
        text = "The split column has no test, query or gallery rows, so there is nothing to score"
        return Plan(
            "animal", text, rows_marked(table, "train"), rows_marked(table, "val"), NO_ROWS, NO_ROWS, True
        )
    return by_identity(table, seed)


def by_identity(table: pd.DataFrame, seed: int) -> Plan:
    if _has(table, "test") and not _has(table, "query", "gallery"):
        return _test_rows(table)
    rows = _labelled(table)
    identities = table["identity"].to_numpy(object)[rows]
    trains = split_identities(identities, seed)
    text = (
        f"Identities are split 70/30 with seed {seed} ({len(set(identities[trains])):,} to train, "
        f"{len(set(identities[~trains])):,} to test), and each test picture queries all the others"
    )
    return Plan("animal", text, rows[trains], NO_ROWS, rows[~trains], rows[~trains], True)


def _test_rows(table: pd.DataFrame) -> Plan:
    test = rows_marked(table, "test")
    text = f"Each picture that the split column marks as test queries all the others{_without_split(table)}"
    return Plan("animal", text, rows_marked(table, "train"), rows_marked(table, "val"), test, test, True)


def as_given(table: pd.DataFrame, seed: int) -> Plan:
    if not _has(table, "query", "gallery"):
        raise InputError(
            "The given protocol needs a split column with query and gallery rows, and there are none. "
            "Add them, or use --protocol animal."
        )
    train, val, query, gallery = (rows_marked(table, part) for part in ("train", "val", "query", "gallery"))
    # A given split may well be closed-set; only its own train rows can show that it is not.
    identities = table["identity"]
    unseen = len(train) > 0 and not identities.iloc[query].isin(identities.iloc[train]).any()
    text = f"The split column's query pictures search its gallery pictures{_without_split(table)}"
    return Plan("given", text, train, val, query, gallery, unseen)


def by_date(table: pd.DataFrame, seed: int) -> Plan:
    rows = _labelled(table)
    dates = _first_dates(table.iloc[rows])
    cut = first_query_day(dates)
    earlier, later = rows[(dates < cut).to_numpy()], rows[(dates >= cut).to_numpy()]
    text = (
        f"Pictures from {cut:%Y-%m-%d} on search the earlier ones, which are also the training set"
        f"{left_out(int(dates.isna().sum()), 'date')}"
    )
    return Plan("date", text, earlier, NO_ROWS, later, earlier, False)


def _first_dates(table: pd.DataFrame) -> pd.Series:
    """The frames of a track take its first date, so that a track that runs past midnight stays whole."""
    dates, tracks = pd.to_datetime(table["date"]), track_codes(table)
    return dates.where(tracks < 0, dates.groupby([tracks, table["identity"]]).transform("min"))


def unsplit(table: pd.DataFrame, seed: int) -> Plan:
    rows = _labelled(table)
    text = "With no split, every labelled picture queries all the others"
    return Plan("all", text, NO_ROWS, NO_ROWS, rows, rows, True)


def is_paired(table: pd.DataFrame) -> bool:
    return _has(table, "query") and _has(table, "gallery")


def rows_marked(table: pd.DataFrame, split: str) -> np.ndarray:
    return np.flatnonzero(table["identity"].notna() & table["split"].isin([split]))


def left_out(count: int, column: str) -> str:
    if not count:
        return ""
    return f" ({count:,} {'row' if count == 1 else 'rows'} with no {column} left out)"


def _has(table: pd.DataFrame, *splits: str) -> bool:
    return bool(table["split"].isin(splits).any())


def _labelled(table: pd.DataFrame) -> np.ndarray:
    return np.flatnonzero(table["identity"].notna())


def _without_split(table: pd.DataFrame) -> str:
    return left_out(int((table["identity"].notna() & table["split"].isna()).sum()), "split")
