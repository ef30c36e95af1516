"""Bounds on what requests may send: each body, all bodies together, and their pace."""

import asyncio
import io
from dataclasses import dataclass

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from boltwatch.service.api.problems import RETRY_SOON

MAX_JSON_BYTES = 64 * 2**10
MAX_UPLOAD_BYTES = 129 * 2**20
"""Room for the largest segment that a worker may take, with its header."""
MAX_BYTES_IN_FLIGHT = 256 * 2**20
MAX_UPLOADS_IN_FLIGHT = 200
"""Fewer than the connections, so that a flood of uploads leaves some for a stop."""
MAX_PAUSE_S = 30
_UPLOAD_PATHS = ("/segments", "/baselines/import")


@dataclass
class BoundedBodies:
    app: ASGIApp
    bytes_in_flight: int = 0
    uploads_in_flight: int = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["method"] in ("GET", "HEAD"):
            return await self.app(scope, receive, send)
        is_upload = scope["path"].endswith(_UPLOAD_PATHS)
        limit = MAX_UPLOAD_BYTES if is_upload else MAX_JSON_BYTES
        declared = int(Headers(scope=scope).get("content-length", 0))
        received = 0
        is_one_too_many = is_upload and self.uploads_in_flight >= MAX_UPLOADS_IN_FLIGHT

        async def bounded_receive() -> Message:
            nonlocal received
            _check_size(declared, limit)
            if is_one_too_many:
                raise HTTPException(503, "too many uploads are waiting", RETRY_SOON)
            try:
                async with asyncio.timeout(MAX_PAUSE_S):
                    message = await receive()
            except TimeoutError:
                raise HTTPException(408, f"the body paused for {MAX_PAUSE_S} s") from None
            size = len(message.get("body", b""))
            received += size
            self.bytes_in_flight += size
            _check_size(received, limit)
            if is_upload and self.bytes_in_flight > MAX_BYTES_IN_FLIGHT:
                raise HTTPException(503, "too much is being uploaded at once", RETRY_SOON)
            return message

        self.uploads_in_flight += is_upload
        try:
            await self.app(scope, bounded_receive, send)
        finally:
            self.uploads_in_flight -= is_upload
            self.bytes_in_flight -= received


async def read_whole(request: Request) -> bytes:
    """Takes half the memory of `request.body()`, which keeps every piece until it joins them."""
    body = io.BytesIO()
    async for piece in request.stream():
        body.write(piece)
    return body.getvalue()


def _check_size(size: int, limit: int) -> None:
    if size > limit:
        raise HTTPException(413, f"the body is larger than the limit of {limit:,} bytes")
