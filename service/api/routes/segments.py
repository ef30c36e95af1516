"""Measurements coming in, from people and from remote workers."""

import hashlib
import zlib
from contextlib import AbstractContextManager, nullcontext, suppress
from datetime import timedelta
from typing import Annotated, Self

from anyio import to_thread
from fastapi import APIRouter, Depends, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field, FiniteFloat, TypeAdapter, ValidationError, model_validator

from boltwatch.acquisition.files.options import ReadOptions
from boltwatch.acquisition.files.text import check_encoding
from boltwatch.records.errors import BadInputError
from boltwatch.records.format import MEDIA_TYPE, TooManyValuesError, decode_upload
from boltwatch.records.record import (
    MAX_VALUES,
    Conditions,
    FeatureRecord,
    Gap,
    Record,
    Segment,
    TimeRecord,
)
from boltwatch.service.api.bodies import read_whole
from boltwatch.service.api.file_reader import FileReader
from boltwatch.service.api.parameters import Body, Label, Note, ThePost, Uploader
from boltwatch.service.errors import describe_invalid
from boltwatch.service.rigs.pipeline import Receipt
from boltwatch.service.store.paging import Time
from boltwatch.service.store.results import Result

_CLOCK_ALLOWANCE = timedelta(minutes=5)
_ORDINARY_VALUES = 2**21
"""Records with more take turns with files, since a controller has the memory for only one."""
_FEATURES = TypeAdapter(Annotated[dict[Label, FiniteFloat], Field(min_length=1, max_length=1000)])
_BINARY = {"schema": {"type": "string", "format": "binary"}}
_UPLOAD_BODY = {
    "required": True,
    "content": {
        "application/octet-stream": _BINARY,
        MEDIA_TYPE: _BINARY,
        "application/json": {"schema": _FEATURES.json_schema()},
    },
}

router = APIRouter(prefix="/rigs/{rig}", tags=["segments"])


class Upload(BaseModel, frozen=True, allow_inf_nan=False, use_attribute_docstrings=True):
    stream: str | None = Field(default=None, pattern=r"^[A-Za-z0-9_.-]{1,64}$")
    """With `sequence`, names the segment. Without them, its content and `time` do."""
    sequence: int | None = Field(default=None, ge=0, lt=2**53)
    time: Time | None = None
    """When it was acquired. By default, now."""
    from_logger: bool = False
    """It is forwarded with all that a logger writes, so no take keeps it unless it is newer."""
    temperature_c: float | None = Field(default=None, ge=-273.15, le=2000)
    speed_rpm: float | None = Field(default=None, ge=0)
    """Of the machine. 0 says that it is off."""
    filename: str = Field(default="", max_length=255)
    """Its extension helps with a format that cannot be told from the content."""
    sample_rate_hz: float | None = Field(default=None, gt=0, le=1e9)
    """For a file that states no rate, or none in a known unit."""
    channels: str = Field(default="", max_length=2000)
    """Those of the file to use, by name or by number from 0, with commas between."""
    unit: list[Annotated[str, Field(max_length=200, pattern=r"^.+=.+$")]] = []
    """For a channel with no unit or a wrong one, as in `tip=mm/s`. May be repeated."""
    encoding: str | None = Field(default=None, max_length=40)
    """Of text that is neither Unicode nor Windows-1252, such as `cp1251`."""

    @model_validator(mode="after")
    def _is_named_in_full(self) -> Self:
        if self.stream is not None and self.sequence is None:
            raise ValueError("a stream needs a sequence number")
        return self

    def read_options(self) -> ReadOptions:
        pairs = (each.rpartition("=") for each in self.unit)
        return ReadOptions(
            channels=tuple(filter(None, map(str.strip, self.channels.split(",")))),
            sample_rate_hz=self.sample_rate_hz,
            units={name.strip(): unit.strip() for name, _, unit in pairs},
            encoding=check_encoding(self.encoding) if self.encoding else None,
        )

    def identity(self, body: bytes) -> tuple[str, int]:
        if self.sequence is not None:
            return self.stream or "upload", self.sequence
        digest = hashlib.sha256(body)
        # Two recordings of one file are two segments.
        digest.update(f"{self.time}{self.channels}".encode())
        return f"upload-{digest.hexdigest()[:32]}", 0


_UPLOAD_QUERY = [
    {"name": name, "in": "query", "required": False, "schema": schema}
    | ({"description": schema["description"]} if "description" in schema else {})
    for name, schema in Upload.model_json_schema()["properties"].items()
]


async def _upload(request: Request) -> Upload:
    """FastAPI would inspect each field's type at every upload, which takes ten times as long."""
    query = request.query_params
    try:
        return Upload.model_validate({**query, "unit": query.getlist("unit")})
    except ValidationError as error:
        placed = [one | {"loc": ("query", *one["loc"])} for one in error.errors()]
        raise RequestValidationError(placed) from None


@router.post(
    "/segments",
    status_code=201,
    response_model=Result,
    responses={
        200: {"description": "It came before; this is its result", "model": Result},
        202: {
            "description": "Accepted with no result: there is no baseline yet, or it was dropped"
        },
    },
    openapi_extra={"requestBody": _UPLOAD_BODY, "parameters": _UPLOAD_QUERY},
)
async def submit_segment(
    caller: Uploader,
    post: ThePost,
    upload: Annotated[Upload, Depends(_upload)],
    request: Request,
) -> Response:
    """Score and store a measurement: any file that `inspect` reads, or a JSON row of features."""
    now = post.rig.clock()
    if upload.time and upload.time > now + _CLOCK_ALLOWANCE and caller.role != "worker":
        raise BadInputError(f"time is {upload.time - now} ahead of the service's clock: use UTC")
    body = await read_whole(request)
    media_type = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    state = request.app.state

    def submit(max_values: int, turn: AbstractContextManager[object]) -> Receipt:
        record = _read_body(body, media_type, upload, state.file_reader, max_values)
        record = record.under(Conditions(None, upload.temperature_c, upload.speed_rpm))
        segment = Segment(*upload.identity(body), upload.time or now, record, upload.from_logger)
        # Of the samples alone: a worker's spool may word the same header differently.
        content = record.samples.ravel().data if isinstance(record, TimeRecord) else body
        return post.pipeline.submit(segment, zlib.crc32(content), turn)

    receipt = None
    # A file that is slow to read never holds up an ordinary segment.
    if media_type in (MEDIA_TYPE, "application/json"):
        with suppress(TooManyValuesError):
            receipt = await to_thread.run_sync(
                submit, _ORDINARY_VALUES, state.scoring_turn, limiter=state.upload_threads
            )
    receipt = receipt or await to_thread.run_sync(
        submit, MAX_VALUES, nullcontext(), limiter=state.file_thread
    )
    if receipt.result is None:
        return Response(status_code=202)
    status = 200 if receipt.is_repeat else 201
    return Response(receipt.result.model_dump_json(), status, media_type="application/json")


def _read_body(
    body: bytes, media_type: str, upload: Upload, files: FileReader, max_values: int
) -> Record:
    if not body:
        raise BadInputError("the body is empty: send the measurement's file as the body")
    if media_type.startswith("multipart/"):
        raise BadInputError("send the file itself as the body, not a form that holds it")
    if media_type == MEDIA_TYPE:
        return decode_upload(body, max_values)
    if media_type == "application/json":
        try:
            return FeatureRecord(_FEATURES.validate_json(body))
        except ValidationError as error:
            detail = describe_invalid(error.errors()[:5])
            raise BadInputError(f'JSON must be a row like {{"f1_hz": 21.9}}: {detail}') from None
    return files.read(body, upload.filename, upload.read_options())


class GapReport(Body):
    id: Label
    start: Time
    end: Time
    cause: Note


@router.post("/gaps", status_code=204)
def record_gap(_: Uploader, post: ThePost, gap: GapReport) -> None:
    """Record lost signal. The same `id` again can only lengthen the gap."""
    post.pipeline.record_gap(Gap(**dict(gap)))
