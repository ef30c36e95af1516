"""The way of a segment: examined, then stored with all that follows from it, in one transaction."""

from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from functools import partial

from boltwatch.acquisition.worker.on_demand import ordered_test_id
from boltwatch.records.record import Gap, Segment
from boltwatch.records.thermometers import with_thermometers
from boltwatch.service.errors import ConflictError, NotYetError
from boltwatch.service.rigs.alarm_rules import update_alarms
from boltwatch.service.rigs.campaigns.conduct import file_record
from boltwatch.service.rigs.collecting import collect
from boltwatch.service.rigs.examination import Examination, conditions_of
from boltwatch.service.rigs.hits import live_hit
from boltwatch.service.rigs.novelty import is_behind, is_copy, may_be_the_newest
from boltwatch.service.rigs.recent import RecentSegments
from boltwatch.service.rigs.recorder import keep_if_telling
from boltwatch.service.rigs.rig import Rig, RigEdit
from boltwatch.service.rigs.snapshots import examine_and_draw, is_unscored, snapshot_if_due
from boltwatch.service.rigs.thermometers import follow_thermometers, vetted
from boltwatch.service.rigs.timekeeping import standing_of_result
from boltwatch.service.store.events import add_gap
from boltwatch.service.store.jobs import unfinished_jobs
from boltwatch.service.store.recordings import find_recording, keep_recording
from boltwatch.service.store.results import (
    Result,
    add_result,
    find_result,
    result_fields,
    was_dropped,
)
from boltwatch.service.store.rig_state import Position, RigState
from boltwatch.service.store.spectra import save_spectrum

_AT_ONCE = nullcontext()


@dataclass(frozen=True)
class Receipt:
    result: Result | None
    """None while the rig has no baseline, and for a repeat whose result has been dropped."""
    is_repeat: bool = False


def _scored_under(state: RigState) -> tuple[int | None, str | None]:
    return state.baseline, state.scored_assembly


class Pipeline:
    def __init__(self, rig: Rig, recent: RecentSegments) -> None:
        self._rig = rig
        self._recent = recent

    def submit(
        self,
        segment: Segment,
        checksum: int | None = None,
        scoring_turn: AbstractContextManager[object] = _AT_ONCE,
    ) -> Receipt:
        """Take in a live or uploaded segment. Submitting it again stores nothing twice."""
        rig = self._rig
        # Nothing is acquired after it arrives, whatever the sender's clock says.
        time = min(segment.time, rig.clock())
        measured = replace(segment, time=time, record=with_thermometers(segment.record))
        if ordered_test_id(segment.stream):
            file_record(rig, measured)
            return Receipt(None)
        receipt = None
        while receipt is None:
            with scoring_turn:
                state = rig.read_state()
                segment = vetted(measured, state)
                examination = examine_and_draw(rig, state, segment)
            take_in = partial(self._take_in, state, measured, segment, checksum, examination)
            receipt = rig.edit_in_group(take_in)
        # Only once committed: a kept recording would make the sender's next try look like a repeat.
        result = receipt.result
        if result and not (receipt.is_repeat or result.late or result.verdict == "idle"):
            self._recent.hold(rig.id, segment)
        return receipt

    def record_gap(self, gap: Gap) -> None:
        with self._rig.edit() as edit:
            add_gap(edit.connection, self._rig.id, gap)

    def _take_in(
        self,
        examined_under: RigState,
        measured: Segment,
        segment: Segment,
        checksum: int | None,
        examination: Examination,
        edit: RigEdit,
    ) -> Receipt | None:
        """None if another baseline has been activated since it was examined."""
        if _scored_under(edit.state) != _scored_under(examined_under):
            return None
        receipt = self._repeated(edit, segment, checksum)
        receipt = receipt or self._store(edit, segment, checksum, examination)
        if not (receipt.is_repeat or edit.state.retired):
            follow_thermometers(edit, measured)
        return receipt

    def _repeated(self, edit: RigEdit, segment: Segment, checksum: int | None) -> Receipt | None:
        identity = self._rig.id, segment.stream, segment.sequence
        result = find_result(edit.connection, *identity, checksum)
        if result or find_recording(edit.connection, *identity):
            return Receipt(result, is_repeat=True)
        if not (edit.state.dropped_until and was_dropped(edit.connection, *identity)):
            return None
        if checksum is not None and not edit.state.has_dropped("results", segment.time):
            raise ConflictError(
                f"segment {segment.sequence} of stream {segment.stream} came long ago, and its "
                "result has been dropped: use a new stream when sequence numbers start again"
            )
        return Receipt(None, is_repeat=True)

    def _store(
        self, edit: RigEdit, segment: Segment, checksum: int | None, examination: Examination
    ) -> Receipt:
        rig, state, assessment = self._rig, edit.state, examination.assessment
        if state.retired and rig.settings.acquisition is None:
            raise NotYetError(f"{rig.name} is retired, or missing from the configuration")
        # What a retired rig's worker had spooled joins the history, and bears on no alarm.
        is_older = state.retired or is_behind(edit, segment)
        is_change = assessment is not None and assessment.verdict == "changed"
        is_late = state.retired or (
            is_older and not (is_change and may_be_the_newest(edit, segment))
        )
        fingerprint = examination.fingerprint
        is_repeated = not is_late and is_copy(edit, fingerprint)
        is_collected = collect(edit, segment, examination, is_older)
        result = None
        if assessment:
            result = Result(
                **result_fields(assessment, conditions_of(segment, state)),
                time=segment.time,
                stream=segment.stream,
                sequence=segment.sequence,
                baseline=state.baseline,
                late=is_late,
                repeated=is_repeated,
            )
            # So far back, it may be a repeat of a result that the trends have counted.
            is_trended = not (is_late and state.has_dropped("results", segment.time))
            digest = fingerprint.digest if fingerprint and fingerprint.is_unique else None
            result = add_result(
                edit.connection,
                rig.id,
                result,
                state.further_series,
                checksum,
                fingerprint=digest,
                is_trended=is_trended,
            )
            snapshot_if_due(edit.connection, rig.id, state, result, examination)
        elif not is_collected and rig.settings.acquisition is None:
            if any(
                job.status != "collecting" for job in unfinished_jobs(edit.connection, [rig.id])
            ):
                raise NotYetError(f"{rig.name} is learning its baseline: send this again shortly")
            raise ConflictError(
                f"{rig.name} has no baseline to score with: commission it, or import one"
            )
        if not is_late:
            self._take_as_latest(edit, segment, result, examination, is_older=is_older)
        if live_hit(rig, segment):
            keep_recording(edit.connection, rig.id, segment, "routine")
        return Receipt(result)

    def _take_as_latest(
        self,
        edit: RigEdit,
        segment: Segment,
        result: Result | None,
        examination: Examination,
        *,
        is_older: bool,
    ) -> None:
        rig, state = self._rig, edit.state
        is_new = not (is_older or (result and result.repeated))
        if is_new:
            state.position = Position(
                stream=segment.stream, sequence=segment.sequence, time=segment.time
            )
        state.latest_result_id = result.id if result else None
        state.meter.verdict_standing = standing_of_result(result)
        is_news = is_new and rig.is_fresh(segment.time, edit.now)
        is_notable = update_alarms(edit, result, examination, is_new=is_new, is_news=is_news)
        if result and result.verdict != "idle":
            keep_if_telling(edit, segment, result, self._recent, is_notable)
        if examination.spectrum and is_unscored(rig, state, segment):
            save_spectrum(edit.connection, rig.id, examination.spectrum)
