"""A catalogue at one revision, as identification sees it."""

from collections.abc import Collection, Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from resight.catalog import browsing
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
        self,
        store: Store,
        local: bool,
        trained: Collection[str],
        earlier: "Snapshot | None",
        recalibrates: bool,
    ) -> None:
        self._store, self._local, self._trained = store, local, trained
        self._recalibrates = recalibrates
        with store.transaction(write=False):
            self.revision, self._decision = store.revision, browsing.latest_decision(store)
            # Review changes little but names, and a person waits for each such change.
            same_rows = earlier is not None and browsing.namings_since(store, earlier._decision) is not None
            self._table, self._vectors = earlier._with_new_names() if earlier and same_rows else self._read()
        is_named = self._table["identity"].notna().to_numpy()
        self.named, self._named_vectors = self._table[is_named], self._vectors[is_named]
        self._likes = Likes(self.named)
        self._numbers: np.ndarray = shelves_of(
            self._named_vectors,
            pd.factorize(self.named["identity"])[0],
            earlier._shelves_of(self.named.index) if earlier and same_rows else None,
        )
        self._earlier: dict[str, Shelf] = (earlier._earlier | earlier._by_label) if earlier else {}
        self._by_label: dict[str, Shelf] = {}

    def _read(self) -> tuple[pd.DataFrame, np.ndarray]:
        table = self._store.sightings().set_index("sighting", drop=False).rename_axis(None)
        blobs = dict(self._store.features("identity", self._store.fingerprints.get("identity", "")))
        return table, np.array([np.frombuffer(blobs[number], "<f4") for number in table.index])

    def _with_new_names(self) -> tuple[pd.DataFrame, np.ndarray]:
        query = "SELECT s.id, name FROM sightings s JOIN individuals i ON i.id = s.individual"
        by_number = {row["id"]: row["name"] for row in self._store.rows(query)}
        names = pd.Series(by_number, dtype=self._table["identity"].dtype)
        return self._table.assign(identity=names), self._vectors

    def _shelves_of(self, sightings: pd.Index) -> np.ndarray:
        return np.append(self._numbers, -1)[self.named.index.get_indexer(sightings)]

    @cached_property
    def _named_by_digest(self) -> dict[str, int]:
        return {digest: place for place, digest in enumerate(self.named["digest"].tolist())}

    @property
    def shelves(self) -> list[Shelf]:
        """Those that queries have needed."""
        return list(self._by_label.values())

    def rows(self, sightings: Sequence[int]) -> pd.DataFrame:
        for number in sightings:
            if number not in self._table.index:
                raise InputError(f"There is no sighting {number} in {self._store.path}.")
        return self._table.loc[sightings].reset_index(drop=True)

    def vectors(self, sightings: Sequence[int]) -> np.ndarray:
        return self._vectors[self._table.index.get_indexer(sightings)]

    def query(self, sighting: int) -> Query:
        digest = self.rows([sighting])["digest"][0]
        vector = self.vectors([sighting])[0]
        return Query(vector, StoredMarkings(self._store, [digest])[0] if self._local else None)

    def question(self, row: pd.Series, query: Query, covered: np.ndarray, tolerance: Tolerance) -> Question:
        allowed = covered & self._likes.of(row)
        shelf, between = self.nearest_shelf(query, allowed)
        original = self._named_by_digest.get(row["digest"])
        return Question(
            row,
            query,
            shelf,
            tolerance,
            self.named.index.to_numpy()[allowed],
            between,
            original=None if original is None else self.named.iloc[original],
            species_note=self._likes.species_note(row),
        )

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
            shelf.update(self.named[members], self._named_vectors[members], self._recalibrates)
            self._by_label[label] = shelf
        return self._by_label[label]
