"""Which photos of a suggested group share markings. Vectors alone put like poses of two animals together."""

from collections.abc import Sequence

import numpy as np

from resight.catalog.store import Store
from resight.matching.clustering import components
from resight.matching.evidence import marking_clues
from resight.matching.markings.index import MarkIndex
from resight.matching.markings.record import Markings
from resight.matching.markings.scoring import checked_matches, rivals_among
from resight.matching.threads import run_all

_WITNESSES = 48  # photos of other groups, which show what marks are commonplace
_FEWEST_OTHER_GROUPS = 2
_LARGEST_GROUP = 100  # that is vetted while a person waits
_LEAD = 1.0  # of a link, over the best that a photo typically finds among the witnesses


class Vetter:
    def __init__(self, store: Store, groups: list[list[int]]) -> None:
        self._store = store
        self._labels = {number: label for label, group in enumerate(groups) for number in group}
        in_turn = sorted((place, number) for group in groups for place, number in enumerate(group))
        witnesses = self._markings([number for _, number in in_turn[:_WITNESSES]])
        self._witnesses = np.array([self._labels[number] for number in witnesses], int)
        is_possible = len(set(self._witnesses)) > _FEWEST_OTHER_GROUPS
        self._index = MarkIndex.of(list(witnesses.values())) if is_possible else None

    def strays(self, group: Sequence[int]) -> list[int]:
        """Those that no chain of shared marks ties to the group's core. Empty if marks tie nothing."""
        if self._index is None or len(group) > _LARGEST_GROUP or len(members := self._markings(group)) < 3:
            return []
        index, start = self._index.plus(members.values()), len(self._witnesses)
        # The members count as one individual, or they would make each other's marks look commonplace.
        others = np.where(self._witnesses == self._labels[group[0]], -1, self._witnesses + 1)
        individuals, pictures = np.append(others, np.zeros(len(members), int)), np.arange(len(index))

        def clues_of(member: tuple[int, Markings]) -> np.ndarray:
            searched = np.where(pictures == member[0], -1, individuals)
            nearest = index.nearest(member[1], searched, rivals_among(len(set(others))) + 1)
            matches = checked_matches(member[1], index, nearest, searched >= 0)
            return marking_clues(matches.totals(pictures, len(index))).sum(axis=1)

        clues = np.array(run_all(clues_of, list(enumerate(members.values(), start))))
        outside, inside = (np.median(some.max(axis=1)) for some in (clues[:, :start], clues[:, start:]))
        links = clues[:, start:] > max(outside + _LEAD, inside / 2)
        firsts, seconds = np.nonzero(links)
        parts = components(firsts, seconds, len(members))
        is_stray = (parts != np.bincount(parts).argmax()) & links.any()
        return np.array(list(members))[is_stray].tolist()

    def _markings(self, numbers: Sequence[int]) -> dict[int, Markings]:
        blobs = {number: self._store.feature("markings", number) for number in numbers}
        return {number: Markings.from_bytes(blob) for number, blob in blobs.items() if blob}
