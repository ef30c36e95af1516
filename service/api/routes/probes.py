"""How the service itself stands: liveness, readiness, and what Prometheus scrapes."""

from functools import partial

from anyio import to_thread
from fastapi import APIRouter, HTTPException
from fastapi.responses import PlainTextResponse

from boltwatch.service.api.metrics import render_metrics
from boltwatch.service.api.parameters import BEARER, ThePlant, Viewer
from boltwatch.service.api.problems import DOCUMENTED_PROBLEMS
from boltwatch.service.store.database import StoreUnavailableError

STORE_PATIENCE_S = 3.0

liveness_router = APIRouter(tags=["service"])
"""Apart, since it is also served while there is no store."""
router = APIRouter(tags=["service"])


@liveness_router.get("/healthz")
async def liveness() -> dict[str, str]:
    """Answers as long as the process does."""
    return {"status": "alive"}


@router.get("/readyz")
async def readiness(plant: ThePlant) -> dict[str, str]:
    """503, with the reasons, unless the service can take, store and report measurements."""
    try:
        troubles = await plant.switchboard.ask_store(plant.troubles, STORE_PATIENCE_S)
    except StoreUnavailableError as error:
        troubles = [str(error), *plant.stalls()]
    if troubles:
        raise HTTPException(503, "; ".join(troubles))
    return {"status": "ready"}


@router.get(
    "/metrics",
    response_class=PlainTextResponse,
    dependencies=[BEARER],
    responses=DOCUMENTED_PROBLEMS,
)
async def read_metrics(_: Viewer, plant: ThePlant) -> PlainTextResponse:
    """In Prometheus's text format."""
    try:
        troubles = await plant.switchboard.ask_store(plant.troubles, STORE_PATIENCE_S)
    except StoreUnavailableError:  # A scrape must not wait for it, or the stall would go unseen.
        text = render_metrics(plant, is_ready=False, reads_store=False)
    else:
        render = partial(render_metrics, plant, is_ready=not troubles, reads_store=True)
        text = await to_thread.run_sync(render)
    return PlainTextResponse(text, media_type="text/plain; version=0.0.4")
