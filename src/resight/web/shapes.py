"""What several routes take and give."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import anyio
from fastapi import Depends, Request
from pydantic import BaseModel, Field

from resight.catalog import browsing
from resight.catalog.store import Store
from resight.errors import InputError
from resight.workflows.app.workbench import Workbench


async def _bench(request: Request) -> Workbench:
    """A page says which catalogue it shows, since another may be served at its address by now."""
    bench = request.app.state.bench
    if request.headers.get("resight-catalog", bench.key) != bench.key:
        raise InputError("Another catalogue is served at this address now. Reload the page.")
    return bench


Bench = Annotated[Workbench, Depends(_bench)]
Number = Annotated[int, Field(ge=0, lt=2**53)]
Limit = Annotated[int, Field(ge=1, le=500)]
PHOTO_BODY = {
    "requestBody": {
        "required": True,
        "content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}},
    }
}


class Read(BaseModel):
    revision: int = Field(description="Send it as `seen` with a decision that rests on this answer.")


class Sighting(BaseModel):
    number: int
    identity: str | None
    file_name: str
    frame: int | None = Field(description="From 0, if the file is a video.")
    photo_size: tuple[int, int] = Field(description="Width and height of the upright photo.")
    bbox: tuple[float, ...] | None = Field(description="x, y, width and height in its pixels.")
    side: str | None
    species: str | None
    date: str | None
    site: str | None
    encounter: str | None
    digest: str = Field(description="It changes with the picture.")

    @classmethod
    def of(cls, found: browsing.Sighting) -> "Sighting":
        fields: dict[str, Any] = vars(found) | found.details
        return cls(**fields, file_name=Path(found.file).name)

    @classmethod
    def by_number(cls, store: Store, numbers: Iterable[int]) -> dict[int, "Sighting"]:
        """Without those that another client has just removed."""
        found = {}
        for number in numbers:
            with suppress(InputError):
                found[number] = cls.of(browsing.sighting(store, number))
        return found


async def save_body(request: Request, file: Path) -> None:
    async with await anyio.open_file(file, "wb") as out:
        async for chunk in request.stream():
            await out.write(chunk)
