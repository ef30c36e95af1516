import numpy as np
import pytest
from pydantic import ValidationError

from boltwatch.acquisition.drive.limits import AbortError, PeakGuard
from boltwatch.acquisition.worker.settings import AcquisitionSettings
from boltwatch.records.record import Channel

SENSOR = {"kind": "accelerometer", "name": "base", "channel": "M1/ai0", "sensitivity_mv_per_g": 100}
LISTENER = {"kind": "ni", "sensors": [SENSOR]}
SHAKER = LISTENER | {"output_channel": "M2/ao0"}
LIMITS = {"drive_peak_v": 2, "reference_peak": 50, "response_peak": 1}
HARDWARE = {"device": SHAKER, "limits": LIMITS}
STROKE = {"limits": {"displacement_peak_mm": 1}}


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"device": SHAKER}, "limits.drive_peak_v, limits.reference_peak, limits.response_peak"),
        ({"device": SHAKER, "limits": LIMITS | {"response_peak": None}}, "set limits.response"),
        ({"device": SHAKER, "limits": LIMITS | {"drive_peak_v": "2 V"}}, "drive_peak_v"),
        ({"device": SHAKER, "limits": LIMITS | {"drive_peak_v": 11}}, "drive_peak_v"),
        ({"device": SHAKER, "limits": LIMITS | {"drive_peak_v": True}}, "drive_peak_v"),
        ({"device": SHAKER, "limits": LIMITS | {"reference_peak": float("inf")}}, "finite"),
        ({"device": SHAKER, "limits": LIMITS | {"response_peak": 0}}, "response_peak"),
        ({"device": SHAKER, "limits": LIMITS | {"respons_peak": 1}}, "respons_peak"),
        ({"device": LISTENER, "limits": LIMITS}, "set device.output_channel"),
        ({"device": SHAKER, "limits": LIMITS, "sample_rate_hz": 2048}, "carries only 921.6 Hz"),
        (HARDWARE | {"excitation": {"band_hz": [0.1, 100]}}, "down to 0.1 Hz.*AC coupling.*2 Hz"),
        (HARDWARE | {"excitation": {"kind": "sine", "frequency_hz": 1.9}}, "AC coupling"),
        (HARDWARE | {"excitation": {"kind": "sweep", "band_hz": [1, 100]}}, "AC coupling"),
        (HARDWARE | {"excitation": {"kind": "stepped_sine", "frequencies_hz": [1]}}, "AC coupling"),
        ({"device": SHAKER, "excitation": {"kind": "stepped_sine"}}, "needs its limits"),
        ({"device": SHAKER, "excitation": {"kind": "sweep"}}, "needs its limits"),
        ({"excitation": {"kind": "sweep", "band_hz": [10, 20_000]}}, "carries only"),
        ({"excitation": {"kind": "stepped_sine", "frequencies_hz": [9, 8]}}, "must rise"),
        ({"excitation": {"kind": "sweep", "steps_per_octave": 9}}, 'is for kind = "stepped_sine"'),
        (STROKE | {"excitation": {"kind": "sine", "frequency_hz": 10}}, r"by 1\.4 mm"),
        (STROKE | {"excitation": {"band_hz": [2, 50]}}, r"by 9 mm"),
        (HARDWARE | {"excitation": {"kind": "sweep"}, "drive_queue_s": 5}, "lower drive_queue_s"),
        ({"max_feedback_age_s": 11}, "max_feedback_age_s"),
        ({"excitation": {"kind": "sine"}}, "needs frequency_hz"),
        ({"excitation": {"frequency_hz": 50}}, "no other kind takes it"),
        ({"excitation": {"band_hz": [2000, 10]}}, "low, high"),
        ({"excitation": {"ramp_s": 0}}, "ramp_s"),
        ({"segment_s": 3600}, "lower segment_s"),
        ({"device": {"state": {"fault_channel": 5}}}, "fault_channel must be"),
        ({"device": {"kind": "replay", "path": "x"}, "excitation": {"rest_s": 5}}, "rest_s"),
        (
            {
                "device": {
                    "kind": "ni-emulator",
                    "thermometer": True,
                    "design": {"response_channels": 63},
                }
            },
            "has 65",
        ),
    ],
)
def test_unsafe_or_impossible_settings_are_refused_by_name(table, message):
    with pytest.raises(ValidationError, match=message):
        AcquisitionSettings.model_validate(table)


@pytest.mark.parametrize(("kind", "limit_mm"), [("noise", None), ("sweep", 2)])
def test_a_pass_on_hardware_always_has_a_limit_of_displacement(kind, limit_mm):
    settings = AcquisitionSettings(**HARDWARE, excitation={"kind": kind})
    assert settings.limits_in_force.displacement_peak_mm == limit_mm


def test_the_limits_allow_for_what_ac_coupling_takes_at_the_lowest_frequency():
    settings = AcquisitionSettings(**HARDWARE, excitation={"band_hz": [2, 100]})
    guard = PeakGuard(settings.limits, [Channel("base", "m/s2")], settings.input_gain)
    passed = abs(2j / (0.5 + 2j))  # A first-order high-pass filter at 0.5 Hz.

    guard.check(np.array([[49.9 * passed]]))
    with pytest.raises(AbortError, match=r"reached 50\.1"):
        guard.check(np.array([[50.1 * passed]]))


def test_a_simulated_rig_has_no_ac_coupling():
    assert AcquisitionSettings(excitation={"band_hz": [0.1, 100]}).input_gain == 1


def test_hardware_that_only_listens_needs_no_limits():
    settings = AcquisitionSettings(device=LISTENER, excitation={"kind": "listen"})
    assert (settings.is_hardware, settings.shakes) == (True, False)


def test_rests_and_speed_count_in_the_timing():
    steady = AcquisitionSettings(device={"speed": 5})
    bursts = AcquisitionSettings(
        excitation={"kind": "listen", "rest_s": 60, "segments_per_level": 4}
    )

    assert (steady.segment_interval_s, steady.longest_silence_s) == (2.5, 0.5)
    assert (bursts.segment_interval_s, bursts.longest_silence_s) == (17.5, 62.5)
