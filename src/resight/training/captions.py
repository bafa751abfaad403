"""The captions that a text recipe trains on."""

from dataclasses import replace

import pandas as pd

from resight.errors import InputError
from resight.messages import say
from resight.models.card import Architecture
from resight.training.recipe import Recipe
from resight.training.rows import TrainingRows


def with_captions(rows: TrainingRows, recipe: Recipe, start: Architecture) -> TrainingRows:
    """Without the identities that no caption describes. What cannot work is refused now."""
    if not start.text:
        raise InputError(f"{recipe.model} does not read text. Start from a model of the CLIP family.")
    if recipe.whiten or recipe.mirror_twins or recipe.identities != "required":
        raise InputError("Training on captions needs identities, and neither whiten nor mirror_twins.")
    table = rows.train
    captioned = table.reindex(columns=["caption"])["caption"].notna()
    described = table["identity"].isin(table["identity"][captioned])
    if (count := table["identity"][described].nunique()) < 2:
        raise InputError(
            f"The recipe {recipe.name} needs captions of at least 2 identities, and the training rows "
            f"describe {count}. Add a caption column, or name yours with --column caption=HEADER."
        )
    if not described.all():
        say(f"{(~described).sum():,} rows are left out, since no photo of their identity has a caption.")
    if borrowers := (described & ~captioned).sum():
        say(f"{borrowers:,} rows have no caption, and borrow one from their identity's other photos.")
    return replace(rows, train=table[described].reset_index(drop=True))


def caption_of_each(table: pd.DataFrame) -> list[str]:
    """Rows that have none take their identity's in turn. Empty if it has none at all."""
    own = table["caption"].dropna().astype(str).groupby(table["identity"]).agg(list).to_dict()
    turns = table["caption"].isna().groupby(table["identity"]).cumsum()
    lent = (own.get(name, [""]) for name in table["identity"])
    return [
        str(caption) if pd.notna(caption) else others[turn % len(others)]
        for caption, others, turn in zip(table["caption"], lent, turns, strict=True)
    ]
