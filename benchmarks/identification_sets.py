"""The sets that identification is measured on, shuffled, under neutral names, and described once."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd

import resight
from resight.data.copies import photo_digests
from resight.data.reading import ReadOptions, read_dataset
from resight.data.table import FILE

KEPT_OUT = 0.3  # of the individuals, in each draw
COW_PHOTOS = 14  # of each cow's video frames
PERSONS, PERSON_PHOTOS = 75, 6  # of Market-1501's training part, which stands in for plain coats


def neutral_set(name: str, data: Path, root: Path, work: Path) -> pd.DataFrame:
    """`path`, `identity`, `split` and `digest`. `root` is where nyala's or Market-1501's photos are.

    Sets other than nyala give a third of each individual's photos as queries.
    """
    source = {"zebras": data / "zebras", "market": root}.get(name, data / f"{name}.csv")
    options = ReadOptions(root=root if name == "nyala" else None, folders="identity")
    table = read_dataset(source, options).table.sample(frac=1, random_state=0)
    if name == "cows":
        table = table.groupby("identity").head(COW_PHOTOS)
    if name == "market":
        table = table[table["split"] == "train"]
        table = table[table["identity"].isin(table["identity"].unique()[:PERSONS])]
        table = table.groupby("identity").head(PERSON_PHOTOS)
    if name != "nyala":
        table["split"] = np.where(table.groupby("identity").cumcount() % 3 == 1, "query", "gallery")
    (work / name).mkdir(parents=True, exist_ok=True)
    paths = [work.resolve() / name / f"{number:05}.jpg" for number in range(len(table))]
    for file, path in zip(table[FILE], paths, strict=True):
        if not path.exists():
            shutil.copyfile(file, path)
    identities = [f"{name}-{number}" for number in pd.factorize(table["identity"])[0]]
    table = pd.DataFrame({"path": map(str, paths), "identity": identities, "split": table["split"].tolist()})
    return with_digests(table)


def described(name: str, table: pd.DataFrame, work: Path, model: str) -> Path:
    """A catalogue of all of the set's photos, with no names. A second call costs nothing."""
    path = work / f"{name}-{Path(model).name}.resight"
    if model != "default" and not path.exists():  # the markings are the same, so only vectors are made
        shutil.copyfile(described(name, table, work, "default"), path)
    with resight.Catalog(path) as catalog:
        if model != "default":
            catalog.use_model(model)
        if not (path.exists() and table["digest"].isin(catalog.sightings()["digest"]).all()):
            catalog.add(table[["path"]], model=model)
    return path


@contextmanager
def drawn(source: Path, table: pd.DataFrame, draw: int | None) -> Iterator[resight.Catalog]:
    """A copy of the catalogue with the gallery named, but for the individuals that a draw keeps out."""
    names = table["identity"].unique()
    kept_out = [] if draw is None else np.random.default_rng(draw).permutation(names)
    is_out = table["identity"].isin(kept_out[: round(KEPT_OUT * len(names))])
    path = shutil.copyfile(source, source.with_suffix(f".draw-{draw}"))
    with resight.Catalog(path) as catalog:
        catalog.add(without_copies(table[(table["split"] == "gallery") & ~is_out]))
        yield catalog
    path.unlink()


def with_digests(table: pd.DataFrame) -> pd.DataFrame:
    return table.assign(digest=photo_digests(table.assign(**{FILE: table["path"]})))


def without_copies(table: pd.DataFrame) -> pd.DataFrame:
    """The paths and names. A catalogue would refuse one photo under two names."""
    return table.drop_duplicates("digest")[["path", "identity"]]
