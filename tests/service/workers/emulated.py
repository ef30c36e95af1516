"""A real worker process that takes the emulated cDAQ for hardware."""

from contextlib import contextmanager
from types import SimpleNamespace

from boltwatch.acquisition.backends.emulator.wiring import emulated_ni_settings
from boltwatch.acquisition.backends.simulator.state import RigDesign
from boltwatch.acquisition.worker.settings import AcquisitionSettings
from boltwatch.service.workers.supervisor import Supervisor
from tests.acquisition.backends.emulator.faulty import FaultControl
from tests.acquisition.backends.emulator.paced import paced_emulator
from tests.acquisition.drives import ON_EMULATOR
from tests.acquisition.worker.scripted import ScriptedService
from tests.waiting import wait_for

INPUT_RATE_HZ = 2048


def as_if_real(address, drive="sine"):
    device = emulated_ni_settings(address, RigDesign())
    return AcquisitionSettings(
        device=device.model_copy(update={"settle_s": 3, "link_timeout_s": 20}),
        excitation=ON_EMULATOR[drive] | {"ramp_s": 0.3},
        limits={"drive_peak_v": 2, "reference_peak": 50, "response_peak": 1},
        sample_rate_hz=INPUT_RATE_HZ,
        segment_s=0.5,
        max_unsupervised_s=120,
        max_feedback_age_s=10,
        resume_after_restart=True,  # On a loaded machine a recovery may take any time.
    )


def emulated_cdaq():
    return paced_emulator(INPUT_RATE_HZ)


@contextmanager
def supervised(emulator, folder, drive="sine"):
    service = ScriptedService()
    supervisor = Supervisor("rig", as_if_real(emulator.address, drive), folder, service)
    supervisor.start()
    try:
        yield SimpleNamespace(
            service=service, control=FaultControl(emulator.address), supervisor=supervisor
        )
    finally:
        supervisor.stop()


def wait_until_shaking(control):
    wait_for(lambda: control.counters().is_generating and control.output_v() != 0)


def is_at_rest(control):
    return not control.counters().is_generating and control.output_v() == 0


def forbid_shaking(control):
    """Then only a write of 0 V, and no new stream, can bring the output to zero."""
    control.inject(-88705, "start", times=10**6)
