"""What vectors and markings say about who a query is."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from resight.matching.markings.index import MarkIndex
from resight.matching.markings.record import KINDS, Markings
from resight.matching.markings.scoring import CHANCE_TOTAL, Matches, checked_matches, rivals_among
from resight.matching.vectors import rescaled

# Marks are counted twice: wherever they lie, and as far as they lie on the pictures' subjects.
CLUES = ("vector", *KINDS, *(f"framed {kind}" for kind in KINDS))
USUAL_WEIGHTS = np.array([2.0, 1, 1, 1, 0, 0, 0])  # of the clues, until a catalogue shows its own
CANDIDATES_PER_CLUE = 12


class Query(NamedTuple):
    vector: np.ndarray
    markings: Markings | None
    track: np.ndarray | None = None  # the pooled vector of the track that this is a frame of


class Evidence(NamedTuple):
    """About the likeliest individuals, and about single pictures."""

    individuals: np.ndarray
    clues: np.ndarray  # [candidates, CLUES]
    pictures: np.ndarray  # all that were allowed
    picture_clues: np.ndarray  # [pictures, CLUES]
    matches: Matches | None


def vector_clue(cosines: np.ndarray) -> np.ndarray:
    """A logarithm, so that halving a distance counts alike for every model."""
    return -np.log(1.02 - np.minimum(cosines, 1))


def marking_clues(totals: np.ndarray) -> np.ndarray:
    return np.log1p(totals / CHANCE_TOTAL)


def unframed(weights: np.ndarray) -> np.ndarray:
    """The weights of the clues if marks counted wherever they lie."""
    anywhere, framed = weights[1:].reshape(2, -1)
    return np.concatenate([weights[:1], anywhere + framed, 0 * framed])


@dataclass(frozen=True)
class Gallery:
    """Pictures, in the order of the index. Those of individual -1 are passed over."""

    centre: np.ndarray
    vectors: np.ndarray  # without what all share
    individuals: np.ndarray
    index: MarkIndex | None

    @classmethod
    def of(cls, vectors: np.ndarray, individuals: np.ndarray, index: MarkIndex | None) -> "Gallery":
        named = vectors[individuals >= 0]
        centre = named.sum(axis=0) / (len(named) + 2)  # shrunk, or a gallery of one would be all zeros
        return cls(centre, rescaled(vectors - centre), individuals, index)

    def evidence(
        self,
        query: Query,
        allowed: np.ndarray,
        hidden: np.ndarray | None = None,
        without: Sequence[int] = (-1,),
    ) -> list[Evidence]:
        """For `allowed` pictures, as if the `hidden` ones were not there, nor each of `without` in turn.

        Pictures that are merely not allowed still show which marks are commonplace.
        """
        individuals = self.individuals if hidden is None else np.where(hidden, -1, self.individuals)
        allowed = allowed & (individuals >= 0)
        asking = np.array([query.vector] if query.track is None else [query.vector, query.track])
        likeness = vector_clue(rescaled(asking - self.centre) @ self.vectors.T)
        if self.index is None or query.markings is None:
            return [self._weigh(likeness, (), allowed & (individuals != absent)) for absent in without]
        nearest = self.index.nearest(
            query.markings, individuals, rivals_among(self.individuals.max() + 1) + 1
        )
        found = []
        for absent in without:
            matches = checked_matches(query.markings, self.index, nearest, allowed, absent)
            ways = matches, matches.framed(query.markings, self.index)
            found.append(self._weigh(likeness, ways, allowed & (individuals != absent)))
        return found

    def _weigh(self, likenesses: np.ndarray, ways: Sequence[Matches], allowed: np.ndarray) -> Evidence:
        count, pictures = self.individuals.max() + 1, np.flatnonzero(allowed)
        # A track orders the pictures, and its frame sets the level: the calibration may know only photos.
        best = likenesses[:, pictures].max(axis=1, initial=-1)
        likeness = likenesses[-1] + (best[0] - best[-1])
        clues, picture_clues = np.zeros((count, len(CLUES))), np.zeros((len(allowed), len(CLUES)))
        clues[:, 0], picture_clues[:, 0] = -np.inf, likeness
        np.maximum.at(clues[:, 0], self.individuals[pictures], likeness[pictures])
        if ways:
            each = np.arange(len(allowed))
            clues[:, 1:] = marking_clues(np.hstack([way.totals(self.individuals, count) for way in ways]))
            picture_clues[:, 1:] = marking_clues(np.hstack([way.totals(each, len(each)) for way in ways]))
        present = np.flatnonzero(np.isfinite(clues[:, 0]))
        chosen = present[np.unique(np.argsort(-clues[present], axis=0, kind="stable")[:CANDIDATES_PER_CLUE])]
        return Evidence(chosen, clues[chosen], pictures, picture_clues[pictures], ways[0] if ways else None)

    def likest_picture(self, evidence: Evidence, individual: int, weights: np.ndarray) -> int:
        own = self.individuals[evidence.pictures] == individual
        return int(evidence.pictures[own][(evidence.picture_clues[own] @ weights).argmax()])
