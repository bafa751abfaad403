"""The published protocols of MARS, PRCC and VehicleID."""

from functools import partial

import numpy as np
import pandas as pd

from resight.data.readers.vehicleid import TEST_LISTS
from resight.errors import InputError
from resight.evaluation.draws import single_shot
from resight.evaluation.plans import Plan
from resight.evaluation.splitting import Splitter, rows_marked


def _official(name: str, text: str, table: pd.DataFrame, query: np.ndarray, gallery: np.ndarray) -> Plan:
    if not (len(query) and len(gallery)):
        raise InputError(
            f"The {name} protocol needs its benchmark's test pictures, and these are not among the data. "
            "Give the benchmark's root folder, with all its lists, or choose another --protocol."
        )
    train, val = rows_marked(table, "train"), rows_marked(table, "val")
    return Plan(name, text, train, val, query, gallery, unseen_identities=True, published=True)


def _mars_full(table: pd.DataFrame, seed: int) -> Plan:
    query = rows_marked(table, "query")
    text = "The queries search the gallery and the other queries"
    return _official("mars-full", text, table, query, np.union1d(query, rows_marked(table, "gallery")))


def _prcc(name: str, camera: str, drawn: bool, table: pd.DataFrame, seed: int) -> Plan:
    query = rows_marked(table, "query")
    query = query[table["camera"].iloc[query].isin([camera])]
    text = f"The test pictures of camera {camera} search those of camera A"
    whole = _official(name, text, table, query, rows_marked(table, "gallery"))
    return single_shot(whole, table, "identity") if drawn else whole


def _vehicleid(size: int, table: pd.DataFrame, seed: int) -> Plan:
    test = rows_marked(table.assign(split=table.get(f"split_{size}")), "test")
    text = f"The pictures of the list of {size:,} vehicles search those that are drawn from it"
    return single_shot(_official(f"vehicleid-{size}", text, table, test, test), table, "identity")


PUBLISHED: dict[str, Splitter] = {
    "mars-full": _mars_full,
    "prcc-changed": partial(_prcc, "prcc-changed", "C", False),
    "prcc-same": partial(_prcc, "prcc-same", "B", False),
    "prcc-changed-single": partial(_prcc, "prcc-changed-single", "C", True),
    "prcc-same-single": partial(_prcc, "prcc-same-single", "B", True),
    **{f"vehicleid-{size}": partial(_vehicleid, size) for size in TEST_LISTS},
}
