"""What a rig's newest result does to its alarms."""

from boltwatch.models.assessment import NO_TIGHT_REFERENCE
from boltwatch.models.averaging import Residuals
from boltwatch.models.evidence import UNSEEN_SCORE, EvidenceRule
from boltwatch.models.features import THERMOMETER, mode_feature
from boltwatch.service.alarms.wording import describe_change, describe_shifts
from boltwatch.service.rigs import conditions_alarm
from boltwatch.service.rigs.examination import Examination
from boltwatch.service.rigs.rig import RigEdit
from boltwatch.service.rigs.silence import describe_copies
from boltwatch.service.rigs.snapshots import keep_onset
from boltwatch.service.store.results import Result
from boltwatch.service.store.rig_state import RigState

# Three bad segments in a row raise the sensor alarm, and so does a fault that comes and goes.
_DOUBT_PER_INVALID = 2
_DOUBT_TO_ALARM = 6
_MOST_DOUBT = 8

_OWN_TEST = "what the baseline's own kind of test showed"
_COMPARISON = "how this assembly compares with a tight reference"


def update_alarms(
    edit: RigEdit, result: Result | None, examination: Examination, *, is_new: bool, is_news: bool
) -> bool:
    """Raise and clear alarms, and say whether things took a turn for the worse.

    Any segment may raise an alarm. Only news clears one: a segment that is new, neither late nor
    a copy, and is also fresh.
    """
    state = edit.state
    state.copies_in_a_row = state.copies_in_a_row + 1 if result and result.repeated else 0
    if is_news:
        edit.alarms.clear("stale")
    elif silence := describe_copies(state):
        edit.alarms.raise_alarm("stale", silence)
    if baseline_fault := examination.baseline_fault:
        edit.alarms.raise_alarm("baseline", baseline_fault, "high")
        return False
    edit.alarms.clear("baseline")
    if result and result.verdict == "invalid":
        return _doubt_sensors(edit, result)
    if result and not result.is_judged:
        return False  # A machine at rest shows neither its joint nor whether the sensors work.
    if not state.copies_in_a_row:
        state.sensor_doubt = max(state.sensor_doubt - 1, 0)
    if is_news and not state.sensor_doubt:
        edit.alarms.clear("sensor")
    if result:
        conditions_alarm.update_conditions_alarm(edit, result, is_news)
    residuals = examination.residuals if is_new else None
    return result is not None and _update_joint_alarm(edit, result, residuals, is_news)


def _doubt_sensors(edit: RigEdit, result: Result) -> bool:
    state = edit.state
    state.sensor_doubt = min(state.sensor_doubt + _DOUBT_PER_INVALID, _MOST_DOUBT)
    if state.sensor_doubt < _DOUBT_TO_ALARM or edit.alarms.is_active("sensor"):
        return False
    message = f"The signal is unusable: {result.reason}"
    onset_at = keep_onset(edit, "sensor", result)
    edit.alarms.raise_alarm("sensor", message, result=result, onset_at=onset_at)
    return True


def _update_joint_alarm(
    edit: RigEdit, result: Result, residuals: Residuals | None, is_news: bool
) -> bool:
    assert result.score is not None
    settings, state, basis = edit.rig.settings, edit.state, result.basis
    before, state.far_off = state.evidence, state.far_off.after(result)
    alarm = edit.alarms.standing("joint")
    if alarm and alarm.result and not state.suspects:
        state.suspects = _all_that_it_showed(alarm.result)
    hidden = state.suspects & basis.unseen if result.verdict == "healthy" else set()
    if result.verdict == "changed":
        conditions_alarm.note_change_shown(state, result)
    elif alarm:
        hidden |= _keenness_lost(state, alarm.result, result)
    state.unseen_suspects = hidden if alarm or before.level != "quiet" else set()
    may_count_against = is_news or not (alarm or result.repeated)
    if result.verdict == "healthy" and (state.unseen_suspects or not may_count_against):
        return False

    rule = EvidenceRule(settings.alarms.false_alarms_per_month, settings.segment_interval_s)
    after = state.evidence = rule.update(before, UNSEEN_SCORE if hidden else result.score)
    _restart_means_if_due(edit)
    if residuals is not None and may_count_against and not _is_from_before_work(edit, result):
        time_s = result.time.timestamp()
        state.lasting = state.lasting.after(result.score, residuals, rule.lasting_rate, time_s)
    shifts = state.lasting.shifts
    state.suspects = state.suspects.union(basis.moved, *(shift.suspects for shift in shifts))
    if after.level == "alarm" and result.verdict == "changed":
        _raise_joint_alarm(edit, describe_change(result), result)
    elif shifts and not alarm:
        conditions_alarm.note_change_shown(state, result)
        _raise_joint_alarm(edit, describe_shifts(shifts, result), result)
        return True
    elif not (after.total or shifts):
        edit.alarms.clear("joint")
        state.suspects, state.change_shows_to_stretch = set(), 0.0
        if alarm:
            state.settled_at = edit.now
    return after.level not in (before.level, "quiet")


def _raise_joint_alarm(edit: RigEdit, message: str, result: Result) -> None:
    limit_nm, torque = edit.rig.settings.alarms.torque_limit_nm, result.torque
    is_critical = limit_nm and torque and torque.low_nm <= limit_nm
    onset_at = None if edit.alarms.is_active("joint") else keep_onset(edit, "joint", result)
    edit.alarms.raise_alarm(
        "joint", message, "critical" if is_critical else "high", result, onset_at
    )


def _restart_means_if_due(edit: RigEdit) -> None:
    """Segments under another baseline or assembly, or from before work, are of another joint."""
    state = edit.state
    earlier, present = state.lasting_under, (state.baseline, state.assembly, state.trend_since)
    if earlier != present:
        state.lasting = state.lasting.restarted(is_same_reference=earlier[:2] == present[:2])
        state.lasting_under = present


def _is_from_before_work(edit: RigEdit, result: Result) -> bool:
    since = edit.state.trend_since
    return since is not None and result.time < since <= edit.now


def _keenness_lost(state: RigState, raising: Result | None, result: Result) -> set[str]:
    """What it lacks, if weather, a reassembly, another test or an older baseline let more pass."""
    if conditions_alarm.could_weather_hide_change(state, result):
        return {conditions_alarm.COVERED_TEMPERATURE}
    if result.other_test and not (raising and raising.other_test):
        return {_OWN_TEST}
    had_reference = raising is not None and NO_TIGHT_REFERENCE not in raising.notes
    return {_COMPARISON} if had_reference and NO_TIGHT_REFERENCE in result.notes else set()


def _all_that_it_showed(raising: Result) -> set[str]:
    """The suspects of an alarm from before an upgrade, a restore or another baseline."""
    numbers = [*(mode.number for mode in raising.modes), *raising.missing_modes]
    shown = {*(mode_feature(number - 1) for number in numbers), *raising.features}
    return shown if raising.temperature_c is None else shown | {THERMOMETER}
