"""The machine's opinions, in the form that the app shows."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from resight.catalog import browsing
from resight.data import cells
from resight.data.images import Picture, upright_size
from resight.data.table import FILE
from resight.errors import InputError
from resight.matching.evidence import marking_clues, vector_clue
from resight.workflows.app.identifiers import Identifiers
from resight.workflows.catalog import Catalog
from resight.workflows.identification import answers

_MOST_OF_AN_ENCOUNTER = 8  # photos that are matched together while a person waits
_CLEAR_LEAD = 1.0  # in score, over the next individual: what stands in for a probability of a half


@dataclass(frozen=True)
class Candidate:
    identity: str
    sighting: int  # its sighting that is most like the query
    probability: float | None  # None while the catalogue is too small to tell


@dataclass(frozen=True)
class Answer:
    decision: str  # known, new or review
    probability_new: float | None
    candidates: list[Candidate]
    note: str | None = None  # why it is for review, where the user can mend that


@dataclass(frozen=True)
class Opinion:
    answer: Answer
    score: float  # of the best candidate, which orders opinions that have no probability

    @property
    def probability(self) -> float:
        return (self.answer.candidates[0].probability or 0) if self.answer.candidates else -1


@dataclass(frozen=True)
class Rivalry:
    """Another individual that a named sighting looks like."""

    identity: str
    rival: Candidate
    score: float
    lead: float  # over its own individual's other encounters; 0 unless the rival comes first


class Adviser:
    def __init__(self, catalog: Catalog) -> None:
        self._catalog, self._store = catalog, catalog.store
        self.identifiers = Identifiers(catalog)

    def identify(self, file: Path, bbox: str | None, side: str | None, species: str | None) -> Answer:
        table = _table_of(file, bbox).assign(side=side, species=cells.text(species))
        if not (found := self.identifiers.current().identify(table)):
            raise InputError(f"Cannot read {file}: it is damaged or cut off.")
        return _plain(found[0])

    def embed(self, file: Path, bbox: str | None) -> list[float]:
        return self._catalog.describer().model.embed(_table_of(file, bbox))[0].tolist()

    def opinions(self, number: int) -> dict[int, Opinion]:
        """Of an unnamed sighting, and of the others of its encounter, which is matched as a whole."""
        encounter = browsing.sighting(self._store, number).details["encounter"]
        if not browsing.individuals(self._store, limit=1):
            return {number: Opinion(Answer("review", None, []), 0)}
        query = """SELECT id FROM sightings INDEXED BY by_encounter WHERE encounter = ? AND individual IS NULL
            ORDER BY abs(id - ?) LIMIT ?"""
        mates = [row[0] for row in self._store.rows(query, encounter, number, _MOST_OF_AN_ENCOUNTER)]
        found = self.identifiers.current().identify_stored({number, *mates})
        return {
            each: Opinion(_plain(answer), self._score(each, answer.candidates[0]) if answer.candidates else 0)
            for each, answer in found.items()
        }

    def rivalry(self, number: int, identity: str) -> Rivalry | None:
        with_own, without_own = self.identifiers.current().second_opinion(number)
        if not without_own.candidates:
            return None
        rival, *others = without_own.candidates
        score = self._score(number, rival)
        if np.isnan(rival.probability):
            is_likely = (
                bool(others) and score - max(self._score(number, one) for one in others) >= _CLEAR_LEAD
            )
        else:
            is_likely = rival.probability >= 0.5
        if not is_likely:
            return None
        own = sum(self._score(number, one) for one in with_own.candidates if one.identity == identity)
        lead = max(score - own, 0) if with_own.candidates[0].identity == rival.identity else 0
        return Rivalry(identity, _plain(without_own).candidates[0], score, lead)

    def marks(self, number: int, other: int) -> list[tuple[float, float, float, float, float]]:
        return self.identifiers.current().matching_marks(number, other).tolist()

    def _score(self, number: int, candidate: answers.Candidate) -> float:
        ours, theirs = (self._store.feature("identity", each) for each in (number, candidate.sighting))
        cosine = np.frombuffer(ours, "<f4") @ np.frombuffer(theirs, "<f4") if ours and theirs else 0
        return float(vector_clue(np.array(cosine)) + marking_clues(candidate.marks[:, 4].sum()))


def _table_of(file: Path, bbox: str | None) -> pd.DataFrame:
    try:
        box = cells.box(bbox)
    except cells.BadCell as fault:
        raise InputError(f"bbox: {fault}") from None
    upright_size(Picture(file, box))  # refuses what is no picture, and a box outside it
    return pd.DataFrame([{"path": file.name, FILE: str(file), "bbox": box, "identity": None}])


def _plain(answer: answers.Answer) -> Answer:
    def known(probability: float) -> float | None:
        return None if np.isnan(probability) else round(float(probability), 4)

    candidates = [Candidate(one.identity, one.sighting, known(one.probability)) for one in answer.candidates]
    return Answer(answer.decision, known(answer.new), candidates, answer.note)
