"""Raw records, frequency responses and spans of results, as files to download."""

from collections.abc import AsyncIterator
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any, Literal, get_args

import anyio
from fastapi import APIRouter, Depends, HTTPException, Query, Request
from fastapi.responses import FileResponse
from pydantic import BaseModel, Field
from sqlalchemy import Connection
from starlette.types import Message, Receive, Scope, Send

from boltwatch.acquisition.files.writers.records import can_hold, write_record
from boltwatch.records.errors import BadInputError
from boltwatch.service.api.bodies import MAX_PAUSE_S
from boltwatch.service.api.parameters import Id, TheRig, Viewer
from boltwatch.service.api.problems import RETRY_SOON
from boltwatch.service.errors import NotFoundError
from boltwatch.service.export.responses import write_take_response
from boltwatch.service.export.results import ResultSpan
from boltwatch.service.store.paging import Page, Time, Until, Window
from boltwatch.service.store.recordings import (
    Recording,
    load_record,
    read_recording,
    recording_page,
)
from boltwatch.service.store.results import Result, find_result

MAX_DOWNLOADS = 4
MAX_EXPORTED_RESULTS = 250_000
"""A week of 2.5 s segments."""
_BINARY = "application/octet-stream"
_FILE: dict[int | str, dict[str, Any]] = {200: {"content": {"text/csv": {}, _BINARY: {}}}}

RecordFormat = Literal["csv", "tdms", "uff", "mat", "npz"]

router = APIRouter(prefix="/rigs/{rig}", tags=["export"])


class Download(FileResponse):
    """A finished file, so that a slow client holds nothing in the database."""

    def __init__(self, path: Path, rig: str) -> None:
        media_type = "text/csv" if path.suffix == ".csv" else _BINARY
        super().__init__(path, media_type=media_type, filename=f"{rig}-{path.name}")

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_unless_stalled(message: Message) -> None:
            with anyio.fail_after(MAX_PAUSE_S):
                await send(message)

        with suppress(TimeoutError):
            await super().__call__(scope, receive, send_unless_stalled)


async def _scratch_folder(request: Request) -> AsyncIterator[Path]:
    """One of the few places for a download, held until it has been sent."""
    downloads: anyio.CapacityLimiter = request.app.state.downloads
    ticket = object()
    try:
        downloads.acquire_on_behalf_of_nowait(ticket)
    except anyio.WouldBlock:
        raise HTTPException(503, f"{MAX_DOWNLOADS} downloads are under way", RETRY_SOON) from None
    try:
        with TemporaryDirectory(prefix="boltwatch-") as folder:
            yield Path(folder)
    except OSError as error:
        raise HTTPException(503, f"the file cannot be prepared: {error.strerror}") from error
    finally:
        downloads.release_on_behalf_of(ticket)


Scratch = Annotated[Path, Depends(_scratch_folder)]


class ListedRecording(Recording):
    formats: list[RecordFormat]
    """Those in which it can be downloaded."""
    result: Result | None
    """Null if no baseline judged it, or its result has been thinned out."""


def _listed(connection: Connection, rig_id: int, recording: Recording) -> ListedRecording:
    formats = []
    with suppress(BadInputError, NotFoundError):  # It is damaged, or has just been dropped.
        kind = recording.kind or load_record(connection, rig_id, recording.id).kind
        formats = [format for format in get_args(RecordFormat) if can_hold(f".{format}", kind)]
    return ListedRecording(
        **dict(recording),
        formats=formats,
        result=find_result(connection, rig_id, recording.stream, recording.sequence, None),
    )


@router.get("/recordings")
def list_recordings(
    _: Viewer, rig: TheRig, window: Annotated[Window, Query()]
) -> Page[ListedRecording]:
    """The recordings that are kept, newest first: of takes, around alarms, and one an hour."""
    with rig.database.read() as connection:
        page = recording_page(connection, rig.id, window)
        items = [_listed(connection, rig.id, recording) for recording in page.items]
    return Page[ListedRecording](items=items, next=page.next)


@router.get("/recordings/{recording}", response_class=FileResponse, responses=_FILE)
def download_recording(
    _: Viewer,
    rig: TheRig,
    recording: Id,
    folder: Scratch,
    format: RecordFormat = "csv",
) -> Download:
    """`npz` is Boltwatch's own record, exactly as stored. The file's name ends in its UTC time."""
    with rig.database.read() as connection:
        acquired = read_recording(connection, rig.id, recording).time
        record = load_record(connection, rig.id, recording)
    path = folder / f"recording-{recording}-{acquired:%Y%m%dT%H%M%SZ}.{format}"
    write_record(record, path, acquired)
    return Download(path, rig.name)


@router.get("/frequency-response", response_class=FileResponse, responses=_FILE)
def download_frequency_response(
    _: Viewer,
    rig: TheRig,
    folder: Scratch,
    format: RecordFormat = "csv",
    take: Annotated[int | None, Query(ge=1, lt=2**31)] = None,
) -> Download:
    """With phase and coherence, averaged over a take: by default the newest.

    The header `Boltwatch-Warning` names any peak that the take is too short for.
    """
    path = folder / f"frequency-response.{format}"
    averaged = write_take_response(rig.database, rig.id, take, path, rig.settings.reference)
    download = Download(path, rig.name)
    if averaged.shortfall:
        download.headers["Boltwatch-Warning"] = averaged.shortfall
    return download


class ResultExport(BaseModel, frozen=True, use_attribute_docstrings=True):
    format: Literal["csv", "tdms", "uff", "mat"] = "csv"
    """UFF holds the numbers only."""
    since: Time | None = None
    until: Until | None = None
    rescored_by: int | None = Field(default=None, ge=1, lt=2**31)
    """Export the results as this baseline version rescored them."""


@router.get("/results/export", response_class=FileResponse, responses=_FILE)
def download_results(
    _: Viewer, rig: TheRig, export: Annotated[ResultExport, Query()], folder: Scratch
) -> Download:
    """One table, oldest first, of up to 250,000 results. `Boltwatch-Warning` tells of none."""
    span = ResultSpan(
        rig.database, rig.id, export.since, export.until, export.rescored_by, rig.settings
    )
    count = span.count(MAX_EXPORTED_RESULTS + 1)
    if count > MAX_EXPORTED_RESULTS:
        raise BadInputError(
            f"the span holds over {MAX_EXPORTED_RESULTS:,} results: shorten it with since and "
            "until, or use `boltwatch export results`"
        )
    path = folder / f"results.{export.format}"
    span.write(path)
    download = Download(path, rig.name)
    if not count:
        download.headers["Boltwatch-Warning"] = "there are no results in that span"
    return download
