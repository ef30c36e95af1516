"""The numerical part of a segment's way, done before any lock is taken."""

import logging
from contextlib import suppress
from dataclasses import dataclass, field, replace

from boltwatch.models.assessment import Assessment
from boltwatch.models.averaging import Residuals
from boltwatch.models.channels import arrange
from boltwatch.models.errors import InvalidMeasurementError, UnreadableBaselineError
from boltwatch.models.machine.idleness import STATED_OFF
from boltwatch.models.repeats import Fingerprint
from boltwatch.models.signal.checks import check_signals
from boltwatch.models.signal.spectra import estimate_response
from boltwatch.records.errors import BadInputError
from boltwatch.records.inference import infer_excitation
from boltwatch.records.record import Conditions, FrequencyRecord, Record, Segment, TimeRecord
from boltwatch.service.rigs.hits import average_so_far, live_hit
from boltwatch.service.rigs.rig import Rig
from boltwatch.service.store.database import StoreUnavailableError
from boltwatch.service.store.rig_state import RigState
from boltwatch.service.store.spectra import Spectrum

log = logging.getLogger(__name__)

_SWITCHED_OFF = Assessment(verdict="idle", reason=STATED_OFF, speed_rpm=0)


@dataclass(frozen=True)
class Examination:
    assessment: Assessment | None
    """None for a sound signal that there is no baseline to judge."""
    is_sound: bool
    """Whether the sensors gave something that is worth training on."""
    baseline_fault: str | None = None
    spectrum: Spectrum | None = None
    fingerprint: Fingerprint | None = None
    residuals: Residuals = field(default_factory=dict)
    own_level_rms: float | None = None
    """Of a sound signal that no baseline has measured."""
    is_drawn: bool = False
    """Whether its spectrum was asked for. Some segments have none even then."""

    @property
    def level_rms(self) -> float | None:
        return self.own_level_rms or (self.assessment.level_rms if self.assessment else None)


def examine(rig: Rig, state: RigState, segment: Segment, *, draws: bool) -> Examination:
    """Raises only if the store fails: a worker would send the segment again for ever."""
    try:
        examination = _examine(rig, state, segment, draws)
        if draws and examination.is_sound and (hit := live_hit(rig, segment)):
            examination = replace(examination, spectrum=average_so_far(rig, segment, hit))
    except StoreUnavailableError:
        raise
    except Exception as error:
        log.exception("could not examine segment %s of %s", segment.sequence, segment.stream)
        examination = Examination(Assessment.invalid(f"the analysis failed: {error!r}"), False)
    return replace(examination, is_drawn=True) if draws else examination


def conditions_of(segment: Segment, state: RigState) -> Conditions:
    """The service knows which assembly is on the rig, whatever the record states."""
    return replace(segment.conditions, assembly=state.scored_assembly)


def _examine(rig: Rig, state: RigState, segment: Segment, draws: bool) -> Examination:
    baseline_fault = assessment = None
    if state.baseline is not None:
        try:
            baseline = rig.baseline(state.baseline)
        except UnreadableBaselineError as error:
            baseline_fault = str(error)
            assessment = Assessment.invalid(baseline_fault)
        else:
            examined = baseline.examine(
                replace(segment.record, conditions=conditions_of(segment, state)),
                believed=state.believed_features,
                with_curve=draws,
            )
            assessment = examined.assessment
            if assessment.is_judged:
                curve = examined.curve
                spectrum = Spectrum.of(segment.time, curve, state.baseline) if curve else None
                return Examination(
                    assessment, True, None, spectrum, examined.fingerprint, examined.residuals
                )

    # What the baseline refuses may still suit a take: new sensors call for commissioning again.
    try:
        record = arrange(segment.record, rig.settings.reference)
        if _is_switched_off(record):
            return Examination(assessment or _SWITCHED_OFF, False, baseline_fault)
        if isinstance(record, TimeRecord):
            check_signals(record)
    except (InvalidMeasurementError, BadInputError) as error:
        return Examination(assessment or Assessment.invalid(str(error)), False, baseline_fault)
    is_idle = assessment is not None and assessment.verdict == "idle"
    curve = _own_curve(record) if draws and not is_idle else None
    spectrum = Spectrum.of(segment.time, curve, state.baseline) if curve else None
    level_rms = record.held_level_rms if isinstance(record, FrequencyRecord) else None
    if isinstance(record, TimeRecord) and record.has_reference:
        level_rms = float(record.samples[0].std())
    return Examination(assessment, True, baseline_fault, spectrum, own_level_rms=level_rms)


def _is_switched_off(record: Record) -> bool:
    """A hammer or a shaker can test a machine that stands still."""
    if record.conditions.speed_rpm != 0:
        return False
    if isinstance(record, TimeRecord):
        return not record.has_reference and infer_excitation(record) != "impact"
    return isinstance(record, FrequencyRecord) and record.values.dtype.kind != "c"


def _own_curve(record: Record) -> FrequencyRecord | None:
    if isinstance(record, TimeRecord):
        with suppress(InvalidMeasurementError):  # Too short to average.
            return estimate_response(record)
    return record if isinstance(record, FrequencyRecord) else None
