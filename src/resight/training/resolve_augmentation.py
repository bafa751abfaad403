"""Which changes to a picture keep its identity, and how hard to vary it."""

import pandas as pd

from resight.errors import InputError
from resight.training.choices import Choice, Choices
from resight.training.symmetry import Symmetry

_FEW_IDENTITIES = 100
_PHOTOS_AN_IDENTITY = 50  # a guess for unlabelled photos, which tend to come in bursts


def settle_augmentation(choices: Choices, table: pd.DataFrame, symmetry: Symmetry | None) -> None:
    settle = choices.settle
    turns_freely = settle("rotation", _rotation(symmetry)) >= 90
    mirror = settle("mirror", _mirror(symmetry, table, turns_freely))
    identities = table["identity"].nunique() + table["identity"].isna().sum() / _PHOTOS_AN_IDENTITY
    few = identities < _FEW_IDENTITIES
    if settle("mirror_twins", _mirror_twins(few, turns_freely and not mirror)) and mirror:
        raise InputError("mirror keeps a mirror image's identity and mirror_twins changes it. Choose one.")
    settle("channel_views", _channel_views(table))
    settle("harsh_light", _harsh_light(few))
    varying = "with few photos, it has to stand in for other visits" if few else "photos are many"
    for name, strong, mild in (("warp", 0.2, 0.1), ("colour", 0.8, 0.2), ("blur", 0.5, 0)):
        settle(name, (strong if few else mild, varying))
    hiding = "few identities learn best from whole pictures" if few else "identities are many"
    settle("erase", (0 if few else 0.4, hiding))
    settle("keep_patches", (1 if few else 0.65, hiding))


def _rotation(symmetry: Symmetry | None) -> Choice:
    if symmetry is None:
        return 0, "too few photos to tell whether the subjects have a way up"
    evidence = f"upside down was told from upright in {symmetry.upside_down_told:.0%} of photos"
    if symmetry.turns_freely:
        return 180, f"the subjects take any heading ({evidence})"
    return 0, f"the subjects have a way up ({evidence})"


def _mirror(symmetry: Symmetry | None, table: pd.DataFrame, turns_freely: bool) -> Choice:
    if "side" in table and table["side"].isin(["left", "right"]).any():
        return False, "a left flank is no mirror image of the right"
    if turns_freely:
        return False, "from above, a mirror image is another animal"
    if symmetry is None:
        return False, "too few photos to tell whether it keeps identity"
    evidence = f"likeness to own mirror image {symmetry.like_own_mirror:.2f}"
    if symmetry.is_two_sided_alike:
        return True, f"the subjects look alike left and right ({evidence})"
    return False, f"the subjects differ left and right ({evidence})"


def _mirror_twins(few: bool, from_above: bool) -> Choice:
    if few and from_above:
        return True, "identities are few, so each one's mirror image trains as one more"
    return False, "only for a few identities seen from above"


def _channel_views(table: pd.DataFrame) -> Choice:
    if "modality" in table and table["modality"].nunique() > 1:
        return True, "single channels of colour photos bridge the modalities"
    return False, "there is one modality"


def _harsh_light(few: bool) -> Choice:
    if few:
        return True, "identities are so few that light alone could tell them apart"
    return False, "identities are many"
