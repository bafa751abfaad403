"""Suggested groups among the unnamed sightings, from which a catalogue with no names can start."""

import threading
from collections import Counter
from dataclasses import dataclass
from functools import cache

import numpy as np

from resight.catalog import names
from resight.catalog.store import Store
from resight.matching.grouping import find_groups
from resight.matching.known import Known
from resight.matching.nuisance import refined
from resight.matching.vectors import sums_by
from resight.workflows.app.opinions import Opinions
from resight.workflows.app.vetting import Vetter

_FEWEST_SIGHTINGS = 4


@dataclass(frozen=True)
class Group:
    sightings: list[int]  # the most typical first
    strays: list[int]  # those among them whose markings do not agree with the others'
    resembles: str | None  # the individual that most of them have as their best candidate


class Groups:
    """They are found again only when sightings join, so that they hold still while a person names them."""

    def __init__(self, store: Store, opinions: Opinions) -> None:
        self._store, self._opinions = store, opinions
        self._lock = threading.Lock()
        self._grouped: set[tuple] = set()
        self._groups: list[list[int]] = []
        self._strays = cache(Vetter(store, []).strays)

    def page(self, skip: int, limit: int) -> tuple[list[Group], int]:
        """Some groups, largest first, and the number of all."""
        query = "SELECT id, digest, side, species, encounter FROM sightings WHERE individual IS NULL"
        with self._lock:
            unnamed = {tuple(row) for row in self._store.rows(query)}
            if not unnamed <= self._grouped:
                self._groups, self._grouped = _grouped(self._store), unnamed
                self._strays = cache(Vetter(self._store, self._groups).strays)
            waiting = {row[0] for row in unnamed}
            groups = [[number for number in group if number in waiting] for group in self._groups]
            groups = [group for group in groups if len(group) > 1]
            return [self._described(group) for group in groups[skip : skip + limit]], len(groups)

    def _described(self, group: list[int]) -> Group:
        strays = self._strays(tuple(group))
        core = [number for number in group if number not in strays]
        return Group(core + strays, strays, self._resembled(core))

    def _resembled(self, group: list[int]) -> str | None:
        opinions = filter(None, map(self._opinions.last, group))
        bests = [found for opinion in opinions for found in opinion.answer.candidates[:1]]
        votes = Counter(found.identity for found in bests if (found.probability or 0) >= 0.5)
        likely = (name for name, count in votes.items() if 2 * count > len(group))
        return next((name for name in likely if names.is_name(self._store, name)), None)


def _grouped(store: Store) -> list[list[int]]:
    table = store.sightings()
    table = table[table["identity"].isna()]
    if len(table) < _FEWEST_SIGHTINGS:
        return []
    blobs = {number: blob for number in table["sighting"] if (blob := store.feature("identity", number))}
    table = table[table["sighting"].isin(blobs)].reset_index(drop=True)
    numbers = table["sighting"].to_numpy()
    known = Known.from_table(table, np.arange(len(table)))  # a catalogue holds no copies
    vectors = refined(np.stack([np.frombuffer(blobs[number], "<f4") for number in numbers]), known)
    labels = find_groups(vectors, known).labels
    typicality = np.einsum("ij,ij->i", vectors, sums_by(labels, vectors)[labels])
    order = np.lexsort((-typicality, labels))
    groups = np.split(numbers[order], np.flatnonzero(np.diff(labels[order])) + 1)
    return sorted((group.tolist() for group in groups), key=len, reverse=True)
