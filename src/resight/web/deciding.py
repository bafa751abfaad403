"""Routes that change the catalogue. Each is one decision, and one method of `resight.Catalog`."""

from typing import Annotated, Literal

from fastapi import APIRouter
from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from resight.catalog.editing import Outcome
from resight.web.shapes import Bench, Number

router = APIRouter(prefix="/decisions", tags=["Deciding"])

Text = Annotated[str, Field(max_length=500), AfterValidator(lambda text: text.encode().decode())]
Numbers = Annotated[list[Number], Field(min_length=1)]
Box = tuple[float, float, float, float]


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid")


class _Seen(_Strict):
    seen: Number = Field(description="The `revision` of the answer that this decision rests on.")


class Chosen(_Seen):
    sightings: Numbers


class Naming(Chosen):
    identity: Text | None = Field(None, description="Left out, it is a new individual with a made-up name.")


class Rejecting(_Seen):
    sighting: Number
    identity: Text


class Renaming(_Seen):
    identity: Text
    new_name: Text


class Merging(_Seen):
    identity: Text
    into: Text


class Splitting(Chosen):
    identity: Text
    new_name: Text | None = None


class Correcting(Chosen):
    details: dict[Literal["side", "species", "date", "site", "encounter"], Text | None]


class Boxing(_Seen):
    sighting: Number
    bbox: Box | None = Field(description="x, y, width and height in pixels; null for the whole photo.")


class AddingBox(_Strict):
    sighting: Number
    bbox: Box


class Undoing(_Strict):
    decision: Number = Field(description="There is no 'latest', which might be another person's.")


@router.post("/name")
def name(bench: Bench, body: Naming) -> Outcome:
    """Give sightings to an individual, known or new. This also moves them from another."""
    return bench.catalog.name(**dict(body))


@router.post("/reject")
def reject(bench: Bench, body: Rejecting) -> Outcome:
    """Record that a sighting is not this individual."""
    return bench.catalog.reject(**dict(body))


@router.post("/unname")
def unname(bench: Bench, body: Chosen) -> Outcome:
    """Take the name from sightings, which sends them back to review."""
    return bench.catalog.unname(**dict(body))


@router.post("/rename")
def rename(bench: Bench, body: Renaming) -> Outcome:
    """Rename an individual."""
    return bench.catalog.rename(**dict(body))


@router.post("/merge")
def merge(bench: Bench, body: Merging) -> Outcome:
    """Join two individuals under the second name."""
    return bench.catalog.merge(**dict(body))


@router.post("/split")
def split(bench: Bench, body: Splitting) -> Outcome:
    """Make a new individual of some sightings of another."""
    return bench.catalog.split(**dict(body))


@router.post("/remove")
def remove(bench: Bench, body: Chosen) -> Outcome:
    """Take sightings out. Their photos stay on the disk."""
    return bench.catalog.remove(**dict(body))


@router.post("/correct")
def correct(bench: Bench, body: Correcting) -> Outcome:
    """Set details of sightings. Null clears one."""
    details = {str(column): value for column, value in body.details.items()}
    return bench.catalog.correct(body.sightings, seen=body.seen, **details)


@router.post("/set-box")
def set_box(bench: Bench, body: Boxing) -> Outcome:
    """Change a sighting's box."""
    return bench.catalog.set_box(**dict(body))


@router.post("/add-box")
def add_box(bench: Bench, body: AddingBox) -> Outcome:
    """Add another animal in a sighting's photo."""
    return bench.catalog.add_box(**dict(body))


@router.post("/undo")
def undo(bench: Bench, body: Undoing) -> Outcome:
    """Take a decision back, unless a later one rests on it."""
    return bench.catalog.undo(body.decision)
