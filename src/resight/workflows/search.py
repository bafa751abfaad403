"""`resight search`: the sightings that fit a description."""

import io
from collections.abc import Sequence
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd
from PIL import Image

from resight.catalog.editing import counted
from resight.catalog.models import is_empty
from resight.catalog.search_vectors import SearchVectors
from resight.catalog.store import Store
from resight.data.catalog_file import as_users_table, path_from
from resight.data.table import FILE
from resight.data.writing import write_table
from resight.errors import InputError
from resight.messages import progress, say
from resight.models.text_reader import TextReader
from resight.workflows.outputs import check_names, protect, remember

if TYPE_CHECKING:
    from resight.inference.model import Model

SEARCH_MODEL = "google/siglip-base-patch16-224"
MOST_LETTERS = 2000  # far past any model's limit; this one can be checked without the model


class Searcher:
    """It embeds the catalogue's own thumbnails, so it works while the photos' disk is unplugged."""

    def __init__(self, store: Store, model: str | Path) -> None:
        self._reader = TextReader(model)
        self.vectors = SearchVectors(store, self._reader.fingerprint)
        self.vector_of = lru_cache(32)(self._reader.read)  # the app asks again while it indexes

    @property
    def batch_size(self) -> int:
        return self._model.engine.batch_size

    def index(self, sightings: Sequence[int]) -> None:
        jpegs = self.vectors.thumbnails(sightings)
        vectors = self._model.embed([Image.open(io.BytesIO(jpeg)) for jpeg in jpegs.values()])
        self.vectors.keep(list(jpegs), vectors)

    @cached_property
    def _model(self) -> "Model":
        from resight.inference.model import load_model

        name = self._reader.name
        model = load_model(name)
        if TextReader(name).fingerprint != self._reader.fingerprint:  # the app may have run for days
            raise InputError(f"{name} has been replaced by another model. Start Resight again.")
        return model


def search(
    catalog: str | Path,
    description: str,
    *,
    model: str | Path | None = None,
    top: int = 20,
    out: str | Path | None = None,
) -> pd.DataFrame:
    """The `top` sightings that fit a description, best first, each with its `score`, a cosine.

    The first search with a model stores a vector for each sighting in the catalogue, and can be resumed.
    """
    check_description(description)
    check_names(catalog, out=out)
    protect(out)
    if top < 1:
        raise InputError(f"--top must be at least 1, not {top}.")
    with Store(catalog) as store:
        if is_empty(store):
            raise InputError(f"{store.path} holds no sightings yet.")
        searcher = Searcher(store, model or SEARCH_MODEL)
        vector = searcher.vector_of(description)  # a refusal should not come after an hour's indexing
        _index(searcher)
        scores, table = searcher.vectors.best(vector, top), store.sightings()
    table = table.rename(columns={"score": "own_score"})
    table.insert(0, "score", table["sighting"].map(scores))
    table = table.dropna(subset="score").sort_values("score", ascending=False, kind="stable")
    start = Path(out).resolve().parent if out else Path.cwd()
    table = as_users_table(table.assign(path=[path_from(start, file) for file in table[FILE]]))
    if out:
        protect(out)  # indexing may have taken an hour
        write_table(table, out)
        remember(out)
    return table.reset_index(drop=True)


def check_description(description: str) -> None:
    if not any(letter.isalnum() for letter in description):
        raise InputError('Describe the picture in words, such as "a zebra foal beside its mother".')
    if len(description) > MOST_LETTERS:
        raise InputError(f"The description has {len(description):,} letters. Shorten it to a sentence.")


def _index(searcher: Searcher) -> None:
    if not (sightings := searcher.vectors.unindexed()):
        return
    say(f"Indexing {counted(len(sightings), 'sighting')}. If stopped, the next search goes on.")
    size = searcher.batch_size
    with progress("Indexing", len(sightings)) as report:
        for start in range(0, len(sightings), size):
            searcher.index(sightings[start : start + size])
            report(min(start + size, len(sightings)))
