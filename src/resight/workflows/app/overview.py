"""The figures of a whole catalogue. After a naming, only the individuals concerned are read again."""

import threading
from collections import Counter
from dataclasses import dataclass
from itertools import accumulate
from typing import TypeVar

from resight.catalog import browsing
from resight.catalog.store import Store

_MOST_POINTS = 120
_Point = TypeVar("_Point")


@dataclass(frozen=True)
class Overview:
    counts: dict[str, int]
    known_by_day: list[tuple[str, int]]  # the discovery curve
    known_by_sighting: list[tuple[int, int]]  # in its place, where no named sighting has a date


class Overviews:
    def __init__(self, store: Store) -> None:
        self._store, self._lock = store, threading.Lock()
        self._as_of = -1
        self._overview = Overview({}, [], [])
        self._debuts: dict[int, browsing.Debut] = {}

    def current(self) -> Overview:
        with self._lock, self._store.transaction(write=False):
            if (latest := browsing.latest_decision(self._store)) != self._as_of:
                self._overview, self._as_of = self._caught_up(), latest
            return self._overview

    def _caught_up(self) -> Overview:
        store = self._store
        if self._as_of < 0 or (namings := browsing.namings_since(store, self._as_of)) is None:
            self._debuts, counts = browsing.debuts(store), browsing.counts(store)
        else:
            for individual in {each for naming in namings for each in (naming.was, naming.now) if each}:
                self._debuts.pop(individual, None)
                self._debuts |= browsing.debuts(store, individual)
            changed = {"individuals": len(self._debuts), "unnamed": browsing.count_unnamed(store)}
            counts = self._overview.counts | changed
        firsts = Counter(filter(None, [debut.day for debut in self._debuts.values()]))
        days = sorted(firsts)
        by_day = list(zip(days, accumulate(map(firsts.__getitem__, days)), strict=True))
        numbers = [] if days else sorted([debut.sighting for debut in self._debuts.values()])
        by_sighting = [(number, known) for known, number in enumerate(numbers, 1)]
        return Overview(counts, _thinned(by_day), _thinned(by_sighting))


def _thinned(points: list[_Point]) -> list[_Point]:
    return [*points[: -1 : len(points) // _MOST_POINTS + 1], *points[-1:]]
