"""The state of the rigs: once, or as a live stream."""

import time
from collections.abc import AsyncIterator
from dataclasses import dataclass, field
from typing import Annotated

import anyio
from fastapi import APIRouter, Depends, HTTPException, Request, Response
from fastapi.sse import EventSourceResponse, ServerSentEvent

from boltwatch.service.api.pages import page_response
from boltwatch.service.api.parameters import ThePlant, TheRig, Viewer
from boltwatch.service.api.problems import RETRY_SOON
from boltwatch.service.plant import Plant
from boltwatch.service.rigs.feed import TICK_S
from boltwatch.service.rigs.health import Health, health_of, worst_first
from boltwatch.service.store.database import StoreUnavailableError
from boltwatch.service.store.paging import Page

MAX_STREAMS = 100
STREAM_LIFE_S = 300
"""Clients then connect again, so that one that has vanished gives up its seat."""

router = APIRouter(tags=["health"])


@router.get("/rigs", response_model=Page[Health])
def list_rigs(_: Viewer, plant: ThePlant, retired: bool = False) -> Response:
    """The health of every rig that is watched, or else of every retired one, worst first."""
    posts = plant.reloader.roster.posts.values()
    rigs = [post.rig for post in posts if post.rig.settings.retired == retired]
    ranked = sorted((worst_first(health), health.model_dump_json()) for health in health_of(rigs))
    return page_response(document.encode() for _, document in ranked)


@router.get("/rigs/{rig}/health")
def read_health(_: Viewer, rig: TheRig) -> Health:
    return next(health_of([rig]))


@dataclass
class StreamFeed:
    """Streams take turns at the plant's feed, so that a slow store holds up only one thread."""

    plant: Plant
    streams: int = 0
    _turn: anyio.Lock = field(default_factory=anyio.Lock)

    async def documents(self) -> dict[str, str]:
        async with self._turn:
            readings = await anyio.to_thread.run_sync(self.plant.feed.readings)
        return {name: reading.document for name, reading in readings.items()}


async def _seat(request: Request) -> AsyncIterator[StreamFeed]:
    feed: StreamFeed = request.app.state.health_feed
    if feed.streams >= MAX_STREAMS:
        raise HTTPException(503, f"{MAX_STREAMS} live streams are open already", RETRY_SOON)
    feed.streams += 1
    try:
        yield feed
    finally:
        feed.streams -= 1


@router.get("/stream", response_class=EventSourceResponse)
async def stream_health(
    _: Viewer, feed: Annotated[StreamFeed, Depends(_seat)], request: Request
) -> AsyncIterator[ServerSentEvent]:
    """Server-sent events: `health` for each rig and each change, and `tick` with the time.

    `gone` names a rig that has been renamed or retired.
    """
    plant, ends_s = feed.plant, time.monotonic() + STREAM_LIFE_S
    sent: dict[str, str] = {}
    while not plant.stopping.is_set() and time.monotonic() < ends_s:
        if request.state.is_revoked():
            return
        try:
            documents = await feed.documents()
        except StoreUnavailableError:
            return
        for name in sent.keys() - documents.keys():
            yield ServerSentEvent(event="gone", data={"rig": name})
        for name, document in documents.items():
            if sent.get(name) != document:
                yield ServerSentEvent(event="health", raw_data=document)
        sent = documents
        yield ServerSentEvent(event="tick", data={"time": plant.clock().isoformat()})
        await anyio.sleep(TICK_S)
