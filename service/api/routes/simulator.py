"""Reading and adjusting a simulated rig."""

from typing import Annotated, Any

from fastapi import APIRouter
from fastapi import Body as JsonBody

from acquisition.backends.simulator.state import SimulatorState
from service.api.parameters import Operator, ThePlant, TheRig, Viewer

router = APIRouter(prefix="/rigs/{rig}", tags=["acquisition"])


@router.get("/simulator")
def read_simulator(_: Viewer, plant: ThePlant, rig: TheRig) -> SimulatorState:
    return plant.control(rig).simulator_state()


@router.patch("/simulator")
def adjust_simulator(
    caller: Operator,
    plant: ThePlant,
    rig: TheRig,
    changes: Annotated[dict[str, Any], JsonBody(examples=[{"torque_nm": 0.3}])],
) -> SimulatorState:
    """Change any of the keys that reading gives. The rest stay as they are."""
    return plant.control(rig).adjust_simulator(changes, caller.name)
