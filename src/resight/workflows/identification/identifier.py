"""Who is in a picture, by one catalogue."""

import threading
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np
import pandas as pd

from resight.catalog.guesses import ruled_out_by_digest
from resight.catalog.store import Store
from resight.data.copies import photo_digests
from resight.data.keys import codes
from resight.errors import InputError
from resight.inference.describing import Describer
from resight.matching.calibration import Tolerance
from resight.matching.evidence import Query
from resight.matching.known import Known
from resight.matching.markings.record import Markings
from resight.matching.newcomers import group_newcomers
from resight.matching.threads import run_all
from resight.messages import progress
from resight.workflows.identification.answers import Answer, settled
from resight.workflows.identification.asking import NO_MARKS, Question, answer_from, marks_between
from resight.workflows.identification.filters import Scope
from resight.workflows.identification.shelf import Shelf
from resight.workflows.identification.snapshot import Snapshot

_QUERIES_AT_ONCE = 32


class Identifier:
    """It keeps its indexes and calibrations, and catches up with the catalogue at each call.

    It changes nothing in the catalogue. Threads may share one; they take turns.
    """

    def __init__(
        self,
        store: Store,
        describer: Describer,
        local: bool = True,
        tolerance: Tolerance | None = None,
        recalibrates: bool = True,
    ) -> None:
        """Without `recalibrates`, its first calibration stays however much the catalogue changes."""
        self._recalibrates = recalibrates
        self.store, self.tolerance = store, tolerance or Tolerance()
        self.local = local and "markings" in describer.fingerprints
        self.describer = describer if local else Describer(describer.model, markings=False)
        self._snapshot: Snapshot | None = None
        self._lock = threading.RLock()

    def refresh(self) -> Snapshot:
        with self._lock:
            if self._snapshot is None or self._snapshot.revision != self.store.revision:
                theirs = self.store.fingerprints
                if theirs and not self.describer.fingerprints.items() <= theirs.items():
                    raise InputError(f"{self.store.path} has moved to another model. Open it again.")
                trained = self.describer.model.card.trained_photos
                self._snapshot = Snapshot(self.store, self.local, trained, self._snapshot, self._recalibrates)
            return self._snapshot

    def identify(self, table: pd.DataFrame, scope: Scope | None = None) -> dict[int, Answer]:
        """An answer for each readable row of a table, by its position."""
        queries = (
            (row, Query(np.frombuffer(blobs["identity"], "<f4"), self._markings(blobs)))
            for row, blobs in self.describer.describe(table)
        )
        digests = photo_digests(table)
        ruled_out = [ruled_out_by_digest(self.store, digest) for digest in digests]
        return self._answers(table.assign(digest=digests), queries, scope or Scope(), ruled_out)

    def identify_stored(self, sightings: Iterable[int], scope: Scope | None = None) -> dict[int, Answer]:
        """By number, for sightings that are in the catalogue with no name. No photo is read.

        The answers are kept across rejections and their undoing, so whoever shows one applies `heeding`.
        """
        with self._lock:
            snapshot, numbers = self.refresh(), list(sightings)
            queries = ((row, snapshot.query(number)) for row, number in enumerate(numbers))
            answers = self._answers(snapshot.rows(numbers), queries, scope or Scope(), [()] * len(numbers))
        return {numbers[row]: answer for row, answer in answers.items()}

    def second_opinion(self, sighting: int) -> tuple[Answer, Answer]:
        """For a named sighting, the answer without its encounter, and that without its whole individual.

        If the first is `known` under another name, the sighting looks misnamed. If the second is `known`,
        its best candidate is a likely duplicate of the individual.
        """
        with self._lock:
            snapshot = self.refresh()
            row, query = snapshot.rows([sighting]).iloc[0], snapshot.query(sighting)
            shelf = snapshot.shelf_holding(sighting)
            own = (shelf.sightings["identity"] == row["identity"]).to_numpy(bool)
            encounter = (shelf.sightings["encounter"] == row["encounter"]) | (
                shelf.sightings["sighting"] == sighting
            )
            without = (-1, shelf.names.get_loc(row["identity"]))
            found = shelf.gallery.evidence(
                query, shelf.likes.of(row), own & encounter.to_numpy(bool), without
            )
            first, second = (
                answer_from(shelf, shelf.calibration(self.tolerance), query, evidence) for evidence in found
            )
            return first, second

    def matching_marks(self, sighting: int, other: int) -> np.ndarray:
        """For any two sightings, as in `Candidate.marks`."""
        with self._lock:
            snapshot = self.refresh()
            query, theirs = snapshot.query(sighting), snapshot.query(other).markings
            if query.markings is None or theirs is None:
                return NO_MARKS
            shelf = snapshot.nearest_shelf(query, np.ones(len(snapshot.named), bool))[0]
            return marks_between(shelf, query.markings, theirs, snapshot.rows([sighting, other]))

    def _markings(self, blobs: dict[str, bytes]) -> Markings | None:
        return Markings.from_bytes(blobs["markings"]) if self.local else None

    def _answers(
        self,
        table: pd.DataFrame,
        queries: Iterator[tuple[int, Query]],
        scope: Scope,
        ruled_out: Sequence[Collection[str]],
    ) -> dict[int, Answer]:
        answers: dict[int, Answer] = {}
        unmatched: dict[int, tuple[Shelf, Query]] = {}
        with self._lock:
            snapshot = self.refresh()
            scope.check(snapshot.named)
            covered = scope.covers(snapshot.named)
            with progress("Identifying", len(table)) as report:
                while batch := list(islice(queries, _QUERIES_AT_ONCE)):
                    asked = [
                        snapshot.question(table.iloc[row], query, covered, self.tolerance)
                        for row, query in batch
                    ]
                    found = run_all(Question.answer, asked)
                    for (row, query), question, answer in zip(batch, asked, found, strict=True):
                        answers[row] = answer
                        if question.shelf and answer.decision == "new":
                            unmatched[row] = question.shelf, query
                    report(batch[-1][0] + 1)
            rows = list(answers)
            readable = table.iloc[rows].assign(identity=None).reset_index(drop=True)
            known = Known.from_table(readable, codes(readable, "digest"))
            found = settled(
                list(answers.values()), known.runs, known.frames, [ruled_out[row] for row in rows]
            )
            return self._grouped(dict(zip(rows, found, strict=True)), unmatched, known)

    def _grouped(
        self, answers: dict[int, Answer], unmatched: dict[int, tuple[Shelf, Query]], known: Known
    ) -> dict[int, Answer]:
        rows, is_new = (
            np.array(list(answers), int),
            np.array([one.decision == "new" for one in answers.values()], bool),
        )
        runs = np.where(known.runs >= 0, known.runs, len(rows) + np.arange(len(rows)))
        group_of = {run: run for run in runs.tolist()}
        sets: dict[tuple[Shelf, int], list[int]] = {}
        for place in np.flatnonzero(is_new).tolist():
            if rows[place] in unmatched:
                sets.setdefault((unmatched[rows[place]][0], known.species[place]), []).append(place)
        for (shelf, _), places in sets.items():
            if len(places) > 1:
                queries = [unmatched[row][1] for row in rows[places]]
                calibration = shelf.calibration(self.tolerance)
                groups = group_newcomers(
                    shelf.gallery, calibration, queries, runs[places], known.frames[places]
                )
                group_of |= dict(zip(runs[places].tolist(), groups.tolist(), strict=True))
        numbers = pd.factorize(np.array([group_of[run] for run in runs[is_new].tolist()]))[0] + 1
        grouped = zip(rows[is_new].tolist(), numbers.tolist(), strict=True)
        return answers | {row: replace(answers[row], group=number) for row, number in grouped}
