import re
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import inspect

from boltwatch.service.errors import RefusalError
from boltwatch.service.store.database import Database, StoreUnavailableError
from boltwatch.service.store.schema import FORMAT, migrate
from boltwatch.service.store.tables import metadata


def layout(connection):
    """All that can be reflected, whatever the order of the columns."""
    inspector = inspect(connection)
    kinds = (
        inspector.get_columns,
        inspector.get_indexes,
        inspector.get_foreign_keys,
        inspector.get_unique_constraints,
        lambda name: [inspector.get_pk_constraint(name)],
    )
    return {
        name: {re.sub(r" at 0x\w+", "", repr(each)) for kind in kinds for each in kind(name)}
        for name in inspector.get_table_names()
    }


def test_the_migrations_make_the_tables_that_a_new_store_has(bench):
    with bench.plant.database.write() as connection:
        new = layout(connection)
        metadata.drop_all(connection)
        connection.exec_driver_sql("DELETE FROM alembic_version")
        migrate(connection)
        assert layout(connection) == new
        assert MigrationContext.configure(connection).get_current_revision() == FORMAT
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []


def test_a_newer_database_is_refused_untouched(tmp_path):
    path = tmp_path / "boltwatch.db"
    with closing(Database(f"sqlite:///{path}")) as database, database.write() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '99'")
    before = path.read_bytes()
    with pytest.raises(RefusalError, match=r"format 99.*upgrade Boltwatch"):
        Database(f"sqlite:///{path}")
    assert path.read_bytes() == before


def test_a_file_that_is_no_database_is_named_and_left_alone(tmp_path):
    path = tmp_path / "boltwatch.db"
    path.write_text("minutes of the meeting" * 100)
    with pytest.raises(StoreUnavailableError, match="not a database"):
        Database(f"sqlite:///{path}")
    assert path.read_text() == "minutes of the meeting" * 100
