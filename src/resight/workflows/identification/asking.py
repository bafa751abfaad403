"""One photo put to one shelf."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from resight.data.keys import frames_of
from resight.data.table import FILE
from resight.matching.calibration import Calibration, Tolerance
from resight.matching.evidence import Evidence, Query
from resight.matching.markings.index import MarkIndex
from resight.matching.markings.record import Markings
from resight.matching.markings.scoring import checked_matches, rivals_among
from resight.workflows.identification.answers import LISTED, Answer, Candidate
from resight.workflows.identification.shelf import Shelf

NO_MARKS = np.empty((0, 5), np.float32)


@dataclass(frozen=True)
class Question:
    row: pd.Series
    query: Query
    shelf: Shelf | None  # None in a catalogue with no names
    tolerance: Tolerance
    allowed: np.ndarray  # sighting numbers
    between_shelves: bool
    original: pd.Series | None  # the named sighting that the photo is a copy of
    species_note: str | None  # if no named sighting can be of its species

    def answer(self) -> Answer:
        if self.shelf is None:
            return Answer([], np.nan, np.inf, np.inf)
        sightings, calibration = self.shelf.sightings, self.shelf.calibration(self.tolerance)
        allowed = np.isin(self.shelf.numbers, self.allowed)
        if isinstance(self.row.get("bbox"), tuple):
            allowed = allowed & ~sightings["identity"].isin(self._beside(sightings)).to_numpy()
        [evidence] = self.shelf.gallery.evidence(self.query, allowed)
        answer = answer_from(self.shelf, calibration, self.query, evidence)
        if self.original is not None:
            return _as_named(answer, self.original)
        if self.species_note:
            return replace(answer, new=np.nan, doubted=True, note=self.species_note)
        # Its match may stand on the other shelf, so it cannot be called new.
        return replace(answer, new_bar=np.inf) if self.between_shelves else answer

    def _beside(self, sightings: pd.DataFrame) -> list[str]:
        """The individuals that are named elsewhere in the same photo, or the same frame of a video."""
        x, y, width, height = self.row["bbox"]
        same_photo = sightings[(sightings[FILE] == self.row[FILE]) & sightings["bbox"].notna()]
        [frame] = frames_of(self.row.to_frame().T)
        return [
            name
            for name, (left, top, wide, high), theirs in zip(
                same_photo["identity"], same_photo["bbox"], frames_of(same_photo), strict=True
            )
            if theirs == frame
            and not (x <= left + wide / 2 <= x + width and y <= top + high / 2 <= y + height)
        ]


def answer_from(shelf: Shelf, calibration: Calibration, query: Query, evidence: Evidence) -> Answer:
    odds, gallery, candidates = calibration.odds(evidence.clues), shelf.gallery, []
    for individual, probability in zip(
        evidence.individuals[odds.order[:LISTED]], odds.probabilities, strict=False
    ):
        picture, marks = gallery.likest_picture(evidence, individual, calibration.weights), NO_MARKS
        if evidence.matches and query.markings and gallery.index:
            marks = evidence.matches.lines(query.markings, gallery.index, picture)
        sighting = int(shelf.numbers[picture])
        candidates.append(Candidate(shelf.names[individual], float(probability), sighting, marks))
    return Answer(candidates, odds.new, calibration.known_bar, calibration.new_bar)


def _as_named(answer: Answer, sighting: pd.Series) -> Answer:
    """A person has named this very photo."""
    own = [one for one in answer.candidates if one.sighting == sighting["sighting"]]
    first = Candidate(sighting["identity"], 1.0, int(sighting["sighting"]), own[0].marks if own else NO_MARKS)
    others = [replace(one, probability=0.0) for one in answer.candidates if one.identity != first.identity]
    return replace(answer, candidates=[first, *others][:LISTED], new=0.0, is_copy=True)


def marks_between(shelf: Shelf | None, ours: Markings, theirs: Markings, pair: pd.DataFrame) -> np.ndarray:
    """The shelf's other individuals say which marks are commonplace."""
    if shelf is None or shelf.gallery.index is None:
        index, individuals = MarkIndex.of([theirs]), np.zeros(1, int)
    else:
        index = shelf.gallery.index.plus([theirs])
        involved = shelf.sightings["identity"].isin(pair["identity"].dropna())
        individuals = np.append(np.where(involved, -1, shelf.gallery.individuals), len(shelf.names))
    nearest = index.nearest(ours, individuals, rivals_among(individuals.max()) + 1)
    last = len(index) - 1
    return checked_matches(ours, index, nearest, np.arange(len(index)) == last).lines(ours, index, last)
