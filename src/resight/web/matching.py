"""Routes that ask for the machine's opinion. None of them names anybody."""

import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Literal, TypeVar

from fastapi import APIRouter, Query, Request
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, Field

from resight.catalog import browsing
from resight.web.shapes import PHOTO_BODY, Bench, Limit, Number, Read, Sighting, save_body
from resight.workflows.app.advice import Answer, Candidate
from resight.workflows.app.doubts import Findings
from resight.workflows.app.groups import Group
from resight.workflows.app.uploads import called

router = APIRouter(tags=["Matching"])

_Result = TypeVar("_Result")
_MOST_DOUBTS = 40
Box = Annotated[str | None, Query(description="x,y,width,height in pixels of the upright photo.")]


class Embedding(BaseModel):
    vector: list[float] = Field(description="Of unit length, by the catalogue's model.")


class Waiting(Read):
    sightings: list[int]


class Card(Read):
    sighting: Sighting
    decision: str
    probability_new: float | None
    note: str | None
    skipped: bool
    candidates: list[Candidate]
    sightings: dict[int, Sighting] = Field(description="Those that the candidates name.")


class Marks(BaseModel):
    marks: list[tuple[float, float, float, float, float]] = Field(
        description="x and y in this sighting and in the other, in fractions of their pictures; a strength."
    )


class Groups(Read):
    groups: list[Group]
    total: int
    sightings: dict[int, Sighting]


class Doubts(Read):
    findings: Findings
    is_outdated: bool
    sightings: dict[int, Sighting]


@router.post("/identify", openapi_extra=PHOTO_BODY)
async def identify(
    bench: Bench,
    request: Request,
    bbox: Box = None,
    side: Literal["left", "right", "front", "back", "top"] | None = None,
    species: str | None = None,
) -> Answer:
    """Say who is in a photo, which is the request's body. The catalogue does not keep it."""
    return await _with_photo(request, lambda file: bench.adviser.identify(file, bbox, side, species))


@router.post("/embed", openapi_extra=PHOTO_BODY)
async def embed(bench: Bench, request: Request, bbox: Box = None) -> Embedding:
    """The vector of a photo, which is the request's body."""
    return Embedding(vector=await _with_photo(request, lambda file: bench.adviser.embed(file, bbox)))


@router.get("/queue")
def queue(bench: Bench, limit: Limit = 10) -> Waiting:
    """The first unnamed sightings, surest first."""
    return Waiting(revision=bench.store.revision, sightings=bench.queue.head(limit))


@router.post("/queue/{number}/skip", status_code=204)
def skip(bench: Bench, number: Number) -> None:
    """Send a sighting to the back of the queue."""
    bench.queue.skip(number)


@router.get("/sightings/{number}/candidates")
def candidates(bench: Bench, number: Number) -> Card:
    """Who an unnamed sighting may be, best first. `probability` is null until there are enough names."""
    revision, sighting = bench.store.revision, Sighting.of(browsing.sighting(bench.store, number))
    answer = bench.opinions.answer(number)
    found = answer.candidates
    sightings = Sighting.by_number(bench.store, (candidate.sighting for candidate in found))
    return Card(
        revision=revision,
        sighting=sighting,
        decision=answer.decision,
        probability_new=answer.probability_new,
        note=answer.note,
        skipped=bench.queue.is_skipped(number),
        candidates=[candidate for candidate in found if candidate.sighting in sightings],
        sightings=sightings,
    )


@router.get("/sightings/{number}/marks/{other}")
def marks(bench: Bench, number: Number, other: Number) -> Marks:
    """The marks that two sightings share, strongest first."""
    return Marks(marks=bench.adviser.marks(number, other))


@router.get("/groups")
def groups(bench: Bench, skip: Number = 0, limit: Limit = 1) -> Groups:
    """Unnamed sightings that look like one animal, largest group first."""
    revision, (found, total) = bench.store.revision, bench.groups.page(skip, limit)
    sightings = Sighting.by_number(bench.store, (number for group in found for number in group.sightings))
    return Groups(revision=revision, groups=found, total=total, sightings=sightings)


@router.post("/doubts", status_code=202)
def check(bench: Bench) -> None:
    """Start to match each named sighting against the other individuals."""
    bench.doubts.check()


@router.get("/doubts")
def doubts(bench: Bench) -> Doubts:
    """Likely duplicates and sightings that look misnamed, as far as the check has come."""
    revision, found = bench.store.revision, bench.doubts.findings(_MOST_DOUBTS)
    pairs = ((doubt.sighting, doubt.rival.sighting) for doubt in found.duplicates + found.misnamed)
    return Doubts(
        revision=revision,
        findings=found,
        is_outdated=found.as_of != browsing.latest_decision(bench.store),
        sightings=Sighting.by_number(bench.store, (number for pair in pairs for number in pair)),
    )


async def _with_photo(request: Request, use: Callable[[Path], _Result]) -> _Result:
    with tempfile.TemporaryDirectory(prefix="resight-") as folder:
        file = Path(folder).resolve() / "photo.jpg"  # the decoder goes by the content
        await save_body(request, file)
        with called(file, "the photo"):
            return await run_in_threadpool(use, file)
