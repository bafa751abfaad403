"""Warnings that a model is being tested on what it trained on."""

import re

import pandas as pd

from resight.data.copies import photo_digests
from resight.data.fingerprints import fingerprint
from resight.evaluation.plans import Plan
from resight.messages import say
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


def seen_identities(card: ModelCard, table: pd.DataFrame, split: Plan) -> list[str]:
    """A shared name is a warning. A shared serial number is one only if the data bears it out."""
    if card.training is None or not split.unseen_identities:
        return []
    tested = set(table["identity"].iloc[split.query])
    seen = tested & set(card.training.identities)
    if numbers := set(filter(_SERIAL_NUMBER.fullmatch, seen)):
        trained = photo_digests(table).isin(card.trained_photos)
        resaved = not trained.any() and fingerprint(table) in card.training.protocols
        if others := set() if resaved else numbers - set(table["identity"][trained]):
            seen -= others
            say(
                f"{len(others):,} test identities have numbers that the model also trained on "
                f"({_such_as(others)}), but none of their photos, so they count as other individuals. "
                "If they are the same ones, the scores are too high."
            )
    if not seen:
        return []
    return [
        f"The model was trained on {len(seen)} of the {len(tested)} test identities, going by their names "
        f"({_such_as(seen)}). This protocol assumes unseen individuals, so the scores are "
        "too high unless those names stand for others here."
    ]


def _such_as(names: set[str]) -> str:
    return f"such as {', '.join(sorted(names)[:3])}"
