"""Liveness and readiness."""

from fastapi import APIRouter, HTTPException

from boltwatch.service.api.parameters import ThePlant
from boltwatch.service.store.database import StoreUnavailableError

STORE_PATIENCE_S = 3.0

liveness_router = APIRouter(tags=["service"])
readiness_router = APIRouter(tags=["service"])


@liveness_router.get("/healthz")
async def liveness() -> dict[str, str]:
    """Answers as long as the process does."""
    return {"status": "alive"}


@readiness_router.get("/readyz")
async def readiness(plant: ThePlant) -> dict[str, str]:
    """503, with the reasons, unless the service can take, store and report measurements."""
    try:
        troubles = await plant.switchboard.ask_store(plant.troubles, STORE_PATIENCE_S)
    except StoreUnavailableError as error:
        troubles = [str(error), *plant.stalls()]
    if troubles:
        raise HTTPException(503, "; ".join(troubles))
    return {"status": "ready"}
