"""The second format. It only adds columns, which are null in the rows of the first."""

import sqlalchemy as sa
from alembic import op

revision = "2"
down_revision = "1"


def upgrade() -> None:
    op.add_column("alarms", sa.Column("shelved_at", sa.BigInteger()))
    op.add_column("tokens", sa.Column("rigs", sa.JSON(none_as_null=True)))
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
