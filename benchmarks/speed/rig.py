"""The simulated records, the baseline and the service that the timings share."""

from boltwatch.acquisition.backends.simulator.rig import SimulatedRig
from boltwatch.acquisition.backends.simulator.state import RigDesign, SimulatorState
from boltwatch.models.features import Labels
from boltwatch.models.settings import TrainingSettings
from boltwatch.models.training import LabelledRecord, train_baseline
from tests.service.processes import Service, free_port


def records(count, seed, torque_nm=0.8):
    rig = SimulatedRig(RigDesign(seed=seed), state=SimulatorState(torque_nm=torque_nm))
    return [rig.record() for _ in range(count)]


def calibrated_baseline():
    """The default detector, with torque."""
    counts = {0.8: 40, 0.6: 4, 0.4: 4, 0.2: 4, 0.1: 4}
    examples = [
        LabelledRecord(lambda record=record: record, labels=Labels(torque_nm == 0.8, torque_nm))
        for seed, (torque_nm, count) in enumerate(counts.items())
        for record in records(count, seed, torque_nm)
    ]
    return train_baseline(examples, TrainingSettings())


def serve(folder, tables, top=""):
    folder.mkdir(exist_ok=True)
    port, config = free_port(), folder / "boltwatch.toml"
    config.write_text(f"{top}\n[server]\nport = {port}\n{tables}")
    return Service("serve", "--config", config, port=port)


def activate_everywhere(service, baseline, rigs):
    model = baseline.to_bytes()
    for rig in rigs:
        service.client.post(f"/api/v1/rigs/{rig}/baselines/import", content=model)
        service.send("POST", f"/rigs/{rig}/baselines/1/activate")
