"""A catalogue of other species, to hide a gallery in."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from identification_sets import with_digests, without_copies

import resight
from resight.data.herd import write_herd
from resight.data.images import decode, pictures_of, thumbnail, upright_size
from resight.data.reading import ReadOptions, read_dataset
from resight.data.table import FILE
from resight.inference.describing import Describer
from resight.inference.outlining import SIZE, vectors_and_outlines
from resight.matching.markings.extraction import extract, longest_side_needed
from resight.matching.markings.outlines import Outline
from resight.workflows.cataloguing import describe

HERD_PHOTOS = 20


class Borrowing(Describer):
    """One in `every` of an individual's photos passes through the model, which is most of the cost.

    The others take that photo's vector and outline. Each photo's marks are its own.
    """

    def __init__(self, every: int) -> None:
        super().__init__(resight.load_model())
        self._every, self._seen = every, Counter[str]()
        self._lent: dict[str, tuple[np.ndarray, Outline]] = {}

    def describe(self, table: pd.DataFrame) -> Iterator[tuple[int, dict[str, bytes]]]:
        for row, (name, picture) in enumerate(zip(table["identity"], pictures_of(table), strict=True)):
            if self._seen[name] % self._every == 0:
                [vector], [outline] = vectors_and_outlines(self.model.network, decode(picture, SIZE)[None])
                self._lent[name] = vector, outline
            self._seen[name] += 1
            vector, outline = self._lent[name]
            pixels = np.asarray(thumbnail(picture, longest_side_needed(outline, *upright_size(picture))))
            markings = extract(pixels, outline)
            yield row, {"identity": vector.astype("<f4").tobytes(), "markings": markings.to_bytes()}


def distractor_catalogue(data: Path, work: Path, count: int, every: int) -> Path:
    """Of all the zebras and cows, then a generated herd. An interrupted call carries on."""
    path, table = work / f"distractors-{count}-{every}.resight", _photos(data, work, count)
    with resight.Catalog(path) as catalog:
        catalog.start()
        if catalog.sightings().empty:
            describe(catalog.store, Borrowing(every), table.assign(**{FILE: table["path"]}), None)
            catalog.add(without_copies(table))
    return path


def _photos(data: Path, work: Path, count: int) -> pd.DataFrame:
    options = ReadOptions(folders="identity")
    tables = [read_dataset(data / name, options).table for name in ("zebras", "cows.csv")]
    if (lacking := count - sum(map(len, tables))) > 0:
        herd, individuals = work / f"herd-{lacking}", -(-lacking // HERD_PHOTOS)
        if not herd.is_dir():
            write_herd(herd.with_suffix(".part"), individuals, HERD_PHOTOS).rename(herd)
        tables.append(read_dataset(herd, options).table)
    rows = pd.concat(table.assign(identity=f"{n}-" + table["identity"]) for n, table in enumerate(tables))
    rows = pd.DataFrame({"path": rows[FILE], "identity": rows["identity"]})
    return with_digests(rows[:count].reset_index(drop=True))
