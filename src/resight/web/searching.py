"""The route that finds sightings by a description."""

from fastapi import APIRouter
from pydantic import BaseModel, Field

from resight.web.shapes import Bench, Limit, Read, Sighting
from resight.workflows.app.background import Progress

router = APIRouter(tags=["Searching"])


class Wanted(BaseModel):
    description: str
    top: Limit = 20


class Hit(BaseModel):
    score: float = Field(description="A cosine. It orders the hits, and is no probability.")
    sighting: Sighting


class Hits(Read):
    hits: list[Hit]
    is_loading: bool = Field(description="The model is not ready, and there are no hits yet.")
    indexing: Progress | None = Field(description="While it is there, only so many sightings were searched.")


@router.post("/search")
def search(bench: Bench, wanted: Wanted) -> Hits:
    """The sightings that fit a description, best first. Ask again while `is_loading` or `indexing`."""
    revision, found = bench.store.revision, bench.searches.ask(wanted.description, wanted.top)
    sightings = Sighting.by_number(bench.store, found.scores)
    hits = [Hit(score=found.scores[number], sighting=sighting) for number, sighting in sightings.items()]
    return Hits(revision=revision, hits=hits, is_loading=found.is_loading, indexing=found.indexing)
