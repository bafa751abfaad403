"""The figures of a whole catalogue, worked out once for each decision."""

from dataclasses import dataclass
from functools import lru_cache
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
        self._store = store
        self._after = lru_cache(maxsize=1)(lambda _decision: _overview(store))

    def current(self) -> Overview:
        return self._after(browsing.latest_decision(self._store))


def _overview(store: Store) -> Overview:
    by_day = browsing.discovery_curve(store)
    firsts = [] if by_day else browsing.first_sightings(store)
    by_sighting = [(number, known) for known, number in enumerate(firsts, 1)]
    return Overview(browsing.counts(store), _thinned(by_day), _thinned(by_sighting))


def _thinned(points: list[_Point]) -> list[_Point]:
    return [*points[: -1 : len(points) // _MOST_POINTS + 1], *points[-1:]]
