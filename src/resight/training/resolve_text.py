"""The "auto" settings of a text recipe."""

import pandas as pd

from resight.models.network import Network
from resight.training.recipe import Recipe


def resolve_text(recipe: Recipe, table: pd.DataFrame, start: Network) -> Recipe:
    return recipe
