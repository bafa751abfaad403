"""The protocols: how each splits a table, and which one a table calls for."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from resight.data.splits import first_query_day, split_identities
from resight.errors import InputError
from resight.evaluation.metrics import Scores, score_queries
from resight.evaluation.plans import Plan

if TYPE_CHECKING:
    from resight.data.table import Dataset

NO_ROWS = np.empty(0, np.int64)


def plan(dataset: "Dataset", protocol: str | None = None, seed: int = 0) -> Plan:
    """Split a dataset under the named protocol, or else its own, or else the one that its columns suggest."""
    table = dataset.table.reindex(columns=["identity", "split", "camera", "encounter", "date"])
    name = protocol or dataset.protocol
    require_known_protocol(name or None)
    chosen = PROTOCOLS[name](table, seed) if name else _suggested(table, seed)
    chosen = replace(chosen, published=dataset.published and chosen.protocol == dataset.protocol)
    return replace(chosen, description=f"{chosen.description}{_what_is_ignored(chosen, table)}.")


def require_known_protocol(name: str | None) -> None:
    if name is not None and name not in PROTOCOLS:
        raise InputError(f"There is no protocol named {name!r}. Choose from {', '.join(PROTOCOLS)}.")


def score_plan(
    plan: Plan,
    table: pd.DataFrame,
    copies: np.ndarray,
    query_vectors: np.ndarray,
    gallery_vectors: np.ndarray,
    rerank: bool = False,
    keep_top: int = 0,
) -> Scores:
    """Score vectors that follow `plan.query` and `plan.gallery`. `top` holds positions in `plan.gallery`."""
    plan.require_matches(table, copies)
    return score_queries(
        query_vectors,
        gallery_vectors,
        table["identity"].iloc[plan.query],
        table["identity"].iloc[plan.gallery],
        ignore=plan.ignore_rules(table, copies),
        rerank=rerank,
        keep_top=keep_top,
        pool_once=plan.queries_are_gallery,
    )


def _suggested(table: pd.DataFrame, seed: int) -> Plan:
    if _has(table, "query") and _has(table, "gallery"):
        given = _given(table, seed)
        by_camera = replace(given, protocol="camera", unseen_identities=True)
        # Copies are left out of the choice, so that it does not depend on the files.
        works = _cameras(table, given) >= 2 and not by_camera.why_no_match(table, np.arange(len(table)))
        return by_camera if works else given
    if _has(table, "test"):
        return _test_rows(table)
    if _has(table, "query", "gallery"):
        return _given(table, seed)
    if _has(table, "train", "val"):
        text = "The split column has no test, query or gallery rows, so there is nothing to score"
        return Plan("animal", text, _rows(table, "train"), _rows(table, "val"), NO_ROWS, NO_ROWS, True)
    return _animal(table, seed)


def _camera(table: pd.DataFrame, seed: int) -> Plan:
    paired = _has(table, "query") and _has(table, "gallery")
    split = _given(table, seed) if paired else _animal(table, seed)
    if (cameras := _cameras(table, split)) < 2:
        raise InputError(
            "The camera protocol needs test pictures from at least two cameras, and these are from "
            f"{'one' if cameras else 'no known camera'}. "
            f"Fill in the camera column, or use --protocol {split.protocol}."
        )
    return replace(split, protocol="camera", unseen_identities=True)


def _animal(table: pd.DataFrame, seed: int) -> Plan:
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
    test = _rows(table, "test")
    text = f"Each picture that the split column marks as test queries all the others{_unsplit(table)}"
    return Plan("animal", text, _rows(table, "train"), _rows(table, "val"), test, test, True)


def _given(table: pd.DataFrame, seed: int) -> Plan:
    if not _has(table, "query", "gallery"):
        raise InputError(
            "The given protocol needs a split column with query and gallery rows, and there are none. "
            "Add them, or use --protocol animal."
        )
    train, val, query, gallery = (_rows(table, part) for part in ("train", "val", "query", "gallery"))
    # A given split may well be closed-set; only its own train rows can show that it is not.
    identities = table["identity"]
    unseen = len(train) > 0 and not identities.iloc[query].isin(identities.iloc[train]).any()
    text = f"The split column's query pictures search its gallery pictures{_unsplit(table)}"
    return Plan("given", text, train, val, query, gallery, unseen)


def _date(table: pd.DataFrame, seed: int) -> Plan:
    rows = _labelled(table)
    dates = pd.to_datetime(table["date"].iloc[rows])
    cut = first_query_day(dates)
    earlier, later = rows[(dates < cut).to_numpy()], rows[(dates >= cut).to_numpy()]
    text = (
        f"Pictures from {cut:%Y-%m-%d} on search the earlier ones, which are also the training set"
        f"{_left_out(int(dates.isna().sum()), 'date')}"
    )
    return Plan("date", text, earlier, NO_ROWS, later, earlier, False)


def _all(table: pd.DataFrame, seed: int) -> Plan:
    rows = _labelled(table)
    text = "With no split, every labelled picture queries all the others"
    return Plan("all", text, NO_ROWS, NO_ROWS, rows, rows, True)


PROTOCOLS: dict[str, Callable[[pd.DataFrame, int], Plan]] = {
    "animal": _animal,
    "camera": _camera,
    "given": _given,
    "date": _date,
    "all": _all,
}


def _has(table: pd.DataFrame, *splits: str) -> bool:
    return bool(table["split"].isin(splits).any())


def _labelled(table: pd.DataFrame) -> np.ndarray:
    return np.flatnonzero(table["identity"].notna())


def _rows(table: pd.DataFrame, split: str) -> np.ndarray:
    return np.flatnonzero(table["identity"].notna() & table["split"].isin([split]))


def _cameras(table: pd.DataFrame, split: Plan) -> int:
    return table["camera"].iloc[np.union1d(split.query, split.gallery)].nunique()


def _unsplit(table: pd.DataFrame) -> str:
    return _left_out(int((table["identity"].notna() & table["split"].isna()).sum()), "split")


def _left_out(count: int, column: str) -> str:
    if not count:
        return ""
    return f" ({count:,} {'row' if count == 1 else 'rows'} with no {column} left out)"


def _what_is_ignored(split: Plan, table: pd.DataFrame) -> str:
    applies = {
        "itself": split.queries_are_gallery,
        "copies of its photo": not split.published,
        "its own encounter": table["encounter"].iloc[split.query].notna().any(),
        "pictures of its identity from its own camera": split.protocol == "camera",
    }
    ignored = [what for what, applied in applies.items() if applied]
    if not (ignored and len(split.query)):
        return ""
    return "; a query ignores " + " and ".join(filter(None, [", ".join(ignored[:-1]), ignored[-1]]))
