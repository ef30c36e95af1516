"""What the demo does by itself, and what it says about it."""

from collections.abc import Callable
from datetime import datetime

from boltwatch.acquisition.backends.simulator.rig import SimulatedRig
from boltwatch.acquisition.backends.simulator.state import TIGHT_NM, RigDesign, SimulatorState
from boltwatch.records.record import Segment
from boltwatch.service.demo.scenarios import Scenario, Scene
from boltwatch.service.plant import Plant
from boltwatch.service.rigs.commissioning import commission
from boltwatch.service.rigs.health import HealthState, health_of
from boltwatch.service.rigs.rig import RigEdit
from boltwatch.service.store.alarms import Kind
from boltwatch.service.store.recordings import keep_recording
from boltwatch.service.store.takes import add_take, change_take, rig_takes

RIG = "demo"
_LOOSENING_NM_PER_S = 0.008


class Story:
    """Paced by the real clock, for whoever is watching, whatever the simulation's speed."""

    def __init__(
        self, plant: Plant, scenario: Scenario, is_steady: bool, say: Callable[[str], None]
    ) -> None:
        self._rig = plant.rig(RIG)
        self._simulator = plant.simulator(self._rig)
        self._scenario = scenario
        self._scenes = list(scenario.scenes)
        self._is_steady = is_steady
        self._say = say
        self._told: tuple[HealthState, set[Kind]] | None = None
        self._judged_since: datetime | None = None
        self._loosened_at: datetime | None = None

    def begin(self) -> None:
        """Declare the joint tight, unless an earlier run in this data folder has."""
        settings = self._rig.settings
        with self._rig.edit() as edit:
            if not rig_takes(edit.connection, self._rig.id):
                if self._scenario.is_calibrated:
                    record_calibration(edit, RIG)
                segments = settings.commissioning_segments
                commission(
                    edit, RIG, segments=segments, settings=settings.training, torque_nm=TIGHT_NM
                )

    def step(self) -> None:
        health, now = next(health_of([self._rig])), self._rig.clock()
        news = health.state, {alarm.kind for alarm in health.alarms if alarm.active}
        if news != self._told:
            self._told = news
            self._say(f"{now:%H:%M:%S} UTC  {health.state}: {health.reason}")
        if health.state not in ("healthy", "warning", "alarm", "idle") or health.take:
            self._loosened_at = None
            return
        self._judged_since = self._judged_since or now
        elapsed_s = (now - self._judged_since).total_seconds()
        if self._scenes:
            if elapsed_s >= self._scenes[0].at_s:
                self._play(self._scenes.pop(0), now)
        elif not self._is_steady and elapsed_s >= self._scenario.tight_for_s:
            self._loosen(now)

    def _play(self, scene: Scene, now: datetime) -> None:
        if not self._simulator.read().adjusted_by_hand:
            self._say(f"{now:%H:%M:%S} UTC  {scene.caption}")
            self._simulator.adjust(scene.changes, actor=None)

    def _loosen(self, now: datetime) -> None:
        simulator = self._simulator.read()
        torque_nm = simulator.state.torque_nm
        if torque_nm <= self._scenario.loosest_nm or simulator.adjusted_by_hand:
            return
        if self._loosened_at:
            if torque_nm == TIGHT_NM:
                self._say(f"{now:%H:%M:%S} UTC  The simulated bolts begin to work loose.")
            torque_nm -= _LOOSENING_NM_PER_S * abs(now - self._loosened_at).total_seconds()
            changes = {"torque_nm": max(round(torque_nm, 4), self._scenario.loosest_nm)}
            self._simulator.adjust(changes, actor=None)
        self._loosened_at = now


_ASSEMBLIES = (1, 2, 3, 4)
_RECORDS_BY_TORQUE_NM = {TIGHT_NM: 6, 0.6: 2, 0.45: 2, 0.3: 2, 0.2: 2, 0.1: 2, 0.05: 2}


def record_calibration(edit: RigEdit, actor: str) -> None:
    """Store the takes that an operator would have recorded with a torque wrench."""
    simulated = SimulatedRig(RigDesign(seed=1))
    for assembly in _ASSEMBLIES:
        for torque_nm, count in _RECORDS_BY_TORQUE_NM.items():
            simulated.adjust(SimulatorState(assembly=assembly, torque_nm=torque_nm))
            take = add_take(
                edit.connection,
                rig_id=edit.rig.id,
                created_at=edit.now,
                created_by=actor,
                assembly=f"calibration-{assembly}",
                healthy=torque_nm == TIGHT_NM,
                torque_nm=torque_nm,
                wanted=count,
            )
            for sequence in range(count):
                segment = Segment(f"calibration-{take.id}", sequence, edit.now, simulated.record())
                keep_recording(edit.connection, edit.rig.id, segment, "take", take.id)
            change_take(edit.connection, take.id, status="complete", collected=count)
