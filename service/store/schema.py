"""Brings a database to the current format."""

from sqlalchemy import Column, Connection, MetaData, PrimaryKeyConstraint, String, Table, inspect

from boltwatch.service.errors import RefusalError
from boltwatch.service.store.tables import metadata

FORMAT = "2"
"""The last migration's revision."""

_STAMP = Table(
    "alembic_version",
    MetaData(),
    Column("version_num", String(32)),
    PrimaryKeyConstraint("version_num", name="alembic_version_pkc"),
)


def migrate(connection: Connection) -> None:
    """Upgrade inside the caller's transaction, so that a failure changes nothing."""
    if not inspect(connection).has_table(_STAMP.name):
        metadata.create_all(connection, checkfirst=False)
        _STAMP.create(connection)
        connection.execute(_STAMP.insert().values(version_num=FORMAT))
    elif (stored := connection.scalar(_STAMP.select())) != FORMAT:
        _upgrade(connection, stored)


def _upgrade(connection: Connection, stored: str | None) -> None:
    # Only an older store needs Alembic, which would cost every service 7 MB.
    from alembic import command
    from alembic.config import Config
    from alembic.script import ScriptDirectory

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", "boltwatch.service.store:migrations")
    known = [script.revision for script in ScriptDirectory.from_config(config).walk_revisions()]
    if stored not in (None, *known):
        raise RefusalError(
            f"the database has format {stored}, and this Boltwatch reads up to {FORMAT}: "
            "upgrade Boltwatch"
        )
    command.upgrade(config, "head")
