"""What Prometheus scrapes."""

from functools import partial

from anyio import to_thread
from fastapi import APIRouter
from fastapi.responses import PlainTextResponse

from boltwatch.service.api.metrics import render_metrics
from boltwatch.service.api.parameters import BEARER, ThePlant, Viewer
from boltwatch.service.api.problems import DOCUMENTED_PROBLEMS
from boltwatch.service.api.routes.probes import STORE_PATIENCE_S
from boltwatch.service.store.database import StoreUnavailableError

router = APIRouter(tags=["service"], dependencies=[BEARER], responses=DOCUMENTED_PROBLEMS)


@router.get("/metrics", response_class=PlainTextResponse)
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
