"""The torque calibration that the demo arrives with, made on other assemblies of its joint."""

from acquisition.backends.simulator.rig import SimulatedRig
from acquisition.backends.simulator.state import TIGHT_NM, RigDesign, SimulatorState
from records.record import Segment
from service.rigs.rig import RigEdit
from service.store.recordings import keep_recording
from service.store.takes import add_take, change_take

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
