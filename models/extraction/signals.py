"""Time records as spectral lines, once they are known to be comparable with the baseline's."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from functools import lru_cache
from typing import ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from boltwatch.models.arrays import Floats
from boltwatch.models.errors import InvalidMeasurementError, SensorFaultError
from boltwatch.models.machine.idleness import ALWAYS_ACTIVE, Activity, idle_if
from boltwatch.models.machine.learning import Sighting, learn_activity, learn_profile
from boltwatch.models.machine.profile import UNKNOWN, MachineProfile
from boltwatch.models.machine.spikes import SPIKE_CONTRAST, Survey
from boltwatch.models.modal.lines import Lines
from boltwatch.models.signal.checks import check_signals
from boltwatch.models.signal.drift import without_drift
from boltwatch.models.signal.spectra import SpectralSettings, estimate_response, low_lines
from boltwatch.models.state import State
from boltwatch.records.inference import burstiness
from boltwatch.records.record import FrequencyRecord, Kind, TimeRecord

SHORTEST_SHARE = 0.4
GUST_PIECES = 64
KNOCK_RATIO, KNOCK_RISE_SHARE = 100.0, 0.125
"""A knock's peak power over the mean just before, and how much of a piece it may take to rise."""
STEADY_BURSTINESS = 0.35
USABLE_SHARE_OF_RATE = 0.48
"""Just short of the Nyquist frequency."""


@dataclass(frozen=True)
class SignalSource:
    """The layout of the baseline's time records."""

    kind: ClassVar[Kind] = "time"
    has_reference: bool
    responses: int
    duration_s: float
    sample_rate_hz: float
    spectra: SpectralSettings
    machine: MachineProfile = UNKNOWN
    activity: Activity = ALWAYS_ACTIVE

    @classmethod
    def like(cls, signals: TimeRecord) -> Self:
        channels, length = signals.samples.shape
        return cls(
            signals.has_reference,
            channels - signals.has_reference,
            length / signals.sample_rate_hz,
            signals.sample_rate_hz,
            SpectralSettings.suited_to(signals),
        )

    @property
    def is_steady(self) -> bool:
        """Whether the excitation goes on throughout, unlike an impact."""
        return self.spectra.window != "none"

    def up_to(self, highest_hz: float) -> Self:
        highest_hz = max(highest_hz, self.machine.highest_hz)
        highest_hz = min(highest_hz, USABLE_SHARE_OF_RATE * self.sample_rate_hz)
        return replace(self, spectra=replace(self.spectra, highest_hz=highest_hz))

    def knowing(self, healthy: Sequence[TimeRecord]) -> Self:
        """With what these records show of the rig's tones, and of how lively it is."""
        sound = []
        for signals in healthy:
            with suppress(InvalidMeasurementError):
                self._check(signals)
                sound.append(signals)
        if not sound:
            return self
        sightings = [
            Sighting.of(Survey(*self._spectra(each)), each.conditions.speed_rpm, each.samples)
            for each in sound
        ]
        seeks_machines = self.is_steady and not (self.has_reference and self._is_comb(sound[0]))
        machine = learn_profile(sightings, seeks_machines)
        if self.has_reference or not self.is_steady:
            return replace(self, machine=machine)
        found = [machine.separate(*self._spectra(s), s.conditions.speed_rpm) for s in sound]
        return replace(self, machine=machine, activity=learn_activity(machine, sightings, found))

    def lines(self, signals: TimeRecord) -> Lines:
        """Raises `InvalidMeasurementError` for an idle or faulty record, or one unlike ours."""
        self.activity.check_stated(signals.conditions.speed_rpm)
        is_quiet = self.activity.is_quiet(signals.samples)
        with idle_if(is_quiet):
            self._check(signals)
        frequencies_hz, spectra = self._spectra(signals)
        speed_rpm = signals.conditions.speed_rpm
        if self.has_reference and self.is_steady:
            found = self.machine.separate_shaken(frequencies_hz, spectra, speed_rpm)
        else:
            found = self.machine.separate(frequencies_hz, spectra, speed_rpm)
            self.activity.check_running(signals.samples, found)
        return Lines(
            frequencies_hz[1:],
            spectra[int(self.has_reference) :, 1:],
            spectra[0, 1:] if self.has_reference else None,
            self.is_steady,
            found.hum_hz,
            is_output_only=not self.has_reference,
            usable=None if found.usable is None else found.usable[1:],
            tones=found.tones,
            is_quiet=is_quiet,
            unevenness=_unevenness(signals) if self.is_steady and not self.has_reference else 1.0,
        )

    def _check(self, signals: TimeRecord) -> None:
        check_signals(signals)
        channels, length = signals.samples.shape
        if (signals.has_reference, channels) != (
            self.has_reference,
            self.responses + self.has_reference,
        ):
            raise InvalidMeasurementError(
                f"the record has {_layout(signals.has_reference, channels - signals.has_reference)}"
                f", but the baseline has {_layout(self.has_reference, self.responses)}"
            )
        duration_s = length / signals.sample_rate_hz
        if duration_s < SHORTEST_SHARE * self.duration_s:
            raise InvalidMeasurementError(
                f"the record lasts {duration_s:.3g} s, too short beside the baseline's "
                f"{self.duration_s:.3g} s"
            )
        if not self.is_steady and burstiness(signals.samples[0]) < STEADY_BURSTINESS:
            raise SensorFaultError(
                f"channel '{signals.channels[0].name}' shows no impact, unlike the baseline's"
            )

    def _spectra(self, signals: TimeRecord) -> tuple[Floats, NDArray[np.complex64]]:
        """From 0 Hz, scaled so that noise of a given density is alike at any rate and length."""
        highest_hz = min(
            self.spectra.highest_hz or np.inf, USABLE_SHARE_OF_RATE * signals.sample_rate_hz
        )
        end = max(int(highest_hz * signals.duration_s) + 1, 8)
        length = signals.samples.shape[1]
        scale = np.float32(1 / np.sqrt(length * signals.sample_rate_hz))
        spectra = without_drift(low_lines(signals.samples, end) * scale, length)
        return _frequencies_hz(end, signals.duration_s), spectra

    def _is_comb(self, signals: TimeRecord) -> bool:
        """Whether the reference is itself mostly tones, as a drive that repeats is."""
        frequencies_hz, spectra = self._spectra(signals)
        survey = Survey(frequencies_hz, spectra[:1])
        return bool(survey.total[survey.contrast > SPIKE_CONTRAST].sum() > survey.total.sum() / 2)

    def level_rms(self, signals: TimeRecord) -> float | None:
        if not self.has_reference:
            return None
        # Half the time of `std`, which squares into an array and sums that in pairs.
        centred = signals.samples[0] - signals.samples[0].mean()
        return math.sqrt(centred @ centred / centred.size)

    def curve(self, signals: TimeRecord) -> FrequencyRecord:
        check_signals(signals)
        return estimate_response(signals, self.spectra)

    def measured(self, signals: TimeRecord) -> NDArray[np.float32]:
        return signals.samples

    def to_state(self) -> State:
        return asdict(self)

    @classmethod
    def from_state(cls, state: State) -> Self:
        parts: State = {
            "spectra": SpectralSettings(**state["spectra"]),
            "machine": MachineProfile(**state.get("machine", {})),
            "activity": Activity(**state.get("activity", {})),
        }
        return cls(**state | parts)


@lru_cache(maxsize=1)
def _frequencies_hz(count: int, duration_s: float) -> Floats:
    """Records of one length share them."""
    frequencies_hz = np.arange(count) / duration_s
    frequencies_hz.flags.writeable = False
    return frequencies_hz


def _unevenness(signals: TimeRecord) -> float:
    """Of the power in time. A sharp mode's own comes and goes, which alone would give up to 2."""
    steps = np.diff(signals.samples[np.argmax(signals.samples[:, ::64].var(axis=1))])
    pieces = steps[: steps.size // GUST_PIECES * GUST_PIECES].reshape(GUST_PIECES, -1)
    powers = np.vecdot(pieces, pieces).astype(np.float64)
    unevenness = float(GUST_PIECES * (powers @ powers) / (powers.sum() ** 2 or 1)) / 2
    # A ring-down is not random, so its being brief costs no precision.
    return 1.0 if unevenness <= 1 or _is_knocked(steps, pieces.shape[1]) else unevenness


def _is_knocked(steps: NDArray[np.float32], piece_length: int) -> bool:
    """Whether the greatest step comes at once, where a gust swells."""
    top = int(np.abs(steps).argmax())
    end = top - int(KNOCK_RISE_SHARE * piece_length)
    before = steps.take(np.arange(end - piece_length, end), mode="wrap")
    return bool(steps[top] ** 2 > KNOCK_RATIO * np.mean(before**2))


def _layout(has_reference: bool, responses: int) -> str:
    return f"{'a' if has_reference else 'no'} reference and {responses} response channel(s)"
