"""Opinions of the unnamed sightings, and when one must be formed again.

A sure opinion holds for as long as people only confirm what they were shown, or reject candidates. Any other
decision is a surprise, such as a new individual, which may be the better match.
"""

import threading
from dataclasses import replace

from resight.catalog import browsing
from resight.catalog.guesses import ruled_out
from resight.catalog.store import Store
from resight.workflows.app.advice import Adviser, Answer, Opinion
from resight.workflows.identification.answers import heeding

_SURE = 0.8


class Opinions:
    def __init__(self, store: Store, adviser: Adviser) -> None:
        self._store, self._adviser = store, adviser
        self._kept: dict[
            int, tuple[int, int, Opinion]
        ] = {}  # with the edition and latest decision of its time
        self._shown: dict[int, str] = {}  # the best candidate that a person saw
        self._surprise = self._read_to = browsing.latest_decision(store)
        self._reading = threading.Lock()

    @property
    def edition(self) -> int:
        return self._adviser.identifiers.edition

    def answer(self, number: int) -> Answer:
        """For a person to decide on: current, and without the candidates that are ruled out."""
        opinion = self.last(number)
        is_sure = opinion and opinion.probability >= _SURE
        wanted = self.last_surprise() if is_sure else browsing.latest_decision(self._store)
        answer = (opinion if opinion and self.as_of(number) >= wanted else self.renew(number)).answer
        candidates, is_overruled = heeding(answer.candidates, answer.decision, ruled_out(self._store, number))
        if answer.candidates:
            self._shown[number] = answer.candidates[0].identity
        return replace(answer, candidates=candidates, decision="review" if is_overruled else answer.decision)

    def renew(self, number: int) -> Opinion:
        edition, as_of = self.edition, browsing.latest_decision(self._store)
        found = self._adviser.opinions(number)
        self._kept.update({each: (edition, as_of, opinion) for each, opinion in found.items()})
        return found[number]

    def last(self, number: int) -> Opinion | None:
        """At no cost, and so perhaps some decisions old."""
        return self._kept[number][-1] if number in self._kept else None

    def as_of(self, number: int) -> int:
        """The latest decision that its opinion knows of; -1 if it has none by today's calibration."""
        edition, as_of, _ = self._kept.get(number, (None, -1, None))
        return as_of if edition == self.edition else -1

    def last_surprise(self) -> int:
        query = """SELECT decision, item, name FROM changes
            LEFT JOIN sightings s ON kind = 'sightings' AND s.id = item
            LEFT JOIN individuals i ON i.id = s.individual
            WHERE decision > ? AND kind != 'rejections' ORDER BY decision"""
        with self._reading:
            for decision, item, name in self._store.rows(query, self._read_to):
                if name is None or name != self._shown.pop(item, None):
                    self._surprise = decision
                self._read_to = decision
            return self._surprise
