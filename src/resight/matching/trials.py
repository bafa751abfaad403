"""Rehearsals on a catalogue's own named pictures, from which its answers are calibrated.

Each picture is asked about twice: with its encounter taken away, and with its whole individual taken away.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from resight.matching.components import components
from resight.matching.evidence import CANDIDATES_PER_CLUE, CLUES, Evidence, Gallery, Query
from resight.matching.threads import run_all

MOST_PICTURES = 800  # with half as many, a few unlucky trials can put a hard catalogue's bar out of reach
STRANGER, MISSED = -1, -2  # truths: not in the gallery; in it, but not among the candidates
FEWEST_INDIVIDUALS, FEWEST_REPEATS = 5, 15  # seen again in another encounter, and pictures of them
_NEAR_COPY = 0.9  # the correlation of two tiny versions of the pictures


class Trials(NamedTuple):
    clues: np.ndarray  # [trials, candidates, CLUES], padded with NaN
    truths: np.ndarray  # the right candidate's place, STRANGER or MISSED
    askers: np.ndarray  # the individual in the picture
    memorised: np.ndarray  # the model was trained on the picture


def joined_by_looks(glimpses: np.ndarray, encounters: np.ndarray) -> np.ndarray:
    """One individual's encounters, joined where near copies link them. `glimpses` are centred unit rows."""
    _, first, numbers = np.unique(encounters, return_index=True, return_inverse=True)
    links = [(np.arange(len(numbers)), first[numbers])]
    for start in range(0, len(glimpses), 256):
        ours, theirs = np.nonzero(glimpses[start : start + 256] @ glimpses.T > _NEAR_COPY)
        links.append((ours + start, theirs))
    firsts, seconds = np.hstack(links)
    return components(firsts, seconds, len(numbers))


def is_enough(individuals: np.ndarray) -> bool:
    """Given the individual of each picture that has a match in another encounter."""
    return len(individuals) >= FEWEST_REPEATS and len(np.unique(individuals)) >= FEWEST_INDIVIDUALS


def run_trials(
    gallery: Gallery,
    encounters: np.ndarray,
    memorised: np.ndarray,
    query_of: Callable[[int], Query],
    allowed_for: Callable[[int], np.ndarray],
    on_progress: Callable[[float], None],
) -> Trials:
    """`encounters` need differ only within an individual. With too few repeats there are no trials."""
    individuals = gallery.individuals
    order = np.random.default_rng(0).permutation(np.flatnonzero(individuals >= 0))
    by_individual = np.argsort(individuals, kind="stable")
    starts = np.searchsorted(individuals[by_individual], np.arange(individuals.max(initial=-1) + 2))

    def is_repeat(picture: int) -> bool:
        own = by_individual[starts[individuals[picture]] : starts[individuals[picture] + 1]]
        elsewhere = own[encounters[own] != encounters[picture]]
        return bool(len(elsewhere) and allowed_for(picture)[elsewhere].any())

    repeats = np.array([is_repeat(picture) for picture in order], bool)
    if is_enough(individuals[order[repeats & ~memorised[order]]]):
        order, repeats = order[~memorised[order]], repeats[~memorised[order]]
    chosen = _spread(individuals[order], repeats) if is_enough(individuals[order[repeats]]) else []

    def ask(place: int) -> list[tuple[np.ndarray, int, int, bool]]:
        picture = order[place]
        own = individuals[picture]
        hidden = (individuals == own) & (encounters == encounters[picture])
        without = (own, -1) if repeats[place] else (own,)
        found = gallery.evidence(query_of(picture), allowed_for(picture), hidden, without)
        return [
            (_padded(evidence), STRANGER if absent == own else _place(evidence, own), own, memorised[picture])
            for evidence, absent in zip(found, without, strict=True)
            if len(evidence.individuals)
        ]

    rows = []
    for start in range(0, len(chosen), 32):
        rows += [row for pair in run_all(ask, chosen[start : start + 32]) for row in pair]
        on_progress((start + 32) / len(chosen))
    return Trials(*map(np.array, zip(*rows, strict=True) if rows else [[]] * len(Trials._fields)))


def _spread(individuals: np.ndarray, repeats: np.ndarray) -> list[int]:
    """Repeats first, and no more than a fair share from the most photographed individuals."""
    share = max(4, 2 * MOST_PICTURES // len(np.unique(individuals)))
    taken = np.zeros(individuals.max() + 1, int)
    places = []
    for place in np.argsort(~repeats, kind="stable").tolist():
        taken[individuals[place]] += 1
        if taken[individuals[place]] <= share:
            places.append(place)
    return places[:MOST_PICTURES]


def _padded(evidence: Evidence) -> np.ndarray:
    clues = np.full((CANDIDATES_PER_CLUE * len(CLUES), len(CLUES)), np.nan, np.float32)
    clues[: len(evidence.clues)] = evidence.clues
    return clues


def _place(evidence: Evidence, individual: int) -> int:
    return next(iter(np.flatnonzero(evidence.individuals == individual).tolist()), MISSED)
