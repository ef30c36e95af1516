"""Frequency responses as spectral lines, once they are known to be comparable."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from typing import ClassVar, Self

import numpy as np

from boltwatch.models.arrays import Complexes, Floats
from boltwatch.models.errors import InvalidMeasurementError, SensorFaultError
from boltwatch.models.machine.idleness import ALWAYS_ACTIVE, Activity
from boltwatch.models.machine.learning import Sighting, learn_activity, learn_profile
from boltwatch.models.machine.profile import UNKNOWN, MachineProfile
from boltwatch.models.machine.spikes import Survey
from boltwatch.models.modal.lines import Lines
from boltwatch.models.state import State
from boltwatch.records.record import FrequencyRecord, Kind

MIN_LINES, MIN_STEPS = 32, 16
"""A sine's steps crowd around each peak, so fewer of them will do."""
LARGEST_MAGNITUDE = 1e30
EVEN_STEP_ERROR = 0.05
"""Leaves room for frequencies that were rounded when they were written."""


@dataclass(frozen=True)
class ResponseSource:
    """The layout of the baseline's frequency responses."""

    kind: ClassVar[Kind] = "frequency"
    duration_s: ClassVar[None] = None
    is_steady: ClassVar[bool] = True
    has_phase: bool
    responses: int
    highest_hz: float | None = None
    machine: MachineProfile = UNKNOWN
    activity: Activity = ALWAYS_ACTIVE

    @classmethod
    def like(cls, response: FrequencyRecord) -> Self:
        return cls(np.iscomplexobj(response.values), len(response.values))

    def up_to(self, highest_hz: float) -> Self:
        return replace(self, highest_hz=max(highest_hz, self.machine.highest_hz))

    def knowing(self, healthy: Sequence[FrequencyRecord]) -> Self:
        """With what these records show of the rig's tones, and of how lively it is."""
        sightings = []
        for response in healthy:
            with suppress(InvalidMeasurementError):
                if _may_hold_tones(curve := self.curve(response)):
                    survey = Survey(curve.frequencies_hz, curve.values)
                    speed_rpm = response.conditions.speed_rpm
                    sightings.append(Sighting.of(survey, speed_rpm, response.values))
        machine = learn_profile(sightings) if sightings else UNKNOWN
        if not machine.has_tones:  # Then they may be ratios, which say nothing of liveliness.
            return replace(self, machine=machine)
        found = [
            machine.separate(each.survey.frequencies_hz, each.survey.values.copy(), each.speed_rpm)
            for each in sightings
        ]
        return replace(self, machine=machine, activity=learn_activity(machine, sightings, found))

    def lines(self, response: FrequencyRecord) -> Lines:
        """Raises `InvalidMeasurementError` for an idle or faulty record, or one unlike ours."""
        self.activity.check_stated(response.conditions.speed_rpm)
        curve = self.curve(response)
        if not (self.machine.seeks_machines and _may_hold_tones(curve)):
            return Lines(curve.frequencies_hz, curve.values)
        values = curve.values.copy()
        found = self.machine.separate(curve.frequencies_hz, values, response.conditions.speed_rpm)
        self.activity.check_running(response.values, found)
        is_ambient = self.machine.has_tones  # A ratio to the excitation would hold none.
        return Lines(
            curve.frequencies_hz,
            values,
            is_steady=is_ambient,
            is_output_only=is_ambient,
            usable=found.usable,
            tones=found.tones,
            is_quiet=self.activity.is_quiet(response.values),
        )

    def level_rms(self, response: FrequencyRecord) -> float | None:
        return response.held_level_rms

    def curve(self, response: FrequencyRecord) -> FrequencyRecord:
        frequencies_hz, values = response.frequencies_hz, response.values
        if len(values) != self.responses:
            raise InvalidMeasurementError(
                f"the record has {len(values)} response(s), but the baseline has {self.responses}"
            )
        if self.has_phase and not np.iscomplexobj(values):
            raise InvalidMeasurementError("the record has no phase, but the baseline's had")
        if not (np.diff(frequencies_hz) > 0).all():
            raise InvalidMeasurementError("the record's frequencies do not rise")
        kept = (frequencies_hz > 0) & (frequencies_hz <= (self.highest_hz or np.inf))
        needed = MIN_LINES if response.level_rms is None else MIN_STEPS
        if (count := np.count_nonzero(kept)) < needed:
            raise InvalidMeasurementError(
                f"the record has {count} frequency lines in the band; {needed} are needed"
            )
        values = values[:, kept]
        magnitudes = np.abs(values)
        if not (magnitudes < LARGEST_MAGNITUDE).all():
            raise SensorFaultError("the response holds values that are not finite numbers")
        if np.isrealobj(values) and (values < 0).any():
            raise InvalidMeasurementError(
                "the response has negative magnitudes: if they are in decibels, make them linear"
            )
        if (np.ptp(magnitudes, axis=1) == 0).any():
            raise SensorFaultError("the response is the same at every frequency")
        return replace(
            response,
            frequencies_hz=frequencies_hz[kept],
            values=values if self.has_phase else magnitudes,
            coherence=None if response.coherence is None else response.coherence[:, kept],
            level_rms=None,
            distortion_ratio=None,
        )

    def measured(self, response: FrequencyRecord) -> Complexes | Floats:
        return response.values

    def to_state(self) -> State:
        return asdict(self)

    @classmethod
    def from_state(cls, state: State) -> Self:
        parts: State = {
            "machine": MachineProfile(**state.get("machine", {})),
            "activity": Activity(**state.get("activity", {})),
        }
        return cls(**state | parts)


def _may_hold_tones(curve: FrequencyRecord) -> bool:
    """Magnitudes on even lines may be a spectrum of the response alone."""
    steps_hz = np.diff(curve.frequencies_hz)
    is_even = np.ptp(steps_hz) < EVEN_STEP_ERROR * steps_hz[0]
    return bool(is_even) and curve.coherence is None and not np.iscomplexobj(curve.values)
