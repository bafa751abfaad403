"""The protocols by name, which one a table calls for, and scoring under one."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from resight.errors import InputError
from resight.evaluation.captions import by_caption, distinct_pictures
from resight.evaluation.metrics import Scores, mean_of_trials, score_queries
from resight.evaluation.plans import Plan
from resight.evaluation.published import PUBLISHED
from resight.evaluation.rules import OWN_TRACK, modalities
from resight.evaluation.splitting import (
    NO_ROWS,
    Splitter,
    as_given,
    by_date,
    by_identity,
    by_split_column,
    is_paired,
    left_out,
    unsplit,
)
from resight.evaluation.tracklets import has_tracks
from resight.evaluation.visible_infrared import VISIBLE_INFRARED

if TYPE_CHECKING:
    from resight.data.table import Dataset

_COLUMNS = ("path", "identity", "split", "camera", "modality", "encounter", "date", "outfit")


def plan(dataset: "Dataset", protocol: str | None = None, seed: int = 0) -> Plan:
    """Split a dataset under the named protocol, or else its own, or else the one that its columns suggest."""
    table = dataset.table.assign(**{column: np.nan for column in _COLUMNS if column not in dataset.table})
    name = protocol or dataset.protocol
    require_known_protocol(name or None)
    chosen = PROTOCOLS[name](table, seed) if name else _suggested(table, seed)
    official = chosen.published or dataset.protocol in (chosen.protocol, chosen.builds_on)
    chosen = replace(chosen, published=dataset.published and official)
    if "caption" in table and not chosen.asks_in_words:
        query, gallery = (distinct_pictures(table, rows) for rows in (chosen.query, chosen.gallery))
        chosen = chosen.without(np.setdiff1d(chosen.tested, np.union1d(query, gallery)))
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

    The values per query are those of the first trial, and `top` holds positions in its gallery.
    """
    plan.require_matches(table, copies)
    trials = [
        score_queries(
            query_vectors[np.searchsorted(plan.query, trial.query)] if plan.trials else query_vectors,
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
    if _modalities(table, plain) >= 2 or len(_asking_sketches(table, plain)):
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
    return _across_modalities("cross-modal", _with_test_rows(table, seed), table)


def _with_test_rows(table: pd.DataFrame, seed: int) -> Plan:
    split = by_split_column(table, seed)
    return split if len(split.query) else by_identity(table, seed)


def _text(table: pd.DataFrame, seed: int) -> Plan:
    return by_caption(_with_test_rows(table, seed), table)


def _changed_clothes(table: pd.DataFrame, seed: int) -> Plan:
    """The protocol that the table calls for anyway, so that the two scores differ only by the clothes."""
    split = _suggested(table, seed)
    split = split if len(split.query) else by_identity(table, seed)
    unknown = split.tested[table["outfit"].iloc[split.tested].isna()]
    if len(unknown) == len(split.tested):
        raise InputError(
            "The changed-clothes protocol needs to know what is worn in the labelled test pictures. "
            f"Fill in the outfit column, or use --protocol {split.protocol}."
        )
    text = f"{split.description}{left_out(len(unknown), 'outfit')}"
    return replace(
        split.without(unknown), protocol="changed-clothes", description=text, builds_on=split.protocol
    )


def _cross_modal_all(table: pd.DataFrame, seed: int) -> Plan:
    return _across_modalities("cross-modal-all", unsplit(table, seed), table)


def _across_modalities(name: str, split: Plan, table: pd.DataFrame) -> Plan:
    if len(sketches := _asking_sketches(table, split)):
        text = f"{split.description}. Only sketches ask, though, and they search the other pictures"
        others = np.setdiff1d(split.gallery, sketches)
        return replace(split, protocol=name, description=text, query=sketches, gallery=others)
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


def _asking_sketches(table: pd.DataFrame, split: Plan) -> np.ndarray:
    """Unless the split says who asks, nobody looks for a sketch with a photo. Photos need no modality."""
    is_sketch = modalities(table.iloc[split.query]).isin(["sketch", "sketches"]).to_numpy()
    return split.query[is_sketch] if split.queries_are_gallery and not is_sketch.all() else NO_ROWS


PROTOCOLS: dict[str, Splitter] = {
    "animal": by_identity,
    "camera": _camera,
    "given": as_given,
    "date": by_date,
    "all": unsplit,
    "cross-modal": _cross_modal,
    "cross-modal-all": _cross_modal_all,
    "changed-clothes": _changed_clothes,
    "text": _text,
    **VISIBLE_INFRARED,
    **PUBLISHED,
}


def _cameras(table: pd.DataFrame, split: Plan) -> int:
    return table["camera"].iloc[split.tested].nunique()


def _modalities(table: pd.DataFrame, split: Plan) -> int:
    return modalities(table.iloc[split.tested]).nunique()


def _what_is_ignored(split: Plan, table: pd.DataFrame) -> str:
    if split.asks_in_words:
        return ""
    applies = {
        "itself": split.queries_are_gallery and not split.trials,
        "copies of its photo": not split.published,
        "its own encounter": table["encounter"].iloc[split.query].notna().any(),
        OWN_TRACK.ignored: has_tracks(table, split),
    }
    ignored = [what for what, applied in applies.items() if applied]
    ignored += [rule.ignored for rule in split.own_rules]
    if not (ignored and len(split.query)):
        return ""
    return "; a query ignores " + " and ".join(filter(None, [", ".join(ignored[:-1]), ignored[-1]]))
