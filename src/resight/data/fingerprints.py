"""Short names for tables. Model cards store them, so the rule must never change."""

import hashlib

import pandas as pd


def fingerprint(table: pd.DataFrame) -> str:
    """Names a table, wherever its photos lie and in whatever order its rows stand."""
    return hash_of(table, ["path", "identity", "bbox", "split"])


def hash_of(table: pd.DataFrame, columns: list[str]) -> str:
    cells = table.reindex(columns=columns).astype(object)
    rows = sorted(map(repr, cells.where(cells.notna(), None).itertuples(index=False, name=None)))
    return hashlib.sha256("\n".join(rows).encode(errors="surrogatepass")).hexdigest()[:16]
