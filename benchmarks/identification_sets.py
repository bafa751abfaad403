"""The sets that identification is measured on, shuffled, under neutral names, and described once."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd

import resight
from resight.data.copies import photo_digests
from resight.data.reading import ReadOptions, read_dataset
from resight.data.table import FILE

COW_PHOTOS = 14  # of each cow's video frames


def neutral_set(name: str, data: Path, nyala_root: Path, work: Path) -> pd.DataFrame:
    """`path`, `identity` and `split`. Zebras and cows give a third of each animal's photos as queries."""
    source = data / ("zebras" if name == "zebras" else f"{name}.csv")
    options = ReadOptions(root=nyala_root if name == "nyala" else None, folders="identity")
    table = read_dataset(source, options).table.sample(frac=1, random_state=0)
    if name == "cows":
        table = table.groupby("identity").head(COW_PHOTOS)
    if name != "nyala":
        table["split"] = np.where(table.groupby("identity").cumcount() % 3 == 1, "query", "gallery")
    (work / name).mkdir(parents=True, exist_ok=True)
    paths = [work.resolve() / name / f"{number:05}.jpg" for number in range(len(table))]
    for file, path in zip(table[FILE], paths, strict=True):
        if not path.exists():
            shutil.copyfile(file, path)
    identities = [f"{name}-{number}" for number in pd.factorize(table["identity"])[0]]
    return pd.DataFrame({"path": map(str, paths), "identity": identities, "split": table["split"].tolist()})


def described(name: str, table: pd.DataFrame, work: Path, model: str) -> Path:
    """A catalogue of all of the set's photos, with no names. A second call costs nothing."""
    path = work / f"{name}-{Path(model).name}.resight"
    with resight.Catalog(path) as catalog:
        catalog.add(table[["path"]], model=model)
    return path


def digests(table: pd.DataFrame) -> pd.Series:
    return photo_digests(table.assign(**{FILE: table["path"]}))


def without_copies(table: pd.DataFrame) -> pd.DataFrame:
    """The paths and names. A catalogue would refuse one photo under two names."""
    return table.loc[~digests(table).duplicated().to_numpy(), ["path", "identity"]]
