"""Routes that read the catalogue. Each takes the revision first, so that it is never newer than the rest."""

from contextlib import suppress
from typing import Literal

from fastapi import APIRouter, Response

from resight.catalog import browsing, names
from resight.errors import InputError
from resight.web.shapes import Bench, Limit, Number, Read, Sighting
from resight.workflows.app.background import Progress
from resight.workflows.app.overview import Overview
from resight.workflows.app.pictures import enlarged_jpeg
from resight.workflows.app.uploads import MOST_BYTES

router = APIRouter(tags=["Browsing"])


class Status(Read):
    catalog: str
    key: str
    model: str
    markings: bool
    has_names: bool
    unnamed: int
    adding: Progress | None
    matching: Progress | None
    indexing: Progress | None
    search_model: str
    fault: str | None
    most_photo_bytes: int


class Figures(Read):
    overview: Overview


class Individuals(Read):
    individuals: list[browsing.Individual]
    covers: dict[int, Sighting]


class Individual(Read):
    name: str
    sightings: int
    timeline: list[browsing.Visit]


class Sightings(Read):
    sightings: list[Sighting]


class OneSighting(Read):
    sighting: Sighting
    beside: list[Sighting]


class Log(Read):
    decisions: list[browsing.Decision]


@router.get("/status")
def status(bench: Bench) -> Status:
    """What waits for review, and what goes on in the background."""
    store = bench.store
    return Status(
        revision=store.revision,
        catalog=store.path.stem,
        key=bench.key,
        model=store.model,
        markings="markings" in store.fingerprints,
        has_names=bool(browsing.individuals(store, limit=1)),
        unnamed=browsing.count_unnamed(store),
        adding=bench.intake.underway(),
        matching=bench.queue.progress,
        indexing=bench.searches.progress,
        search_model=bench.searches.model,
        fault=bench.queue.fault or bench.doubts.fault or bench.searches.fault,
        most_photo_bytes=MOST_BYTES,
    )


@router.get("/overview")
def overview(bench: Bench) -> Figures:
    """Counts, and the discovery curve."""
    return Figures(revision=bench.store.revision, overview=bench.overviews.current())


@router.get("/individuals")
def individuals(bench: Bench, search: str = "", after: str = "", limit: Limit = 60) -> Individuals:
    """By name. `search` is any part of one; `after` is the last name of the page before."""
    revision, found = bench.store.revision, browsing.individuals(bench.store, search, after, limit)
    covers = Sighting.by_number(bench.store, (individual.cover for individual in found))
    return Individuals(revision=revision, individuals=found, covers=covers)


@router.get("/individual")
def individual(bench: Bench, name: str) -> Individual:
    """One individual, with the days and sites at which it was seen."""
    revision, found = bench.store.revision, names.existing(bench.store, name)
    timeline = browsing.timeline(bench.store, name)
    return Individual(revision=revision, name=found["name"], sightings=found["sightings"], timeline=timeline)


@router.get("/sightings")
def sightings(
    bench: Bench, identity: str | None = None, unnamed: bool = False, after: Number = 0, limit: Limit = 60
) -> Sightings:
    """By number: all, an individual's, or the unnamed. `after` is the last number of the page before."""
    revision = bench.store.revision
    found = browsing.sightings(bench.store, identity, unnamed=unnamed, after=after, limit=limit)
    return Sightings(revision=revision, sightings=[Sighting.of(sighting) for sighting in found])


@router.get("/sightings/{number}")
def sighting(bench: Bench, number: Number) -> OneSighting:
    """One sighting, with the others in its photo."""
    revision, found = bench.store.revision, browsing.sighting(bench.store, number)
    beside = Sighting.by_number(bench.store, browsing.in_same_photo(bench.store, number))
    return OneSighting(revision=revision, sighting=Sighting.of(found), beside=list(beside.values()))


@router.get("/sightings/{number}/picture", response_class=Response)
def picture(
    bench: Bench, number: Number, size: Literal["small", "large", "whole"] = "small", digest: str = ""
) -> Response:
    """A JPEG with no metadata: the sighting's box, or its whole photo. With `digest`, it may be cached."""
    is_current = digest == browsing.sighting(bench.store, number).digest
    headers = {"Cache-Control": "private, max-age=86400" if is_current else "no-store"}
    if size == "whole":
        return Response(enlarged_jpeg(bench.store, number, whole_photo=True), 200, headers, "image/jpeg")
    if size == "large":
        with suppress(InputError):  # with the photos' disk unplugged, thumbnails still allow a review
            return Response(enlarged_jpeg(bench.store, number), 200, headers, "image/jpeg")
        headers = {"Cache-Control": "no-store"}
    return Response(bench.store.thumbnail(number), 200, headers, "image/jpeg")


@router.get("/log")
def log(bench: Bench, before: Number | None = None, limit: Limit = 60) -> Log:
    """Decisions, latest first."""
    return Log(revision=bench.store.revision, decisions=browsing.decisions(bench.store, before, limit))
