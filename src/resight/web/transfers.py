"""Routes that bring photos in, and take exports out."""

from datetime import date
from typing import Annotated

from fastapi import APIRouter, Query, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import FileResponse
from pydantic import Base64Bytes, BaseModel, ConfigDict, Field

from resight.web.shapes import PHOTO_BODY, Bench, save_body
from resight.workflows.app.downloads import Download, Format
from resight.workflows.app.intake import Meaning, Report

router = APIRouter(tags=["Uploads and exports"])


class Stored(BaseModel):
    path: str = Field(description="Its place in the upload's folder.")


class Export(BaseModel):
    model_config = ConfigDict(extra="forbid")

    format: Format
    sites: Base64Bytes | None = Field(None, description="The table of sites, CSV or xlsx, in Base64.")
    coordinates: bool = Field(False, description="Whether positions may leave the catalogue.")
    occasion: str | None = Field(
        None, max_length=8, description="day, week, month, year or a number of days."
    )
    start: date | None = None
    end: date | None = None
    side: str | None = None
    species: str | None = None
    scientific_name: str | None = None


@router.post("/uploads")
def begin(bench: Bench) -> Report:
    """Start an upload. Send its photos one by one, and then add it."""
    return bench.intake.begin()


@router.post("/uploads/{key}/photos", openapi_extra=PHOTO_BODY)
async def send_photo(
    bench: Bench, request: Request, key: str, name: Annotated[str, Query(max_length=1000)]
) -> Stored:
    """`name` is what the photo was called, with any folders. It is stored under a safe form of that."""
    upload = bench.intake.upload(key)
    with upload.arriving(name, int(request.headers.get("content-length", 0))) as scratch:
        await save_body(request, scratch)
        return Stored(path=await run_in_threadpool(upload.keep, scratch, name))


@router.post("/uploads/{key}/add")
def add(bench: Bench, key: str, meaning: Meaning) -> Report:
    """Add an upload's photos in the background. With subfolders, `folders` must say what they mean."""
    return bench.intake.add(key, meaning)


@router.post("/uploads/{key}/stop", status_code=204)
def stop(bench: Bench, key: str) -> None:
    """Stop an add after its next few photos. Nothing of it shows, and adding it again carries on."""
    bench.intake.stop(key)


@router.get("/uploads")
def uploads(bench: Bench) -> list[Report]:
    """The unfinished uploads, and those added since the server started."""
    return bench.intake.reports()


@router.delete("/uploads/{key}", status_code=204)
def discard(bench: Bench, key: str) -> None:
    """Forget an upload. Its photos are deleted, unless the catalogue holds them."""
    bench.intake.discard(key)


@router.post("/exports")
def export(bench: Bench, body: Export) -> Download:
    """Prepare an export. The options are those of `resight catalog export`."""
    options = dict(body)
    return bench.downloads.prepare(options.pop("format"), **options)


@router.get("/exports/{key}", response_class=FileResponse)
def download(bench: Bench, key: str) -> FileResponse:
    """Fetch a prepared export."""
    file = bench.downloads.file(key)
    return FileResponse(file, filename=file.name)
