"""Descriptions as queries. A picture stands in the table once for each of its captions."""

from dataclasses import replace

import numpy as np
import pandas as pd

from resight.data.keys import codes
from resight.data.table import FILE
from resight.errors import InputError
from resight.evaluation.metrics import Scores, score_queries
from resight.evaluation.plans import Plan


def first_of_pictures(table: pd.DataFrame) -> np.ndarray:
    """For each row, the position of the first row with the same picture and identity."""
    pictures = codes(table, FILE if FILE in table else "path", "frame", "bbox", "identity")
    _, first, places = np.unique(pictures, return_index=True, return_inverse=True)
    return first[places]


def distinct_pictures(table: pd.DataFrame, rows: np.ndarray) -> np.ndarray:
    return rows[np.unique(first_of_pictures(table.iloc[rows]))]


def captioned(table: pd.DataFrame, rows: np.ndarray) -> np.ndarray:
    return rows[table["caption"].iloc[rows].notna()] if "caption" in table else rows[:0]


def by_caption(split: Plan, table: pd.DataFrame) -> Plan:
    """The same split, with the queries' captions asking in place of their pictures."""
    query = captioned(table, split.query)
    if len(split.query) and not len(query):
        raise InputError(
            "The text protocol needs descriptions of the test pictures, and there are none. "
            f"Fill in the caption column, or use --protocol {split.protocol}."
        )
    asking = "all the test pictures" if split.queries_are_gallery else "the gallery"
    text = f"{split.description}. Only captions ask, though: each searches {asking} and ignores nothing"
    gallery = distinct_pictures(table, split.gallery)
    return replace(split, protocol="text", description=text, query=query, gallery=gallery)


def score_captions(text_vectors: np.ndarray, picture_vectors: np.ndarray, table: pd.DataFrame) -> Scores:
    """The text protocol on a whole table. Both arrays follow its rows; those with no caption do not ask."""
    rows, identities = np.arange(len(table)), table["identity"]
    query, gallery = captioned(table, rows), distinct_pictures(table, rows)
    return score_queries(
        text_vectors[query], picture_vectors[gallery], identities.iloc[query], identities.iloc[gallery]
    )
