"""Sentences about Market-1501's persons, made from the attribute labels of Lin et al. (2019).

The labels are market_attribute.mat of github.com/vana77/Market-1501_Attribute ("Improving Person
Re-identification by Attribute and Identity Learning", Pattern Recognition). They hold for a whole identity.
"""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.io import loadmat

_CARRIED = ("backpack", "bag", "handbag")
_NOT_COLOURS = ("up", "down")  # the lengths of sleeves and legwear


def read_attributes(file: Path, part: str) -> pd.DataFrame:
    """What a sentence says of each identity of `part`, train or test. An empty cell is left unsaid."""
    # By name, since the two parts order their fields differently. Labels count from 1.
    fields = loadmat(file, simplify_cells=True)["market_attribute"][part]
    labels = pd.DataFrame(fields).set_index("image_index") == 2
    labels.index = labels.index.astype(int)
    said = pd.DataFrame({"who": np.where(labels["gender"], "woman", "man")}, labels.index)
    for half in _NOT_COLOURS:
        colours = labels[[name for name in labels if name.startswith(half) and name != half]]
        said[half] = colours.idxmax(axis=1).str.removeprefix(half).where(colours.any(axis=1), "")
    said["legwear"] = np.select([~labels["clothes"], labels["down"]], ["skirt", "shorts"], "trousers")
    for thing in _CARRIED:
        said[thing] = np.where(labels[thing], thing, "")
    return said


def sentences(said: pd.DataFrame) -> pd.Series:
    return said.apply(_sentence, axis=1)


def _sentence(said: pd.Series) -> str:
    top = f"a {said['up']} top and" if said["up"] else ""
    legwear = f"{'a' * (said['legwear'] == 'skirt')} {said['down']} {said['legwear']}"
    carried = " and ".join(f"a {thing}" for thing in _CARRIED if said[thing])
    return " ".join(f"a {said['who']} wearing {top} {legwear}{carried and f', with {carried}'}".split())


def hits(asked: pd.DataFrame, shown: pd.DataFrame) -> np.ndarray:
    """[queries, pictures]: whether the picture's person has all that the query names."""
    named, had = asked.to_numpy(str)[:, None], shown.to_numpy(str)[None]
    return ((named == "") | (named == had)).all(axis=2)


def photos_of(folder: Path, identities: pd.Index, each: int | None, seed: int = 0) -> pd.DataFrame:
    """`each` photos of each identity at random, or all."""
    files = sorted(folder.resolve().glob("*.jpg"))
    table = pd.DataFrame({"path": map(str, files), "identity": [int(f.name.split("_")[0]) for f in files]})
    table = table[table["identity"].isin(identities)].sample(frac=1, random_state=seed)
    return table.groupby("identity").head(each or len(table)).reset_index(drop=True)
