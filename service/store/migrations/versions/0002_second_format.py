"""The second format. It adds columns, moves a simulator's state, and sorts takes by structure."""

import json

import sqlalchemy as sa
from alembic import op

revision = "2"
down_revision = "1"


def upgrade() -> None:
    _set_simulators_apart()
    _cancel_trainings_on_discarded_takes()
    _sort_takes()
    _add_spells()
    _add_campaigns()
    _add_bridges()
    _add_snapshots()
    op.add_column("rigs", sa.Column("settings", sa.Text()))
    op.create_table(
        "settings",
        sa.Column("scope", sa.Text(), primary_key=True),
        sa.Column("document", sa.Text(), nullable=False),
    )
    op.add_column("alarms", sa.Column("shelved_at", sa.BigInteger()))
    for name in ("acknowledged_note", "shelved_by", "shelved_note"):
        op.add_column("alarms", sa.Column(name, sa.Text()))
    op.add_column("recordings", sa.Column("kind", sa.Text()))
    op.add_column("recordings", sa.Column("speed_rpm", sa.Double()))
    readings = sa.Column("thermometers_c", sa.JSON(), nullable=False, server_default="{}")
    op.add_column("recordings", readings)
    op.add_column("baselines", sa.Column("review", sa.JSON(none_as_null=True)))
    op.add_column("jobs", sa.Column("held_back", sa.Text()))
    op.add_column("tokens", sa.Column("rigs", sa.JSON(none_as_null=True)))
    for table in ("results", "rescorings"):
        op.add_column(table, sa.Column("packed", sa.LargeBinary()))
    op.add_column("results", sa.Column("fingerprint", sa.BigInteger()))
    has_one = sa.text("fingerprint IS NOT NULL")
    op.create_index(
        "results_by_fingerprint",
        "results",
        ["rig_id", "fingerprint"],
        sqlite_where=has_one,
        postgresql_where=has_one,
    )
    op.add_column("deliveries", sa.Column("recipient", sa.Text()))
    op.add_column("deliveries", sa.Column("copy_of", sa.BigInteger()))
    op.add_column("deliveries", sa.Column("blame", sa.Text()))
    op.create_index(
        "deliveries_by_alarm",
        "deliveries",
        ["status", "target", "attempts", "recipient", "rig", "alarm_kind"],
    )


def _add_campaigns() -> None:
    number = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
    op.create_table(
        "campaigns",
        sa.Column("id", number, primary_key=True),
        sa.Column("rig_id", sa.BigInteger(), sa.ForeignKey("rigs.id"), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("created_at", sa.BigInteger(), nullable=False),
        sa.Column("created_by", sa.Text(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("plan", sa.Text(), nullable=False),
        sa.Column("records", sa.Integer(), nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "campaign_records",
        sa.Column("id", number, primary_key=True),
        sa.Column("campaign", sa.BigInteger(), sa.ForeignKey("campaigns.id"), nullable=False),
        sa.Column("step", sa.Integer(), nullable=False),
        sa.Column("time", sa.BigInteger(), nullable=False),
        sa.Column("record", sa.LargeBinary(), nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_index("campaign_records_by_campaign", "campaign_records", ["campaign", "id"])


def _add_bridges() -> None:
    op.create_table(
        "bridge_troubles",
        sa.Column("replica", sa.Text(), primary_key=True),
        sa.Column("bridge", sa.Text(), primary_key=True),
        sa.Column("message", sa.Text(), nullable=False),
        sa.Column("renewed_at", sa.BigInteger(), nullable=False),
    )


def _add_snapshots() -> None:
    op.add_column("alarms", sa.Column("onset_at", sa.BigInteger()))
    op.create_table(
        "snapshots",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), primary_key=True),
        sa.Column("rig_id", sa.BigInteger(), sa.ForeignKey("rigs.id"), nullable=False),
        sa.Column("time", sa.BigInteger(), nullable=False),
        sa.Column("tier", sa.Integer(), nullable=False),
        sa.Column("baseline", sa.Integer()),
        sa.Column("result_id", sa.BigInteger(), nullable=False),
        sa.Column("size_bytes", sa.Integer(), nullable=False),
        sa.Column("spectrum_bytes", sa.Integer(), nullable=False),
        sa.Column("result", sa.LargeBinary(), nullable=False),
        sa.Column("spectrum", sa.LargeBinary(), nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_index("snapshots_by_time", "snapshots", ["rig_id", "time", "id", "spectrum_bytes"])
    op.create_index(
        "snapshots_by_tier", "snapshots", ["rig_id", "tier", "id", "time", "size_bytes"]
    )


def _add_spells() -> None:
    op.create_table(
        "spells",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), primary_key=True),
        sa.Column("rig_id", sa.BigInteger(), sa.ForeignKey("rigs.id")),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("start", sa.BigInteger(), nullable=False),
        sa.Column("end", sa.BigInteger()),
        sa.Column("counted_us", sa.BigInteger()),
    )
    op.create_index("spells_by_end", "spells", ["kind", "end"])


def _set_simulators_apart() -> None:
    op.add_column("rigs", sa.Column("simulator", sa.Text()))
    connection = op.get_bind()
    move = sa.text("UPDATE rigs SET state = :state, simulator = :simulator WHERE id = :id")
    for rig_id, text in connection.execute(sa.text("SELECT id, state FROM rigs")).all():
        state = json.loads(text)
        shaker = state.get("shaker", {})
        if controls := shaker.pop("simulator", None):
            simulator = {"state": controls, "adjusted_by_hand": shaker.pop("adjusted_by_hand")}
            connection.execute(
                move, {"id": rig_id, "state": json.dumps(state), "simulator": json.dumps(simulator)}
            )


def _cancel_trainings_on_discarded_takes() -> None:
    """The first format left these to be cancelled when they ended."""
    connection = op.get_bind()
    discarded = set(connection.scalars(sa.text("SELECT id FROM takes WHERE status = 'discarded'")))
    waiting = sa.text("SELECT id, task FROM jobs WHERE status IN ('queued', 'running')").columns(
        task=sa.JSON
    )
    cancel = sa.text("UPDATE jobs SET status = 'failed', error = 'it was cancelled' WHERE id = :id")
    for job_id, task in connection.execute(waiting).all():
        if discarded.intersection(task.get("takes", ())):
            connection.execute(cancel, {"id": job_id})


def _sort_takes() -> None:
    op.add_column("takes", sa.Column("question", sa.Text()))
    for name in ("structure", "relabelled_after"):
        op.add_column("takes", sa.Column(name, sa.Integer(), nullable=False, server_default="0"))
    op.add_column("takes", sa.Column("tally", sa.JSON(), nullable=False, server_default="{}"))
    connection = op.get_bind()
    takes = sa.table("takes", sa.column("id"), sa.column("tally", sa.JSON))
    extents = sa.text(
        "SELECT take, min(temperature_c), max(temperature_c) FROM recordings "
        "WHERE take IS NOT NULL AND temperature_c IS NOT NULL GROUP BY take"
    )
    for take_id, *extent in connection.execute(extents).all():
        tally = {"temperatures_c": extent}
        connection.execute(sa.update(takes).where(takes.c.id == take_id).values(tally=tally))
    save = sa.text("UPDATE rigs SET state = :state WHERE id = :id")
    for rig_id, text in connection.execute(sa.text("SELECT id, state FROM rigs")).all():
        state = json.loads(text)
        state["scored_assembly"] = state.get("assembly")
        state["structure"] = _sort_takes_of(connection, rig_id, state.get("baseline"))
        connection.execute(save, {"id": rig_id, "state": json.dumps(state)})


def _sort_takes_of(connection: sa.Connection, rig_id: int, active: int | None) -> int:
    """Return the rig's structure. A training that used nothing of those before began a new one."""
    names = ("id", "rig_id", "status", "structure", "question")
    takes = sa.table("takes", *map(sa.column, names))
    change = sa.update(takes).where(takes.c.rig_id == rig_id)
    versions = sa.text("SELECT version, takes FROM baselines WHERE rig_id = :id ORDER BY version")
    trainings = connection.execute(versions.columns(takes=sa.JSON), {"id": rig_id}).all()
    unfinished = sa.text(
        "SELECT task FROM jobs WHERE rig_id = :id AND status IN ('collecting', 'queued', 'running')"
    )
    tasks = connection.scalars(unfinished.columns(task=sa.JSON), {"id": rig_id}).all()
    structure = newest = 0
    for version, used in [*trainings, *((0, task.get("takes")) for task in tasks)]:
        if not used:
            continue
        if 0 < newest < min(used):
            structure += 1
            connection.execute(change.where(takes.c.id >= min(used)).values(structure=structure))
        newest = max(newest, *used)
        if version == active:  # The first format left out for good what this one had left out.
            omitted = (takes.c.id < max(used)) & takes.c.id.not_in(used)
            question = f"baseline {version} was trained without it"
            omitted &= takes.c.status == "complete"
            connection.execute(change.where(omitted).values(question=question))
    return structure
