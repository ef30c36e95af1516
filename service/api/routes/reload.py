"""Applying the configuration file without a restart."""

from fastapi import APIRouter

from boltwatch.service.api.parameters import Operator, ThePlant
from boltwatch.service.reloading.reloader import Reload

router = APIRouter(tags=["service"])


@router.post("/reload")
def reload(caller: Operator, plant: ThePlant) -> Reload:
    """Read the service's configuration file again, and apply it. A refusal changes nothing.

    The answer waits for the shakers that must stop.
    """
    return plant.reloader.reload(caller.name)
