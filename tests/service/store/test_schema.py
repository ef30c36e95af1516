from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from boltwatch.service.errors import RefusalError
from boltwatch.service.store.database import Database, StoreUnavailableError
from boltwatch.service.store.tables import metadata


def test_the_migrations_make_the_tables_that_the_code_uses(bench):
    with bench.plant.database.read() as connection:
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
