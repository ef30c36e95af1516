"""The database's tables. A change here needs a migration."""

from datetime import UTC, datetime, timedelta

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Dialect,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    TypeDecorator,
    text,
)

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)


def to_microseconds(time: datetime) -> int:
    return (time - _EPOCH) // _MICROSECOND


def from_microseconds(microseconds: int) -> datetime:
    return _EPOCH + microseconds * _MICROSECOND


class UtcTime(TypeDecorator[datetime]):
    """Microseconds since 1970, which every database orders and compares alike."""

    impl = BigInteger
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> int | None:
        return None if value is None else to_microseconds(value)

    def process_result_value(self, value: int | None, dialect: Dialect) -> datetime | None:
        return None if value is None else from_microseconds(value)


class Prose(TypeDecorator[str]):
    """Text that may quote a file or a driver. PostgreSQL would refuse a NUL in it."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        return value and value.replace("\0", " ")


def _id() -> Column[int]:
    # SQLite numbers rows only in a column declared INTEGER, which there has 64 bits.
    return Column("id", BigInteger().with_variant(Integer, "sqlite"), primary_key=True)


def _rig_id(*, nullable: bool = False, primary_key: bool = False) -> Column[int]:
    return Column(
        "rig_id", BigInteger, ForeignKey("rigs.id"), nullable=nullable, primary_key=primary_key
    )


def _result_columns() -> tuple[Column[str], Column[bytes]]:
    """The first format's plain JSON stays where it is, since rewriting it might fill the disk."""
    return Column("document", Text, nullable=False, default=""), Column("packed", LargeBinary)


metadata = MetaData()

rigs = Table(
    "rigs",
    metadata,
    _id(),
    Column("name", Text, nullable=False, unique=True),
    Column("state", Text, nullable=False),
    Column("simulator", Text),
    Column("settings", Text),
)

settings = Table(
    "settings",
    metadata,
    Column("scope", Text, primary_key=True),
    Column("document", Text, nullable=False),
)

baselines = Table(
    "baselines",
    metadata,
    _rig_id(primary_key=True),
    Column("version", Integer, primary_key=True),
    Column("created_at", UtcTime, nullable=False),
    Column("created_by", Text, nullable=False),
    Column("note", Prose),
    Column("assembly", Text),
    Column("takes", JSON, nullable=False),
    Column("summary", JSON, nullable=False),
    Column("packed", LargeBinary, nullable=False),
    Column("review", JSON(none_as_null=True)),
)

results = Table(
    "results",
    metadata,
    _id(),
    _rig_id(),
    Column("time", UtcTime, nullable=False),
    Column("stream", Text, nullable=False),
    Column("sequence", BigInteger, nullable=False),
    Column("checksum", BigInteger),
    Column("trend_point", LargeBinary, nullable=False),
    *_result_columns(),
    Column("fingerprint", BigInteger),
    Index("results_by_segment", "rig_id", "stream", "sequence", unique=True),
    Index("results_by_time", "rig_id", "time", "id"),
    Index("results_by_arrival", "rig_id", "id"),
    Index(
        "results_by_fingerprint",
        "rig_id",
        "fingerprint",
        sqlite_where=text("fingerprint IS NOT NULL"),
        postgresql_where=text("fingerprint IS NOT NULL"),
    ),
    sqlite_autoincrement=True,
)

dropped_segments = Table(
    "dropped_segments",
    metadata,
    _id(),
    _rig_id(),
    Column("stream", Text, nullable=False),
    Column("first", BigInteger, nullable=False),
    Column("last", BigInteger, nullable=False),
    Index("dropped_segments_by_run", "rig_id", "stream", "first"),
)

rescorings = Table(
    "rescorings",
    metadata,
    Column("result_id", BigInteger, ForeignKey("results.id", ondelete="CASCADE"), primary_key=True),
    Column("baseline", Integer, primary_key=True),
    *_result_columns(),
)

rollups = Table(
    "rollups",
    metadata,
    _rig_id(primary_key=True),
    Column("width_s", Integer, primary_key=True),
    Column("start", UtcTime, primary_key=True),
    Column("statistics", LargeBinary, nullable=False),
)

spells = Table(
    "spells",
    metadata,
    _id(),
    _rig_id(nullable=True),
    Column("kind", Text, nullable=False),
    Column("start", UtcTime, nullable=False),
    Column("end", UtcTime),
    Column("counted_us", BigInteger),
    Index("spells_by_end", "kind", "end"),
)

spectra = Table(
    "spectra",
    metadata,
    _rig_id(primary_key=True),
    Column("time", UtcTime, nullable=False),
    Column("channels", JSON, nullable=False),
    Column("lines", Integer, nullable=False),
    Column("curves", LargeBinary, nullable=False),
)

snapshots = Table(
    "snapshots",
    metadata,
    _id(),
    _rig_id(),
    Column("time", UtcTime, nullable=False),
    Column("tier", Integer, nullable=False),
    Column("baseline", Integer),
    Column("result_id", BigInteger, nullable=False),
    Column("size_bytes", Integer, nullable=False),
    Column("spectrum_bytes", Integer, nullable=False),
    Column("result", LargeBinary, nullable=False),
    Column("spectrum", LargeBinary, nullable=False),
    # Their last columns spare a waterfall and a census the reading of any row.
    Index("snapshots_by_time", "rig_id", "time", "id", "spectrum_bytes"),
    Index("snapshots_by_tier", "rig_id", "tier", "id", "time", "size_bytes"),
    sqlite_autoincrement=True,
)

takes = Table(
    "takes",
    metadata,
    _id(),
    _rig_id(),
    Column("created_at", UtcTime, nullable=False),
    Column("created_by", Text, nullable=False),
    Column("status", Text, nullable=False),
    Column("assembly", Text, nullable=False),
    Column("healthy", Boolean, nullable=False),
    Column("torque_nm", Double),
    Column("pattern", Text),
    Column("wanted", Integer, nullable=False),
    Column("collected", Integer, nullable=False),
    Column("question", Prose),
    Column("structure", Integer, nullable=False, server_default="0"),
    Column("relabelled_after", Integer, nullable=False, server_default="0"),
    Column("tally", JSON, nullable=False, server_default="{}"),
    Index("takes_by_status", "rig_id", "status"),
    sqlite_autoincrement=True,
)

recordings = Table(
    "recordings",
    metadata,
    _id(),
    _rig_id(),
    Column("time", UtcTime, nullable=False),
    Column("stream", Text, nullable=False),
    Column("sequence", BigInteger, nullable=False),
    Column("temperature_c", Double),
    Column("speed_rpm", Double),
    Column("thermometers_c", JSON, nullable=False, server_default="{}"),
    Column("kept_for", Text, nullable=False),
    Column("take", BigInteger, ForeignKey("takes.id")),
    Column("size_bytes", Integer, nullable=False),
    Column("record", LargeBinary, nullable=False),
    Column("kind", Text),
    Index("recordings_by_segment", "rig_id", "stream", "sequence", unique=True),
    Index("recordings_by_time", "rig_id", "time", "id"),
    Index("recordings_by_take", "take"),
    Index("recordings_by_reason", "kept_for", "rig_id", "id"),
    sqlite_autoincrement=True,
)

campaigns = Table(
    "campaigns",
    metadata,
    _id(),
    _rig_id(),
    Column("name", Text, nullable=False),
    Column("created_at", UtcTime, nullable=False),
    Column("created_by", Text, nullable=False),
    Column("status", Text, nullable=False),
    Column("plan", Text, nullable=False),
    Column("records", Integer, nullable=False),
    sqlite_autoincrement=True,
)

campaign_records = Table(
    "campaign_records",
    metadata,
    _id(),
    Column("campaign", BigInteger, ForeignKey("campaigns.id"), nullable=False),
    Column("step", Integer, nullable=False),
    Column("time", UtcTime, nullable=False),
    Column("record", LargeBinary, nullable=False),
    Index("campaign_records_by_campaign", "campaign", "id"),
    sqlite_autoincrement=True,
)

jobs = Table(
    "jobs",
    metadata,
    _id(),
    _rig_id(),
    Column("created_at", UtcTime, nullable=False),
    Column("created_by", Text, nullable=False),
    Column("status", Text, nullable=False),
    Column("task", JSON, nullable=False),
    Column("attempts", Integer, nullable=False),
    Column("renewed_at", UtcTime),
    Column("baseline", Integer),
    Column("error", Prose),
    Column("held_back", Prose),
    Index("jobs_by_status", "status"),
    sqlite_autoincrement=True,
)

events = Table(
    "events",
    metadata,
    _id(),
    _rig_id(nullable=True),
    Column("time", UtcTime, nullable=False),
    Column("end", UtcTime),
    Column("kind", Text, nullable=False),
    Column("actor", Text),
    Column("note", Prose),
    Column("details", JSON, nullable=False),
    Column("gap_id", Text),
    Index("events_by_time", "rig_id", "time", "id"),
    Index("events_by_gap", "rig_id", "gap_id", unique=True),
    sqlite_autoincrement=True,
)

alarms = Table(
    "alarms",
    metadata,
    _id(),
    _rig_id(nullable=True),
    Column("kind", Text, nullable=False),
    Column("state", Text, nullable=False),
    Column("open", Boolean, nullable=False),
    Column("active", Boolean, nullable=False),
    Column("announced", Boolean, nullable=False),
    Column("priority", Text, nullable=False),
    Column("message", Prose, nullable=False),
    Column("result", JSON(none_as_null=True)),
    Column("onset_at", UtcTime),
    Column("raised_at", UtcTime, nullable=False),
    Column("cleared_at", UtcTime),
    Column("acknowledged_at", UtcTime),
    Column("acknowledged_by", Text),
    Column("shelved_until", UtcTime),
    Column("shelved_at", UtcTime),
    Column("acknowledged_note", Prose),
    Column("shelved_by", Text),
    Column("shelved_note", Prose),
    Index("alarms_by_openness", "open", "rig_id"),
    sqlite_autoincrement=True,
)

deliveries = Table(
    "deliveries",
    metadata,
    _id(),
    Column("message_id", Text, nullable=False),
    Column("target", Text, nullable=False),
    Column("type", Text, nullable=False),
    Column("rig", Text),
    Column("alarm_kind", Text),
    Column("summary", Text, nullable=False),
    Column("body", Text, nullable=False),
    Column("created_at", UtcTime, nullable=False),
    Column("status", Text, nullable=False),
    Column("attempts", Integer, nullable=False),
    Column("next_attempt_at", UtcTime),
    Column("attempted_at", UtcTime),
    Column("outcome", Text),
    Column("recipient", Text),
    Column("copy_of", BigInteger),
    Column("blame", Text),
    Index("deliveries_by_alarm", "status", "target", "attempts", "recipient", "rig", "alarm_kind"),
    Index("deliveries_by_status", "status", "target", "id"),
    Index("deliveries_by_time", "created_at", "id"),
    sqlite_autoincrement=True,
)

bridge_troubles = Table(
    "bridge_troubles",
    metadata,
    Column("replica", Text, primary_key=True),
    Column("bridge", Text, primary_key=True),
    Column("message", Prose, nullable=False),
    Column("renewed_at", UtcTime, nullable=False),
)

tokens = Table(
    "tokens",
    metadata,
    _id(),
    Column("name", Text, nullable=False, unique=True),
    Column("role", Text, nullable=False),
    Column("sha256", Text, nullable=False, unique=True),
    Column("created_at", UtcTime, nullable=False),
    Column("revoked_at", UtcTime),
    Column("rigs", JSON(none_as_null=True)),
)
