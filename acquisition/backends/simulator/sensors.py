"""The accelerometer and the vibrometers: their noise, their range and their faults."""

import numpy as np
from numpy.typing import NDArray

from boltwatch.acquisition.backends.simulator.joint import NOMINAL_LEVEL_RMS, Array
from boltwatch.acquisition.backends.simulator.modes import Modes
from boltwatch.acquisition.backends.simulator.state import RigDesign, SimulatorState
from boltwatch.records.record import Channel
from boltwatch.records.units import STANDARD_GRAVITY

_ACCELEROMETER_RANGE_M_S2 = 50 * STANDARD_GRAVITY
_HEADROOM = 30
"""The vibrometers' range is the next power of ten above this many times the nominal RMS."""

_CONVERTER_NOISE_OF_RANGE = 1e-5
_CLIPPING_OF_RMS = 1.5
_FAULTY_NOISE_OF_RMS = 0.35
_FAULTY_GAIN = 0.7
_HUM_OF_RMS_BY_HZ = {50.0: 0.5, 150.0: 0.15, 250.0: 0.05}


class Sensors:
    """Turns true motion into what the instruments would report."""

    def __init__(self, design: RigDesign, nominal: Modes, band_hz: tuple[float, float]) -> None:
        # The mean square of a resonator's velocity, for flat noise of one-sided density G, is
        # G / (8 z w).
        density = NOMINAL_LEVEL_RMS**2 / (band_hz[1] - band_hz[0])
        decay_rates = nominal.damping_ratios * 2 * np.pi * nominal.frequencies_hz
        velocities_rms = np.sqrt(nominal.shares**2 @ (density / (8 * decay_rates)))
        self._nominal_rms = np.append(NOMINAL_LEVEL_RMS, velocities_rms)
        self._noise_ratio = 10 ** (-design.signal_to_noise_db / 20)
        velocity_range = float(10 ** np.ceil(np.log10(_HEADROOM * velocities_rms.max())))
        names = ["tip", *(f"point{number}" for number in range(2, design.response_channels + 1))]
        self.channels = (
            Channel("base", "m/s2", _ACCELEROMETER_RANGE_M_S2),
            *(Channel(name, "m/s", velocity_range) for name in names),
        )
        self._ranges = np.array([[channel.full_scale] for channel in self.channels], np.float32)

    def read(
        self,
        samples: NDArray[np.float32],
        state: SimulatorState,
        level_rms: float,
        first_s: float,
        step_s: float,
        noise: NDArray[np.float32],
    ) -> None:
        """Turn true `samples` into readings, in place, given standard normal `noise` for each."""
        typical_rms = self._nominal_rms * max(1, level_rms / NOMINAL_LEVEL_RMS)
        samples += noise * (self._noise_ratio * typical_rms[:, None]).astype(np.float32)

        channel = 0 if state.fault == "fallen_accelerometer" else state.fault_channel
        signal, rms = samples[channel], self._nominal_rms[channel]
        match state.fault:
            case "dead_sensor":
                signal[:] = noise[channel] * _CONVERTER_NOISE_OF_RANGE * self._ranges[channel]
            case "fallen_accelerometer":
                signal[:] = noise[channel] * self._noise_ratio * rms
            case "clipped_sensor":
                signal.clip(-_CLIPPING_OF_RMS * rms, _CLIPPING_OF_RMS * rms, out=signal)
            case "noisy_sensor":
                signal += noise[channel] * _FAULTY_NOISE_OF_RMS * rms
            case "gain_change":
                signal *= _FAULTY_GAIN
            case "mains_hum":
                signal += rms * _hum(first_s + step_s * np.arange(len(signal)))
        samples.clip(-self._ranges, self._ranges, out=samples)


def _hum(times_s: Array) -> Array:
    phases = 2 * np.pi * np.outer(times_s, list(_HUM_OF_RMS_BY_HZ))
    hum: Array = np.sqrt(2) * np.sin(phases) @ list(_HUM_OF_RMS_BY_HZ.values())
    return hum
