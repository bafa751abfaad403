"""The unnamed sightings, surest first. Their order catches up with each decision in the background."""

import threading
import time
from contextlib import suppress
from itertools import chain

from resight.catalog import browsing
from resight.catalog.guesses import keep_guesses, open_guesses
from resight.catalog.store import Store
from resight.errors import InputError
from resight.workflows.app.background import STEP_SECONDS, Progress, Worker
from resight.workflows.app.opinions import Opinions

_LULL_SECONDS = 10


class Queue(Worker):
    def __init__(self, store: Store, opinions: Opinions) -> None:
        super().__init__()
        self._store, self._opinions = store, opinions
        self._skipped: dict[int, None] = {}  # in the order of skipping
        self._skipping = threading.Lock()
        # Until this run has opinions, those of `identify` or of the last run set the order.
        self._stored = {guess.sighting: guess.probability or 0 for guess in reversed(open_guesses(store))}
        self._order = self._sorted(self._unnamed())
        self._settled_at, self._latest, self._latest_since = (-1, -1), -1, 0.0
        self.progress: Progress | None = None  # while some sightings have never been matched

    def head(self, limit: int) -> list[int]:
        with self._skipping:
            skipped = self._skipped.copy()
        query = "SELECT id FROM sightings WHERE individual IS NULL ORDER BY id DESC LIMIT ?"
        newest = (row[0] for row in self._store.rows(query, limit))  # they may not be in the order yet
        unskipped = (number for number in chain(self._order, newest) if number not in skipped)
        found: dict[int, None] = {}
        for number in chain(unskipped, skipped):
            if self._store.rows("SELECT 1 FROM sightings WHERE id = ? AND individual IS NULL", number):
                found[number] = None
                if len(found) == limit:
                    break
        return list(found)

    def skip(self, number: int) -> None:
        """Send a sighting to the back."""
        browsing.sighting(self._store, number)
        with self._skipping:
            self._skipped.pop(number, None)
            self._skipped[number] = None

    def is_skipped(self, number: int) -> bool:
        return number in self._skipped

    def store_guesses(self) -> None:
        """Exports and the command line read guesses from the catalogue."""
        guesses = {
            number: {found.identity: found.probability for found in opinion.answer.candidates}
            for number in self._order
            if (opinion := self._opinions.last(number))
        }
        with suppress(InputError):  # a write-protected catalogue can still be looked at and exported
            keep_guesses(self._store, guesses)

    def step(self) -> bool:
        latest, started = browsing.latest_decision(self._store), time.monotonic()
        if (state := (latest, self._opinions.edition)) == self._settled_at:
            return False
        if latest != self._latest:
            self._latest, self._latest_since = latest, started
        # Confirmations change little, so they are taken in only once the person pauses.
        is_lull = started - self._latest_since > _LULL_SECONDS
        wanted = latest if is_lull else self._opinions.last_surprise()
        unnamed = self._sorted(self._unnamed())
        outdated = sorted((n for n in unnamed if self._opinions.as_of(n) < wanted), key=self._opinions.as_of)
        unmatched = sum(self._opinions.last(number) is None for number in outdated)
        self.progress = Progress(len(unnamed) - unmatched, len(unnamed)) if unmatched else None
        for number in outdated:
            if self._opinions.as_of(number) < wanted:  # unless it came with its encounter
                self._opinions.renew(number)
            if time.monotonic() - started > STEP_SECONDS:
                break
        self._order = self._sorted(unnamed)
        if outdated and not unmatched:  # a second opinion is not urgent, and must leave requests their turn
            self.stopping.wait(min(2 * (time.monotonic() - started), 4 * STEP_SECONDS))
        if is_lull and not outdated:
            self.store_guesses()
            self._settled_at = state
        return bool(outdated)

    def _unnamed(self) -> list[int]:
        return [row[0] for row in self._store.rows("SELECT id FROM sightings WHERE individual IS NULL")]

    def _sorted(self, numbers: list[int]) -> list[int]:
        def sureness(number: int) -> tuple[float, float]:
            opinion = self._opinions.last(number)
            return (opinion.probability, opinion.score) if opinion else (self._stored.get(number, -1), 0)

        return sorted(numbers, key=sureness, reverse=True)
