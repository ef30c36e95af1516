from contextlib import ExitStack, closing
from functools import partial

import pytest
from sqlalchemy.dialects.sqlite.base import SQLiteDialect

from boltwatch.service.store import database
from boltwatch.service.store.database import Database
from tests.service.bench import Bench
from tests.service.stores import postgresql_database


@pytest.fixture(scope="session", autouse=True)
def share_compiled_sql():
    """Each engine would compile every statement anew, since the key holds its own dialect."""
    options = {"execution_options": {"compiled_cache": {}}}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(SQLiteDialect, "__eq__", lambda one, other: type(one) is type(other))
        patch.setattr(SQLiteDialect, "__hash__", lambda one: hash(type(one)))
        patch.setattr(database, "create_engine", partial(database.create_engine, **options))
        yield


@pytest.fixture
def postgresql_url():
    """A database with no tables."""
    with postgresql_database() as url:
        yield url


@pytest.fixture(scope="session")
def postgresql_template_url():
    with postgresql_database() as url:
        Database(url).close()
        yield url


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request):
    """An empty store in each database in turn."""
    if request.param == "sqlite":
        yield None
    else:
        with postgresql_database(request.getfixturevalue("postgresql_template_url")) as url:
            yield url


@pytest.fixture
def make_bench(tmp_path):
    with ExitStack() as stack:
        yield lambda **config: stack.enter_context(closing(Bench(tmp_path / "data", **config)))


@pytest.fixture
def bench(database_url, make_bench):
    """A bench on each database in turn."""
    return make_bench(database_url=database_url)
