"""Numbers for the answers that say `new`, shared by the photos of one animal."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

from resight.matching.calibration import Tolerance
from resight.matching.evidence import Query
from resight.matching.known import Known
from resight.matching.newcomers import group_newcomers
from resight.workflows.identification.answers import Answer
from resight.workflows.identification.shelf import Shelf


def with_groups(
    answers: dict[int, Answer],
    unmatched: Mapping[int, tuple[Shelf, Query]],
    known: Known,
    tolerance: Tolerance,
) -> dict[int, Answer]:
    """All by row. `unmatched` has the rows that were `new` when asked alone, and each row has a run."""
    new = [row for row, answer in answers.items() if answer.decision == "new"]
    frames: dict[int, set[int]] = defaultdict(set)
    sets: dict[tuple[Shelf, int], list[int]] = defaultdict(list)
    for row in new:
        frames[known.runs[row]] |= {known.frames[row]} - {-1}
        if row in unmatched:
            sets[unmatched[row][0], known.species[row]].append(row)
    group_of = {run: run for run in frames}
    for (shelf, _), rows in sets.items():
        if len(set(runs := known.runs[rows])) > 1:
            queries, seen_in = [unmatched[row][1] for row in rows], [frames[run] for run in runs]
            groups = group_newcomers(shelf.gallery, shelf.calibration(tolerance), queries, runs, seen_in)
            group_of |= dict(zip(runs, groups, strict=True))
    numbers: dict[int, int] = {}
    return answers | {
        row: replace(answers[row], group=numbers.setdefault(group_of[known.runs[row]], len(numbers) + 1))
        for row in new
    }
