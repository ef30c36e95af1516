"""What a rig's configuration says about its structure, and a simulated rig's state."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter
from fastapi import Body as JsonBody

from boltwatch.acquisition.backends.settings import Simulation
from boltwatch.acquisition.backends.simulator.state import Fault, ForcingKind, SimulatorState
from boltwatch.acquisition.programmes.settings import Excitation
from boltwatch.acquisition.worker.settings import LevelUnit
from boltwatch.models.registry import detector_names
from boltwatch.service.api.parameters import Operator, ThePlant, TheRig, Viewer, Worker
from boltwatch.service.store.paging import Stored

router = APIRouter(prefix="/rigs/{rig}", tags=["acquisition"])


class SimulatorSetup(Stored):
    forcing: ForcingKind
    channel_count: int
    """How many `sensor_gains` it takes."""
    faults: list[Fault]
    hammer: Literal["none", "automatic", "manual"]


class Setup(Stored):
    structure: Literal["lap-joint", "cantilever"] | None = None
    """Null unless the rig is simulated, or declared to be a cantilever."""
    length_mm: float | None = None
    thickness_mm: float | None = None
    simulator: SimulatorSetup | None = None
    """Null unless the rig is simulated."""
    excitation: Excitation | None
    """Null if the rig drives no shaker."""
    driven_band_hz: tuple[float, float] | None = None
    """Where the shaker's noise, steps or sweeps lie, and so where a response means something."""
    hits: int | None = None
    """How many make one test; null unless the rig waits for hits."""
    level_unit: LevelUnit | None = None
    """Of `level_rms`; null if only the records know it."""
    commissioning_segments: int
    detectors: list[str]
    """Those that a training may ask for, plug-ins included."""


@router.get("/setup")
def read_setup(_: Viewer, rig: TheRig) -> Setup:
    settings = rig.settings
    acquisition = settings.acquisition.with_rig_band() if settings.acquisition else None
    setup = Setup(
        excitation=acquisition.excitation if acquisition and acquisition.shakes else None,
        commissioning_segments=settings.commissioning_segments,
        detectors=detector_names(),
    )
    if (
        acquisition
        and (drive := acquisition.programme.drive)
        and acquisition.excitation.kind != "sine"
    ):
        setup.driven_band_hz = drive.band_hz
    device = acquisition.device if acquisition else None
    if isinstance(device, Simulation):
        beam = device.design.beam
        setup.structure = device.design.structure
        setup.simulator = SimulatorSetup.model_validate(device.design, from_attributes=True)
        setup.length_mm, setup.thickness_mm = 1000 * beam.length_m, 1000 * beam.thickness_m
    elif cantilever := settings.training.cantilever:
        setup.structure = "cantilever"
        setup.length_mm, setup.thickness_mm = cantilever.length_mm, cantilever.thickness_mm
    if acquisition and acquisition.device.kind != "replay" and settings.reference is None:
        setup.level_unit = acquisition.level_unit
    if acquisition and acquisition.waits_for_hits:
        setup.hits = acquisition.excitation.hits
        setup.level_unit = "N" if acquisition.hammer else None
    return setup


@router.get("/simulator")
def read_simulator(_: Viewer, plant: ThePlant, rig: TheRig) -> SimulatorState:
    return plant.simulator(rig).read().state


@router.patch("/simulator")
def adjust_simulator(
    caller: Operator,
    plant: ThePlant,
    rig: TheRig,
    changes: Annotated[dict[str, Any], JsonBody(examples=[{"torque_nm": 0.3}])],
) -> SimulatorState:
    """Change any of the keys that reading gives. The rest stay as they are."""
    return plant.simulator(rig).adjust(changes, caller.name)


@router.get("/worker/simulator")
def read_simulator_as_worker(_: Worker, plant: ThePlant, rig: TheRig) -> SimulatorState | None:
    """What a remote worker with a simulated device follows. Null if the rig is not simulated."""
    simulator = plant.post(rig.name).simulator
    return simulator.read().state if simulator else None
