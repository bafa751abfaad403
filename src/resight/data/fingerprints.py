"""Short names for tables. Model cards store them, so the rule must never change."""

import hashlib

import pandas as pd

from resight.data.photos import is_video


def fingerprint(table: pd.DataFrame) -> str:
    """Names a table, wherever its photos lie and in whatever order its rows stand."""
    in_videos = "frame" in table and any(map(is_video, table["path"].tolist()))
    return hash_of(table, ["path", "identity", "bbox", "split", *["frame"] * in_videos])


def hash_of(table: pd.DataFrame, columns: list[str]) -> str:
    cells = table.reindex(columns=columns).astype(object)
    rows = sorted(map(repr, cells.where(cells.notna(), None).itertuples(index=False, name=None)))
    return hashlib.sha256("\n".join(rows).encode(errors="surrogatepass")).hexdigest()[:16]
