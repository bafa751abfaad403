"""Names that deserve a second look: sightings that look misnamed, and individuals that may be one."""

import time
from collections import defaultdict
from dataclasses import dataclass

from resight.catalog import browsing
from resight.catalog.store import Store
from resight.workflows.app.advice import Adviser, Candidate, Rivalry
from resight.workflows.app.background import STEP_SECONDS, Progress, Worker


@dataclass(frozen=True)
class Doubt:
    sighting: int
    identity: str
    rival: Candidate


@dataclass(frozen=True)
class Findings:
    progress: Progress | None  # while a check runs
    as_of: int | None  # the latest decision when the last check began
    duplicates: list[Doubt]  # the best evidence for each pair of individuals
    misnamed: list[Doubt]


class Doubts(Worker):
    """A check matches every named sighting, so it runs only when someone asks."""

    def __init__(self, store: Store, adviser: Adviser) -> None:
        super().__init__()
        self._store, self._adviser = store, adviser
        self._as_of: int | None = None
        self._left: list[int] = []
        self._total = 0
        self._found: dict[int, Rivalry] = {}

    def check(self) -> None:
        named = browsing.named_sightings(self._store)
        self._as_of, self._total, self._found = browsing.latest_decision(self._store), len(named), {}
        self._left = named
        self.wake()

    def step(self) -> bool:
        left, found, started = self._left, self._found, time.monotonic()
        while left and time.monotonic() - started < STEP_SECONDS:
            name = self._name(left[-1])
            if name and (rivalry := self._adviser.rivalry(left[-1], name)):
                found[left[-1]] = rivalry
            left.pop()
        return bool(left)

    def findings(self, limit: int) -> Findings:
        """What has been found so far, less what a person has settled since."""
        progress = Progress(self._total - len(self._left), self._total) if self._left else None
        rejected = set(browsing.rejections(self._store))
        apart = {frozenset((self._name(number), name)) for number, name in rejected}
        pairs, misnamed = defaultdict(list), []
        rivalries = self._found.copy()
        for number, found in sorted(rivalries.items(), key=lambda item: -item[1].score):
            name, rival = self._name(number), found.rival
            if name != found.identity or self._name(rival.sighting) != rival.identity:
                continue
            # A stray photo also draws its true companions' doubts, but fits its own name the worst.
            bar = rivalries[rival.sighting].lead if rival.sighting in rivalries else 0
            if found.lead > bar and (number, rival.identity) not in rejected:
                misnamed.append(Doubt(number, found.identity, rival))
            pairs[frozenset((name, rival.identity))].append(Doubt(number, found.identity, rival))
        duplicates = [
            doubts[0]
            for pair, doubts in pairs.items()
            if pair not in apart and self._is_general(doubts) and not self._share_a_photo(*pair)
        ]
        merged = {frozenset((doubt.identity, doubt.rival.identity)) for doubt in duplicates}
        misnamed = [doubt for doubt in misnamed if {doubt.identity, doubt.rival.identity} not in merged]
        return Findings(progress, self._as_of, duplicates[:limit], misnamed[:limit])

    def _name(self, number: int) -> str | None:
        query = "SELECT name FROM sightings s JOIN individuals i ON i.id = individual WHERE s.id = ?"
        return self._store.value(query, number)

    def _is_general(self, doubts: list[Doubt]) -> bool:
        """Whether most sightings of one of the two point at the other, and at more than one stray photo."""
        query = "SELECT sightings FROM individuals WHERE folded = ? AND sightings > 0"
        for name in {doubt.identity for doubt in doubts}:
            own = [doubt for doubt in doubts if doubt.identity == name]
            sizes = [self._store.value(query, who.casefold()) or 0 for who in (name, own[0].rival.identity)]
            targets = {doubt.rival.sighting for doubt in own}
            if 2 * len(own) > sizes[0] and len(targets) >= min(2, *sizes):
                return True
        return False

    def _share_a_photo(self, *two_names: str | None) -> bool:
        query = """SELECT 1 FROM individuals i CROSS JOIN sightings s ON s.individual = i.id
            CROSS JOIN sightings beside ON beside.photo = s.photo
            CROSS JOIN individuals other ON other.id = beside.individual
            WHERE i.folded = ? AND i.sightings > 0 AND other.folded = ? LIMIT 1"""
        return bool(self._store.rows(query, *(str(name).casefold() for name in two_names)))
