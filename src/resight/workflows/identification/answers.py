"""Answers, and how those of single photos become those of an encounter."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol, TypeVar

import numpy as np
import pandas as pd

LISTED = 5  # the match and its runners-up


class _Named(Protocol):
    @property
    def identity(self) -> str: ...


_Candidate = TypeVar("_Candidate", bound=_Named)


@dataclass(frozen=True)
class Candidate:
    identity: str
    probability: float  # NaN where the catalogue is too small to tell
    sighting: int  # the individual's sighting that is most like the query
    # [N, 5], strongest first: x and y in the query and in that sighting, in fractions, and a strength.
    marks: np.ndarray = field(repr=False, compare=False)


@dataclass(frozen=True)
class Answer:
    candidates: Sequence[Candidate]  # best first
    new: float  # the probability of an animal that is not in the catalogue
    known_bar: float
    new_bar: float
    doubted: bool = False  # something beside the probabilities calls for a person
    group: int | None = None  # from 1, shared by the photos of one new animal
    is_copy: bool = False  # of a named sighting, so a person has given the answer
    note: str | None = None  # what the user should know of the doubt

    @property
    def decision(self) -> str:
        if self.is_copy:
            return "known"
        if self.doubted:
            return "review"
        if self.candidates and self.candidates[0].probability >= self.known_bar:
            return "known"
        return "new" if self.new >= self.new_bar else "review"


def heeding(
    candidates: Sequence[_Candidate], decision: str, ruled_out: Collection[str]
) -> tuple[list[_Candidate], bool]:
    """The candidates that a person has not ruled out, and whether that overrules the decision."""
    left = [candidate for candidate in candidates if candidate.identity not in ruled_out]
    return left, decision == "known" and candidates[0].identity in ruled_out


def as_one_encounter(answers: Sequence[Answer]) -> list[Answer]:
    """The same verdict for each photo of one animal, but a copy of a named sighting keeps its own."""
    pooled, others = _pooled(answers), [row for row, answer in enumerate(answers) if not answer.is_copy]
    verdicts = [pooled[row] for row in others]
    if len(others) < len(answers) and pooled[0].decision != "known":
        # Where a copy cannot carry the others, it lends them none of its certainty.
        verdicts = [replace(one, doubted=True) for one in _pooled([answers[row] for row in others])]
    by_row = dict(zip(others, verdicts, strict=True))
    return [by_row.get(row, answer) for row, answer in enumerate(answers)]


def _pooled(answers: Sequence[Answer]) -> list[Answer]:
    """An encounter's photos are not independent witnesses, so their probabilities are averaged.

    One clear photo among poor ones still decides, but its doubt is multiplied by the number of photos that
    had their chance.
    """
    if len(answers) < 2:
        return list(answers)
    listed = [{candidate.identity: candidate for candidate in answer.candidates} for answer in answers]
    votes = pd.DataFrame([{name: 1 / (1 + rank) for rank, name in enumerate(one)} for one in listed]).sum()
    each = pd.DataFrame([{name: found.probability for name, found in one.items()} for one in listed])
    pooled = np.maximum(each.sum(min_count=1) / len(answers), 1 - len(answers) * (1 - each.max()))
    pooled /= max(1, pooled.sum())
    ranked = pd.DataFrame({"pooled": pooled, "votes": votes}).sort_values(
        ["pooled", "votes"], ascending=False
    )
    new = min(float(np.mean([answer.new for answer in answers])), 1 - pooled.sum())
    said = {answer.candidates[0].identity for answer in answers if answer.decision == "known"}
    verdict = Answer([], new, max(one.known_bar for one in answers), max(one.new_bar for one in answers))
    doubted = len(said) > 1 or any(one.doubted for one in answers) or bool(said and verdict.decision == "new")
    verdict = replace(verdict, note=next((one.note for one in answers if one.note), None))

    def candidate(own: dict[str, Candidate], name: str) -> Candidate:
        other = next(one[name] for one in listed if name in one)
        return replace(own.get(name, replace(other, marks=other.marks[:0])), probability=float(pooled[name]))

    return [
        replace(verdict, candidates=[candidate(own, name) for name in ranked.index[:LISTED]], doubted=doubted)
        for own in listed
    ]


def settled(
    answers: Mapping[int, Answer], runs: np.ndarray, ruled_out: Sequence[Collection[str]]
) -> dict[int, Answer]:
    """Pool each run, which is one animal. `answers` are by row, and a row without one may still rule out."""
    found = {}
    for members in pd.Series(runs).groupby(runs).indices.values():
        excluded = {name for row in members for name in ruled_out[row]}
        rows = [row for row in members.tolist() if row in answers]
        for row, answer in zip(rows, as_one_encounter([answers[row] for row in rows]), strict=True):
            left, is_overruled = heeding(
                answer.candidates, answer.decision, () if answer.is_copy else excluded
            )
            found[row] = replace(answer, candidates=left, doubted=answer.doubted or is_overruled)
    return found


def without_clashes(answers: Mapping[int, Answer], runs: np.ndarray, frames: np.ndarray) -> dict[int, Answer]:
    """Animals that share a frame cannot both be the same individual."""
    known = [row for row, answer in answers.items() if answer.decision == "known" and frames[row] >= 0]
    claims = pd.Series([(frames[row], answers[row].candidates[0].identity) for row in known], known)
    clashing = {runs[row] for row in claims.index[claims.duplicated(keep=False)]}
    return {
        row: replace(answer, doubted=True) if runs[row] in clashing else answer
        for row, answer in answers.items()
    }
