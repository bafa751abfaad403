"""A catalogue at one revision, as identification sees it."""

from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from resight.catalog.store import Store
from resight.errors import InputError
from resight.matching.calibration import Tolerance
from resight.matching.evidence import Query
from resight.matching.shelving import shelves_of
from resight.workflows.identification.asking import Question
from resight.workflows.identification.filters import Likes
from resight.workflows.identification.shelf import Shelf
from resight.workflows.identification.stored import StoredMarkings

_GUIDES = 5  # the nearest sightings, which choose a query's shelf


class Snapshot:
    """A shelf is indexed and calibrated when a query first needs it, from what `earlier` had."""

    def __init__(
        self, store: Store, local: bool, trained: Collection[str], earlier: "Snapshot | None"
    ) -> None:
        self._store, self._local, self._trained = store, local, trained
        with store.transaction(write=False):
            self.revision = store.revision
            self._table = store.sightings().set_index("sighting", drop=False).rename_axis(None)
            self._vectors: dict[str, np.ndarray] = earlier._vectors if earlier else {}
            if not self._vectors.keys() >= set(self._table["digest"]):
                blobs = store.features("identity", store.fingerprints["identity"])
                digests = self._table["digest"].to_dict()
                self._vectors = {digests[number]: np.frombuffer(blob, "<f4") for number, blob in blobs}
        self.named = self._table[self._table["identity"].notna()]
        self._likes = Likes(self.named)
        self._named_vectors = np.array([self._vectors[digest] for digest in self.named["digest"]])
        self._numbers = shelves_of(self._named_vectors, pd.factorize(self.named["identity"])[0])
        self._earlier: dict[str, Shelf] = (earlier._earlier | earlier._by_label) if earlier else {}
        self._by_label: dict[str, Shelf] = {}

    @property
    def shelves(self) -> list[Shelf]:
        """Those that queries have needed."""
        return list(self._by_label.values())

    def rows(self, sightings: Sequence[int]) -> pd.DataFrame:
        for number in sightings:
            if number not in self._table.index:
                raise InputError(f"There is no sighting {number} in {self._store.path}.")
        return self._table.loc[sightings].reset_index(drop=True)

    def query(self, sighting: int) -> Query:
        digest = self.rows([sighting])["digest"][0]
        return Query(self._vectors[digest], StoredMarkings(self._store, [digest])[0] if self._local else None)

    def question(self, row: pd.Series, query: Query, covered: np.ndarray, tolerance: Tolerance) -> Question:
        allowed = covered & self._likes.of(row)
        shelf, between = self.nearest_shelf(query, allowed)
        return Question(row, query, shelf, tolerance, self.named["sighting"].to_numpy()[allowed], between)

    def nearest_shelf(self, query: Query, allowed: np.ndarray) -> tuple[Shelf | None, bool]:
        """That of the nearest named sighting, and whether another shelf is near as well."""
        if self.named.empty:
            return None, False
        if not self._numbers.any():
            return self._shelf(0), False
        nearest = np.argsort(-(self._named_vectors @ query.vector + 2 * allowed))[
            : min(_GUIDES, allowed.sum()) or 1
        ]
        return self._shelf(self._numbers[nearest[0]]), len(set(self._numbers[nearest])) > 1

    def shelf_holding(self, sighting: int) -> Shelf:
        if sighting not in self.named.index:
            raise InputError(f"Sighting {sighting} has no name.")
        return self._shelf(self._numbers[self.named.index.get_loc(sighting)])

    def _shelf(self, number: int) -> Shelf:
        members = self._numbers == number
        label = self.named["digest"].iloc[members.argmax()] if number else "first"
        if label not in self._by_label:
            shelf = self._earlier.pop(label, None) or Shelf(self._store, label, self._local, self._trained)
            shelf.update(self.named[members], self._named_vectors[members])
            self._by_label[label] = shelf
        return self._by_label[label]
