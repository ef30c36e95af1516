"""Fills the take that is open with the segments that belong in it, and ends it."""

from datetime import datetime, timedelta
from math import ceil, log

from boltwatch.records.record import Segment
from boltwatch.service.config.schema import RigSettings
from boltwatch.service.errors import ConflictError
from boltwatch.service.rigs.examination import Examination
from boltwatch.service.rigs.hits import live_hit
from boltwatch.service.rigs.rig import RigEdit
from boltwatch.service.rigs.takes import (
    cancel_trainings,
    check_label,
    discard_take,
    new_take,
    takes_in_use,
)
from boltwatch.service.store.baselines import read_version
from boltwatch.service.store.checks import read_checks
from boltwatch.service.store.jobs import Training, end_collection, unfinished_jobs
from boltwatch.service.store.recordings import keep_recording
from boltwatch.service.store.takes import Declaration, Take, change_take, read_take

_MOST_ROUNDS = 2
"""A level that has not come in this many rounds of the shaker's levels is not waited for."""


def open_take(edit: RigEdit, actor: str, segments: int, declared: Declaration) -> Take:
    """Keep the next sound segments under this label, as many of each level as of any other."""
    edit.state.refuse_during_campaign()
    refuse_if_collecting(edit)
    if declared.healthy:
        refuse_if_found_loose(edit)
    levels = len(_levels_played(edit.rig.settings)) or 1
    take = new_take(edit, actor, levels * ceil(segments / levels), declared)
    edit.state.collecting_take = take.id
    edit.log("take.opened", actor, take=take.id, **declared.model_dump())
    return take


def refuse_if_collecting(edit: RigEdit) -> None:
    if take_id := edit.state.collecting_take:
        raise ConflictError(f"take {take_id} is still collecting: wait for it, or discard it")


def refuse_if_found_loose(edit: RigEdit) -> None:
    checks = read_checks(edit.connection, edit.rig.id)
    if checks and not checks[-1].is_tight:
        raise ConflictError("the joint was found loose: tighten it, and record that first")


def collect(edit: RigEdit, segment: Segment, examination: Examination, is_late: bool) -> bool:
    """Add the segment to the take that is collecting, if there is one and it belongs there."""
    rig, take_id = edit.rig, edit.state.collecting_take
    if take_id is None or not examination.is_sound:
        return False
    take = read_take(edit.connection, rig.id, take_id)
    if rig.settings.acquisition and (is_late or not _is_described_by(edit, take, segment)):
        return False
    if segment.is_from_logger and _began_at(segment) < take.created_at:
        if edit.state.baseline is None:
            raise ConflictError(
                f"it was measured before take {take.id} began, so it is not learned"
            )
        return False
    assessment, tally = examination.assessment, take.tally
    if assessment and not examination.baseline_fault and _is_baseline_a_judge(edit, take):
        if assessment.verdict == "idle":
            return False
    else:
        assessment = None
    if not _count_in_its_level(rig.settings, take, examination.level_rms):
        change_take(edit.connection, take_id, tally)
        return False
    tally.note_conditions(segment.conditions, examination.level_rms)
    if assessment:
        tally.note_verdict(assessment)
    keep_recording(edit.connection, rig.id, segment, "take", take_id)
    take = change_take(edit.connection, take_id, tally, collected=take.collected + 1)
    if take.collected >= take.wanted:
        _go_on_to_training(edit, _end(edit, take))
    return True


def cut_short(edit: RigEdit, work: str) -> Take | None:
    """End the open take, if there is one: its label no longer describes the joint."""
    if edit.state.collecting_take is None:
        return None
    take = read_take(edit.connection, edit.rig.id, edit.state.collecting_take)
    edit.state.collecting_take, take.tally.cut_short_by = None, work
    cancel_trainings(edit, take.id, f"a {work} was recorded during take {take.id}")
    return _end(edit, take) if take.collected else discard_take(edit, take.id, None)


def _end(edit: RigEdit, take: Take) -> Take:
    edit.state.collecting_take = None
    return check_label(edit, change_take(edit.connection, take.id, take.tally, status="complete"))


def _go_on_to_training(edit: RigEdit, take: Take) -> None:
    if not (training := _commissioning(edit, take)):
        return
    if take.question:
        error = f"take {take.id} is questioned, and must be confirmed or mended: {take.question}"
        edit.state.training_error = error
        end_collection(edit.connection, edit.rig.id, status="failed", error=error)
    else:
        training.takes = [each.id for each in takes_in_use(edit)]
        task = training.model_dump(mode="json")
        end_collection(edit.connection, edit.rig.id, status="queued", task=task)


def _commissioning(edit: RigEdit, take: Take) -> Training | None:
    tasks = (job.task for job in unfinished_jobs(edit.connection, [edit.rig.id]))
    return next((t for t in tasks if isinstance(t, Training) and t.own_take == take.id), None)


def _is_baseline_a_judge(edit: RigEdit, take: Take) -> bool:
    """One of another structure knows neither what is tight nor what is too quiet."""
    connection, rig_id = edit.connection, edit.rig.id
    if edit.state.baseline is None:
        return False
    if learned := read_version(connection, rig_id, edit.state.baseline).takes:
        return read_take(connection, rig_id, learned[0]).structure == take.structure
    training = _commissioning(edit, take)
    return training is None or training.keep_takes


def _is_described_by(edit: RigEdit, take: Take, segment: Segment) -> bool:
    """Whether the live segment now arriving began after the operator gave their word.

    It began no earlier than the one before it ended. The worker must have its orders, too.
    """
    previous, shaker = edit.state.position, edit.state.shaker
    began_at = previous.time if previous else None
    if (hit := live_hit(edit.rig, segment)) and (acquisition := edit.rig.settings.acquisition):
        began_at = segment.time - timedelta(seconds=hit.duration_s / acquisition.speed)
    if began_at is None or not shaker.is_heard_by(shaker.report):
        return False
    since = max(take.created_at, shaker.confirmed_at or take.created_at)
    return began_at >= since or since > edit.now  # Or the clock was set back.


def _began_at(segment: Segment) -> datetime:
    return segment.time - timedelta(seconds=getattr(segment.record, "duration_s", 0))


def _levels_played(settings: RigSettings) -> list[float]:
    acquisition = settings.acquisition
    return (
        sorted({*acquisition.excitation.levels_rms}) if acquisition and acquisition.shakes else []
    )


def _count_in_its_level(settings: RigSettings, take: Take, level_rms: float | None) -> bool:
    """Enter a segment in the take's tally. False if its level has had its share."""
    levels, tally = _levels_played(settings), take.tally
    if settings.acquisition is None or len(levels) < 2 or not level_rms:
        return True
    excitation = settings.acquisition.excitation
    patience = _MOST_ROUNDS * len(excitation.levels_rms) * excitation.segments_per_level
    place = min(range(len(levels)), key=lambda index: abs(log(level_rms / levels[index])))
    count = tally.by_level.get(place, 0)
    if count < take.wanted / len(levels):
        tally.passed_over = 0
    elif tally.passed_over < patience:
        tally.passed_over += 1
        return False
    tally.by_level[place] = count + 1
    return True
