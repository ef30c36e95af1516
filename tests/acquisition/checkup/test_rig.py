import pytest

from boltwatch.acquisition.backends.emulator.wiring import emulated_ni_settings
from boltwatch.acquisition.backends.simulator.state import RigDesign
from boltwatch.acquisition.checkup.rig import CancelledError, check_rig
from boltwatch.acquisition.worker.settings import AcquisitionSettings
from boltwatch.acquisition.worker.station import hold_device
from tests.acquisition.backends.emulator.paced import paced_emulator

LIMITS = {"drive_peak_v": 4.0, "reference_peak": 100.0, "response_peak": 4.0}


def check(settings, *, may_shake=False, is_cancelled=lambda: False):
    settings = AcquisitionSettings.model_validate(settings)
    return list(check_rig(settings, may_shake=may_shake, is_cancelled=is_cancelled))


def complaints(findings):
    return [f"{f.severity} {f.subject}: {f.text}" for f in findings if f.severity != "ok"]


@pytest.fixture
def emulator():
    with paced_emulator(8000) as emulator:
        yield emulator


@pytest.fixture
def as_hardware(emulator):
    device = emulated_ni_settings(emulator.address, RigDesign())
    patient = device.model_copy(update={"link_timeout_s": 20})
    return {"device": patient, "limits": LIMITS, "max_feedback_age_s": 10}


def test_hardware_is_listed_and_not_shaken_unasked(as_hardware, control):
    findings = check(as_hardware | {"sample_rate_hz": 8000})
    assert [finding.subject for finding in findings] == [
        *("server", "driver", "module", "module", "module"),
        *("input", "output", "base", "tip", "shake"),
    ]
    (complaint,) = complaints(findings)
    assert "8533.33 S/s, not the 8000 asked for" in complaint
    counters = control.counters()
    assert (counters.peak_v, counters.samples_generated, counters.tasks) == (0, 0, [])


def test_a_device_in_use_is_left_alone(as_hardware, control):
    with hold_device(as_hardware["device"].identity):
        (complaint,) = complaints(check(as_hardware, may_shake=True))
    assert "another Boltwatch" in complaint
    assert control.counters().samples_acquired == 0


def test_a_module_of_another_kind_is_pointed_out(as_hardware):
    device = as_hardware["device"].model_copy(update={"output_channel": "cDAQ1Mod1/ao0"})
    warning, problem = complaints(check(as_hardware | {"device": device}))
    assert "is used as an NI-9263" in warning
    assert "Correct `channel` or `output_channel`" in problem


def test_cancelling_a_shake_ends_it_at_0_v(as_hardware, control):
    settings = as_hardware | {"sample_rate_hz": 5120}
    with pytest.raises(CancelledError):
        check(settings, may_shake=True, is_cancelled=lambda: control.counters().peak_v > 0)
    counters = control.counters()
    assert (control.output_v(), counters.tasks, counters.underflows) == (0, [], 0)
    assert 0 < counters.peak_v <= LIMITS["drive_peak_v"] / 4


def test_passes_are_tried_by_their_survey_and_their_time_is_foretold():
    findings = check({"limits": LIMITS, "excitation": {"kind": "stepped_sine"}}, may_shake=True)
    assert complaints(findings) == []
    assert any("min from one to the next" in finding.text for finding in findings)


def test_a_gentle_shake_predicts_the_drive_for_the_full_level():
    findings = check({"limits": LIMITS}, may_shake=True)
    assert complaints(findings) == []
    base = [finding.text for finding in findings if finding.subject == "base"][-1]
    assert float(base.split()[0]) == pytest.approx(4.0 / 4, rel=0.1)
    (drive,) = [finding.text for finding in findings if finding.subject == "drive"]
    assert float(drive.split("about ")[1].split()[0]) == pytest.approx(
        4 * float(drive.split()[0]), rel=0.15
    )


@pytest.mark.parametrize(("fault", "is_blamed"), [("none", False), ("dead_sensor", True)])
def test_a_weak_sine_is_found_beneath_a_sensors_noise(fault, is_blamed):
    sine = {"kind": "sine", "frequency_hz": 80, "levels_rms": [2]}
    findings = check({"excitation": sine, "device": {"state": {"fault": fault}}}, may_shake=True)
    assert any("does not follow" in finding.text for finding in findings) == is_blamed


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ({"device": {"state": {"fault": "fallen_accelerometer"}}}, "problem shake: Stopped at 25"),
        ({"device": {"state": {"fault": "dead_sensor"}}}, "does not follow the shaker"),
        ({"device": {"state": {"fault": "lost_device"}}}, "problem device"),
        ({"device": {"state": {"fault": "mains_hum"}}}, "50 Hz hum"),
        ({"excitation": {"levels_rms": [0.1]}}, "problem level"),
        ({"excitation": {"levels_rms": [4, 100]}}, "Turn the amplifier up"),
        ({"limits": {"reference_peak": 15.0}}, "warning limits: A long run"),
        ({"limits": {"reference_peak": 1000.0}}, "could never trip"),
    ],
)
def test_each_mistake_is_named(settings, complaint):
    assert complaint in "\n".join(complaints(check(settings, may_shake=True)))


def test_a_hammer_is_checked_with_the_other_sensors_and_kept_out_of_the_limits():
    device = {"design": {"hammer": "manual", "mode_count": 3}}
    findings = check({"device": device, "limits": LIMITS, "sample_rate_hz": 2560})
    subjects = [finding.subject for finding in findings]
    assert subjects == ["device", "input", "hits", "output", "base", "tip", "hammer", "shake"]
    assert not complaints(findings)
