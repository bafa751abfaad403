"""Warnings that a model is being tested on what it trained on."""

import re

import pandas as pd

from resight.data.copies import photo_digests
from resight.data.fingerprints import fingerprint
from resight.evaluation.plans import Plan
from resight.models.card import ModelCard

# What any dataset might call its individuals: 7, 0007, id_7, train-0007. A chip's number is longer.
_SERIAL_NUMBER = re.compile(r"(?:id|ind|individual|train|val|test)?[ _-]?\d{1,6}", re.IGNORECASE)


def seen_photos(card: ModelCard, table: pd.DataFrame, split: Plan) -> list[str]:
    if not (trained := card.trained_photos):
        return []
    seen = photo_digests(table.iloc[split.query]).isin(trained)
    if not seen.any():
        return []
    return [
        f"The model was trained on {seen.sum():,} of the {len(seen):,} query photos, so scores are too high."
    ]


def seen_identities(card: ModelCard, table: pd.DataFrame, split: Plan) -> tuple[list[str], list[str]]:
    """Warnings and notes. A shared serial number is only a note, unless the data bears it out."""
    if card.training is None or not split.unseen_identities:
        return [], []
    tested = set(table["identity"].iloc[split.query])
    shared = tested & set(card.training.identities)
    namesakes = _namesakes(set(filter(_SERIAL_NUMBER.fullmatch, shared)), card, table)
    warnings, notes = [], []
    if seen := shared - namesakes:
        warnings.append(
            f"The model was trained on {len(seen)} of the {len(tested)} test identities, going by their "
            f"names ({_such_as(seen)}). This protocol assumes unseen individuals, so the scores are "
            "too high unless those names stand for others here."
        )
    if namesakes:
        notes.append(
            f"{len(namesakes):,} of the {len(tested):,} test identities share a number with one that the "
            f"model was trained on ({_such_as(namesakes)}), but no photo, so they count as other "
            "individuals. If they are the same ones, the scores are too high."
        )
    return warnings, notes


def _namesakes(numbers: set[str], card: ModelCard, table: pd.DataFrame) -> set[str]:
    """Those of the identities that nothing but their number ties to the training."""
    if not (numbers and card.training):
        return set()
    rows = table[table["identity"].isin(numbers)]
    namesakes = numbers - set(rows["identity"][photo_digests(rows).isin(card.trained_photos)])
    if namesakes == numbers and fingerprint(table) in card.training.protocols:
        # The very table that it trained on. If no photo is recognised, they have all been saved anew.
        return namesakes if photo_digests(table).isin(card.trained_photos).any() else set()
    return namesakes


def _such_as(names: set[str]) -> str:
    return f"such as {', '.join(sorted(names)[:3])}"
