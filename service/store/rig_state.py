"""What is remembered about a rig. It lives in the store, so any replica can carry on."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel
from sqlalchemy import Connection, bindparam, insert, select, update

from boltwatch.acquisition.worker.messages import Orders, WorkerReport
from boltwatch.acquisition.worker.on_demand import OrderedTest
from boltwatch.models.averaging import LastingEvidence
from boltwatch.models.evidence import Evidence, FarOff
from boltwatch.records.thermometers import ThermometerHistory
from boltwatch.service.errors import ConflictError
from boltwatch.service.store.paging import Stored
from boltwatch.service.store.spells import Meter
from boltwatch.service.store.tables import rigs

Detail = Literal["results", "minute_trends"]
InspectionOutcome = Literal["false_alarm", "true_alarm", "missed", "known", "sound"]
"""Found tight after a joint alarm; loose after one; loose without; loose again; tight without."""


class Position(BaseModel):
    """The newest segment that has been taken in."""

    stream: str
    sequence: int
    time: datetime


class Cadence(BaseModel):
    """When a snapshot was last taken, and when the next is due at the latest."""

    last_at: datetime | None = None
    segments_to_go: int = 0


class Abort(BaseModel):
    id: str
    reason: str


class Restore(BaseModel):
    """One that the targets have not been told of."""

    taken_at: datetime
    has_lost_alarms: bool
    """The store that knew what happened after the backup could not be read."""
    is_in_doubt: bool
    """The rig's alarms may differ from what the targets last heard."""


class Maintenance(Stored):
    began_at: datetime | None = None
    until: datetime
    by: str
    note: str | None = None


class OpenCampaign(BaseModel):
    """How far the campaign that has the rig has come."""

    id: int
    name: str
    step: int = 0
    kept: int = 0
    """Records of this step."""
    rejected: int = 0
    """Records of this step, since it was last ordered."""
    rejection: str | None = None
    seen: list[str] = []
    """The segments that came under the present order, which may each come again."""
    set_up_for: int | None = None
    """The step for which a person last said that the joint was ready."""
    pause: str | None = None
    """Why it stands still, unless that is for the next work on the joint."""
    moved_at: datetime
    """When it last went on."""
    due_s: float = 0.0
    """How long after that the next record is expected."""
    patience_s: float | None = None
    """How long it is waited for; None if it is up to a person."""
    planned_s: float = 0.0
    taken_s: float = 0.0
    """What the records so far were expected to take, and what they took."""


class ShakerState(BaseModel):
    """What the worker has been told, and what it last said."""

    revision: int = 1
    run: bool = False
    test: OrderedTest | None = None
    changed_at: datetime | None = None
    hardware: str | None = None
    """The real device that these orders are for. A start does not carry over to another."""
    stop_reason: str | None = None
    abort: Abort | None = None
    reset_abort_id: str | None = None
    report: WorkerReport | None = None
    reported_at: datetime | None = None
    confirmed_at: datetime | None = None
    """When the worker first reported the revision that it now has."""
    failing_since: datetime | None = None
    restarts: list[datetime] = []
    last_pass: tuple[datetime, datetime] | None = None
    """When the sine's pass before the present one began, and when it was seen to have ended."""

    def is_heard_by(self, report: WorkerReport | None) -> bool:
        """Whether the worker had the present orders when it made this report."""
        return report is not None and report.revision >= self.revision

    def gist(self) -> object:
        """All that the answer to a report depends on, but for the time."""
        return self.revision, self.run, self.test, self.report and self.report.news()

    def orders(self) -> Orders:
        return Orders(
            revision=self.revision, run=self.run, reset_abort_id=self.reset_abort_id, test=self.test
        )


class RigState(BaseModel):
    retired: bool = False
    """Here as well as in its settings, so that it holds on a replica that has yet to read those."""
    alarm_when_retired: int | None = None
    """The id of its joint alarm, which may be closed meanwhile, but has not cleared."""
    baseline: int | None = None
    structure: int = 0
    assembly: str | None = None
    """Changed only by a recorded reassembly, never by a baseline."""
    scored_assembly: str | None = None
    """The name by which the active baseline knows it, which an imported one brings along."""
    assembly_count: int = 0
    reassembled_at: datetime | None = None
    trend_since: datetime | None = None
    """Torque before the last work on the joint, or under another baseline, is no guide."""
    further_series: list[str] = []
    """The names of its trends beyond those that every rig has. The list only grows."""
    evidence: Evidence = Evidence()
    lasting: LastingEvidence = LastingEvidence()
    lasting_under: tuple[int | None, str | None, datetime | None] = (None, None, None)
    """The `baseline`, `assembly` and `trend_since` under which `lasting` was gathered."""
    suspects: set[str] = set()
    """The features that gave the evidence."""
    unseen_suspects: set[str] = set()
    """Those for want of which the latest segment did not count."""
    weather_stretch: float = 0.0
    """A running mean of how far the temperature is from training; 1 is the edge of its cover."""
    change_shows_to_stretch: float = 0.0
    """How far, in the same unit, the change that gave the evidence would still be seen."""
    far_off: FarOff = FarOff()
    settled_at: datetime | None = None
    """When the joint was last worked on, or its alarm cleared."""
    recent_fingerprints: list[int] = []
    repeats_in_a_row: int = 0
    copies_in_a_row: int = 0
    """Repeats that chance cannot explain."""
    sensor_doubt: int = 0
    """Rises with invalid segments and falls with valid ones."""
    thermometers: ThermometerHistory = ThermometerHistory()
    thermometer_doubt: int = 0
    position: Position | None = None
    latest_result_id: int | None = None
    collecting_take: int | None = None
    campaign: OpenCampaign | None = None
    training_error: str | None = None
    held_back: str | None = None
    recordings_owed: int = 0
    routine_recording_at: datetime | None = None
    kept_conditions: dict[str, int] = {}
    """How many segments have been kept of each bin of temperature, level and speed."""
    kept_conditions_since: datetime | None = None
    """The `trend_since` under which they were counted."""
    condition_recording_at: datetime | None = None
    inspections: dict[InspectionOutcome, int] = {}
    onsets: dict[str, datetime] = {}
    """When the present evidence for a joint or a sensor alarm began to mount."""
    cadence: Cadence = Cadence()
    backlog_cadence: Cadence = Cadence()
    ordinary_snapshots: int = 0
    maintenance: Maintenance | None = None
    shaker: ShakerState = ShakerState()
    meter: Meter = Meter()
    restore: Restore | None = None
    dropped_until: dict[Detail, datetime] = {}
    """Housekeeping has been at the history up to these times. After them it is whole."""

    @property
    def believed_features(self) -> frozenset[str]:
        """Those that are not taken for misidentified, however far off they lie."""
        return self.far_off.believed | (self.suspects if self.evidence.level == "alarm" else set())

    def refuse_during_campaign(self) -> None:
        if campaign := self.campaign:
            raise ConflictError(
                f"the campaign {campaign.name} has the rig: go on with that, or abandon it"
            )

    def has_dropped(self, detail: Detail, time: datetime) -> bool:
        until = self.dropped_until.get(detail)
        return until is not None and time <= until and self._is_past(until)

    def note_dropped(self, detail: Detail, *times: datetime) -> None:
        known = (self.dropped_until.get(detail, times[0]), *times)
        self.dropped_until[detail] = max(filter(self._is_past, known), default=max(times))

    def _is_past(self, time: datetime) -> bool:
        """A time after the newest segment's was stamped by a clock that has since been set back."""
        return self.position is None or time <= self.position.time


_READ_MANY = select(rigs.c.id, rigs.c.state).where(rigs.c.id.in_(bindparam("rig_ids")))
_READ = select(rigs.c.state).where(rigs.c.id == bindparam("rig_id"))
# NO KEY UPDATE leaves other transactions free to add rows that refer to the rig.
_LOCK = _READ.with_for_update(key_share=True)
_SAVE = update(rigs).where(rigs.c.id == bindparam("rig_id"))


def register_rig(connection: Connection, name: str, first_state: RigState) -> int:
    """Return the id of the rig with this name, adding it if it is new."""
    rig_id: int | None = connection.scalar(select(rigs.c.id).where(rigs.c.name == name))
    if rig_id is not None:
        return rig_id
    added = insert(rigs).values(name=name, state=first_state.model_dump_json())
    return int(connection.execute(added.returning(rigs.c.id)).scalar_one())


def stored_rigs(connection: Connection) -> dict[str, int]:
    """Every rig that the store knows, whether or not it is still configured."""
    return {row.name: row.id for row in connection.execute(select(rigs.c.name, rigs.c.id))}


def read_state(connection: Connection, rig_id: int, *, lock: bool = False) -> RigState:
    found = connection.execute(_LOCK if lock else _READ, {"rig_id": rig_id})
    return RigState.model_validate_json(found.scalar_one())


def read_states(connection: Connection, rig_ids: list[int]) -> dict[int, RigState]:
    rows = connection.execute(_READ_MANY, {"rig_ids": rig_ids}).all()
    return {rig_id: RigState.model_validate_json(state) for rig_id, state in rows}


def save_state(connection: Connection, rig_id: int, state: RigState) -> None:
    connection.execute(_SAVE, {"rig_id": rig_id, "state": state.model_dump_json()})
