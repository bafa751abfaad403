"""The protocols by name, which one a table calls for, and scoring under one."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from resight.errors import InputError
from resight.evaluation.metrics import Scores, mean_of_trials, score_queries
from resight.evaluation.plans import Plan
from resight.evaluation.rules import RULES, modalities
from resight.evaluation.splitting import (
    Splitter,
    as_given,
    by_date,
    by_identity,
    by_split_column,
    is_paired,
    left_out,
    unsplit,
)
from resight.evaluation.visible_infrared import VISIBLE_INFRARED

if TYPE_CHECKING:
    from resight.data.table import Dataset

_COLUMNS = ("path", "identity", "split", "camera", "modality", "encounter", "date")


def plan(dataset: "Dataset", protocol: str | None = None, seed: int = 0) -> Plan:
    """Split a dataset under the named protocol, or else its own, or else the one that its columns suggest."""
    table = dataset.table.assign(**{column: np.nan for column in _COLUMNS if column not in dataset.table})
    name = protocol or dataset.protocol
    require_known_protocol(name or None)
    chosen = PROTOCOLS[name](table, seed) if name else _suggested(table, seed)
    official = chosen.published or chosen.protocol == dataset.protocol
    chosen = replace(chosen, published=dataset.published and official)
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
    """Score vectors that follow `plan.query` and `plan.gallery`.

    `top` holds positions in the gallery of the first trial, which without trials is `plan.gallery`.
    """
    plan.require_matches(table, copies)
    trials = [
        score_queries(
            query_vectors,
            gallery_vectors[np.searchsorted(plan.gallery, trial.gallery)] if plan.trials else gallery_vectors,
            table["identity"].iloc[trial.query],
            table["identity"].iloc[trial.gallery],
            ignore=trial.ignore_rules(table, copies),
            rerank=rerank,
            keep_top=keep_top,
            pool_once=trial.queries_are_gallery,
            ranks_identities=trial.ranks_identities,
        )
        for trial in plan.each_trial()
    ]
    return mean_of_trials(trials) if plan.trials else trials[0]


def _suggested(table: pd.DataFrame, seed: int) -> Plan:
    """The strictest protocol that leaves a match."""
    plain = by_split_column(table, seed)
    stricter = []
    if _modalities(table, plain) >= 2:
        stricter.append(_across_modalities("cross-modal", plain, table))
    if is_paired(table) and _cameras(table, plain) >= 2:
        stricter.append(replace(plain, protocol="camera", unseen_identities=True))
    # Copies are left out of the choice, so that it does not depend on the files.
    return next((one for one in stricter if not one.why_no_match(table, np.arange(len(table)))), plain)


def _camera(table: pd.DataFrame, seed: int) -> Plan:
    split = as_given(table, seed) if is_paired(table) else by_identity(table, seed)
    if (cameras := _cameras(table, split)) < 2:
        raise InputError(
            "The camera protocol needs test pictures from at least two cameras, and these are from "
            f"{'one' if cameras else 'no known camera'}. "
            f"Fill in the camera column, or use --protocol {split.protocol}."
        )
    return replace(split, protocol="camera", unseen_identities=True)


def _cross_modal(table: pd.DataFrame, seed: int) -> Plan:
    split = by_split_column(table, seed)
    return _across_modalities("cross-modal", split if len(split.query) else by_identity(table, seed), table)


def _cross_modal_all(table: pd.DataFrame, seed: int) -> Plan:
    return _across_modalities("cross-modal-all", unsplit(table, seed), table)


def _across_modalities(name: str, split: Plan, table: pd.DataFrame) -> Plan:
    if (count := _modalities(table, split)) < 2:
        raise InputError(
            f"The {name} protocol needs labelled test pictures of at least two modalities, and these are of "
            f"{'one' if count else 'no known modality'}. "
            f"Fill in the modality column, or use --protocol {split.protocol}."
        )
    # Nothing says which pictures these may meet. They can still be trained on.
    unknown = split.tested[table["modality"].iloc[split.tested].isna()]
    text = f"{split.description}{left_out(len(unknown), 'modality')}"
    return replace(split.without(unknown), protocol=name, description=text)


PROTOCOLS: dict[str, Splitter] = {
    "animal": by_identity,
    "camera": _camera,
    "given": as_given,
    "date": by_date,
    "all": unsplit,
    "cross-modal": _cross_modal,
    "cross-modal-all": _cross_modal_all,
    **VISIBLE_INFRARED,
}


def _cameras(table: pd.DataFrame, split: Plan) -> int:
    return table["camera"].iloc[split.tested].nunique()


def _modalities(table: pd.DataFrame, split: Plan) -> int:
    return modalities(table.iloc[split.tested]).nunique()


def _what_is_ignored(split: Plan, table: pd.DataFrame) -> str:
    applies = {
        "itself": split.queries_are_gallery,
        "copies of its photo": not split.published,
        "its own encounter": table["encounter"].iloc[split.query].notna().any(),
    }
    ignored = [what for what, applied in applies.items() if applied]
    if split.protocol in RULES:
        ignored.append(RULES[split.protocol].ignored)
    if not (ignored and len(split.query)):
        return ""
    return "; a query ignores " + " and ".join(filter(None, [", ".join(ignored[:-1]), ignored[-1]]))
