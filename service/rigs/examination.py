"""The numerical part of a segment's way, done before any lock is taken."""

import logging
from dataclasses import dataclass
from datetime import timedelta

from boltwatch.models.assessment import Assessment
from boltwatch.models.baseline import Baseline
from boltwatch.models.errors import InvalidMeasurementError, UnreadableBaselineError
from boltwatch.models.measurements import Conditions, FrequencyResponse, Signals
from boltwatch.models.repeats import Fingerprint
from boltwatch.models.signal.checks import check_signals
from boltwatch.models.signal.spectra import estimate_response
from boltwatch.records.errors import BadInputError
from boltwatch.records.record import FrequencyRecord, Segment, TimeRecord
from boltwatch.service.channel_choice import ChannelChoice
from boltwatch.service.rigs.rig import Rig
from boltwatch.service.scoring import arrange, assess_record, channel_choice, to_measurement
from boltwatch.service.store.database import StoreUnavailableError
from boltwatch.service.store.rig_state import RigState
from boltwatch.service.store.spectra import Spectrum

log = logging.getLogger(__name__)

_SPECTRUM_INTERVAL = timedelta(seconds=2)
_UNREAD_SPECTRUM_INTERVAL = timedelta(seconds=30)


@dataclass(frozen=True)
class Examination:
    assessment: Assessment | None
    """None for a sound signal that there is no baseline to judge."""
    is_sound: bool
    """Whether the sensors gave something that is worth training on."""
    baseline_fault: str | None = None
    spectrum: Spectrum | None = None
    fingerprint: Fingerprint | None = None


def examine(rig: Rig, state: RigState, segment: Segment) -> Examination:
    """Raises only if the store fails: a worker would send the segment again for ever."""
    try:
        return _examine(rig, state, segment)
    except StoreUnavailableError:
        raise
    except Exception as error:
        log.exception("could not examine segment %s of %s", segment.sequence, segment.stream)
        return Examination(Assessment.invalid(f"the analysis failed: {error!r}"), is_sound=False)


def _examine(rig: Rig, state: RigState, segment: Segment) -> Examination:
    baseline = baseline_fault = assessment = None
    if state.baseline is not None:
        try:
            baseline = rig.baseline(state.baseline)
            believed = state.far_off.believed | state.suspects
            conditions = Conditions(state.assembly, segment.temperature_c, believed)
            assessment = assess_record(baseline, segment.record, conditions)
        except UnreadableBaselineError as error:
            baseline_fault = str(error)
            assessment = Assessment.invalid(baseline_fault)

    # What the baseline refuses may still suit a take: new sensors call for commissioning again.
    is_judged = assessment is not None and assessment.verdict != "invalid"
    if not is_judged and (signal_fault := _signal_fault(rig, segment)):
        return Examination(assessment or Assessment.invalid(signal_fault), False, baseline_fault)
    judge = baseline if is_judged else None
    spectrum = _spectrum(rig, judge, segment) if _is_spectrum_due(rig, state) else None
    fingerprint = judge.fingerprint(to_measurement(segment.record, judge)) if judge else None
    return Examination(assessment, True, baseline_fault, spectrum, fingerprint)


def _signal_fault(rig: Rig, segment: Segment) -> str | None:
    try:
        choice = ChannelChoice.of(segment.record, rig.settings.reference)
        measurement = arrange(segment.record, choice)
        if isinstance(measurement, Signals):
            check_signals(measurement)
    except (InvalidMeasurementError, BadInputError) as error:
        return str(error)
    return None


def _is_spectrum_due(rig: Rig, state: RigState) -> bool:
    """A plant has hundreds of remote rigs, and people look at a few."""
    now, read_at = rig.clock(), rig.spectrum_read_at
    is_read = read_at is not None and abs(now - read_at) < _UNREAD_SPECTRUM_INTERVAL
    is_wanted = is_read or rig.settings.worker == "local"
    stagger = timedelta(seconds=rig.id % 30)  # Or all would fall due together.
    interval = _SPECTRUM_INTERVAL if is_wanted else _UNREAD_SPECTRUM_INTERVAL + stagger
    return not state.spectrum_at or abs(now - state.spectrum_at) >= interval


def _spectrum(rig: Rig, baseline: Baseline | None, segment: Segment) -> Spectrum | None:
    record = segment.record
    if not isinstance(record, TimeRecord | FrequencyRecord):
        return None
    reference = rig.settings.reference
    choice = channel_choice(baseline) if baseline else ChannelChoice.of(record, reference)
    measurement = arrange(record, choice)
    try:
        response = baseline.response(measurement) if baseline else None
        if isinstance(measurement, Signals):
            names = list(measurement.channel_names[measurement.has_reference :])
            return Spectrum.of(segment.time, names, response or estimate_response(measurement))
    except InvalidMeasurementError:  # Too short to average.
        return None
    assert isinstance(measurement, FrequencyResponse)
    names = [channel.name for channel in record.channels]
    return Spectrum.of(segment.time, choice.names or names, response or measurement)
