"""The published protocols of SYSU-MM01, RegDB and LLCM."""

from dataclasses import replace
from functools import partial

import pandas as pd

from resight.errors import InputError
from resight.evaluation.draws import single_shot
from resight.evaluation.plans import Plan
from resight.evaluation.rules import modalities
from resight.evaluation.splitting import Splitter, rows_marked

REGDB_SPLITS = 10


def _one_direction(name: str, table: pd.DataFrame, asking: str, searched: str) -> Plan:
    test = rows_marked(table, "test")
    query, gallery = (test[modalities(table.iloc[test]).isin([kind])] for kind in (asking, searched))
    if not (len(query) and len(gallery)):
        raise InputError(
            f"The {name} protocol needs its benchmark's visible and infrared test pictures. "
            "Give the benchmark's root folder, or use --protocol cross-modal for other data."
        )
    text = f"The {asking} test pictures search the {searched} ones"
    train, val = rows_marked(table, "train"), rows_marked(table, "val")
    return Plan(name, text, train, val, query, gallery, unseen_identities=True, published=True)


def _single_shot(whole: Plan, table: pd.DataFrame) -> Plan:
    drawn = single_shot(whole, table, "identity", "camera")
    text = f"{drawn.description}. Rank-k counts distinct identities"
    return replace(drawn, description=text, ranks_identities=True)


def _sysu(name: str, cameras: list[str], table: pd.DataFrame, seed: int) -> Plan:
    whole = _one_direction(name, table, "infrared", "visible")
    gallery = whole.gallery[table["camera"].iloc[whole.gallery].isin(cameras)]
    text = f"{whole.description} of cameras {', '.join(cameras[:-1])} and {cameras[-1]}"
    return _single_shot(replace(whole, description=text, gallery=gallery), table)


def _llcm(name: str, asking: str, searched: str, table: pd.DataFrame, seed: int) -> Plan:
    return _single_shot(_one_direction(name, table, asking, searched), table)


def _regdb(name: str, asking: str, searched: str, table: pd.DataFrame, seed: int) -> Plan:
    # The seed picks the split, as it does wherever a protocol has several, so every command agrees on it.
    number = seed % REGDB_SPLITS + 1
    split = _one_direction(name, table.assign(split=table.get(f"split_{number}")), asking, searched)
    text = f"{split.description}, on published split {number} of {REGDB_SPLITS}, which seed {seed} picks"
    return replace(split, description=text)


VISIBLE_INFRARED: dict[str, Splitter] = {
    "sysu-all": partial(_sysu, "sysu-all", ["1", "2", "4", "5"]),
    "sysu-indoor": partial(_sysu, "sysu-indoor", ["1", "2"]),
    "regdb-v2i": partial(_regdb, "regdb-v2i", "visible", "infrared"),
    "regdb-i2v": partial(_regdb, "regdb-i2v", "infrared", "visible"),
    "llcm-i2v": partial(_llcm, "llcm-i2v", "infrared", "visible"),
    "llcm-v2i": partial(_llcm, "llcm-v2i", "visible", "infrared"),
}

# Papers score one trained model under a benchmark's own protocol and under this second one.
COMPANIONS = {"sysu-all": "sysu-indoor", "regdb-v2i": "regdb-i2v", "llcm-i2v": "llcm-v2i"}
