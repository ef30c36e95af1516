"""A rate that is 0.02 % off changes a verdict, and time columns are rounded far more than that."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from boltwatch.acquisition.files.signals.axes import frequency_axis, time_axis
from boltwatch.acquisition.files.signals.traces import Trace

RATES_HZ = [100, 1000, 1024, 12800, 25600, 44100, 51200 / 31, 51200 / 3, 25597.3]


def axis_of(times):
    return time_axis(Trace.of("time", "s", np.asarray(times)))


@pytest.mark.parametrize("rate_hz", RATES_HZ)
@pytest.mark.parametrize("style", [".3f", ".4f", ".6f", ".5g", ".3e", "float32"])
def test_a_rounded_column_gives_the_true_rate(rate_hz, style):
    times = np.arange(int(max(2.5 * rate_hz, 4096))) / rate_hz
    rounded = times.astype("f4") if style == "float32" else [float(f"{t:{style}}") for t in times]

    axis = axis_of(rounded)

    assert axis.doubt is None
    assert axis.sample_rate_hz == pytest.approx(rate_hz, rel=1e-5)


@given(st.sampled_from([1000, 25600]), st.integers(1, 9998), st.integers(1, 50), st.booleans())
def test_lost_rows_are_never_averaged_into_the_rate(rate_hz, where, count, is_rounded):
    times = np.delete(np.arange(10_100), slice(where, where + count)) / rate_hz

    axis = axis_of(times.round(6) if is_rounded else times)

    assert axis.sample_rate_hz is None
    assert f"row {where + 1:,}" in axis.doubt


def test_jitter_and_a_late_start_do_no_harm():
    jitter_s = np.random.default_rng(0).uniform(-2e-4, 2e-4, 20_000)

    assert axis_of(1.7e9 + np.arange(20_000) / 1000 + jitter_s).sample_rate_hz == 1000


def test_a_column_too_coarse_for_a_verdict_says_so():
    assert "gives the rate to only" in axis_of((np.arange(3000) / 1024).round(0)).doubt


def clock_of(steps):
    return np.cumsum(steps).round(6) / 100


RANDOM = np.random.default_rng(0)
LATENCIES = RANDOM.exponential(0.03, 3000) + 0.9 * (RANDOM.random(3000) < 0.01)
LOGGERS = {
    "fast and then slow": clock_of(np.repeat([0.998, 1.002], 1500)),
    "the same in a short file": clock_of(np.repeat([0.998, 1.002], 150)),
    "each step a little off": clock_of(RANDOM.permutation(np.linspace(0.97, 1.03, 3000))),
    "stamped late now and then": (np.arange(3000) + LATENCIES) / 100,
    "stamped anywhere in its period": (np.arange(3000) + RANDOM.random(3000)) / 100,
    "stamped in packets": np.repeat(np.arange(1000) * 0.05 + 1.234e-4, 5),
}


@pytest.mark.parametrize("logger", LOGGERS)
def test_jitter_in_a_loggers_clock_is_not_a_lost_row(logger):
    axis = axis_of(LOGGERS[logger])

    assert axis.doubt is None
    assert axis.sample_rate_hz == pytest.approx(100, rel=2e-4)


@pytest.mark.parametrize("logger", list(LOGGERS)[:5])
@pytest.mark.parametrize("lost", [slice(100, 101), slice(200, 230), slice(10, None, 20)])
def test_lost_rows_are_seen_through_jitter(logger, lost):
    if logger == "stamped anywhere in its period" and lost.step:
        lost = slice(10, None, 200)  # One in twenty would pass for a slower, rougher clock.

    assert "not evenly spaced" in axis_of(np.delete(LOGGERS[logger], lost)).doubt


def test_a_clock_that_changes_its_rate_is_not_averaged():
    assert "wanders" in axis_of(clock_of(np.repeat([1, 1.05], 1500))).doubt


def test_frequencies_that_wander_are_left_where_they_are():
    lines_hz = np.cumsum(np.repeat([0.998, 1.002], 1500))

    assert frequency_axis(Trace.of("f", "Hz", lines_hz)).frequencies_hz == pytest.approx(lines_hz)
