"""No wait for PostgreSQL is endless, and slow work is not taken for a dead link."""

from contextlib import ExitStack, closing

import pytest
from sqlalchemy import func, insert, make_url, select, update

from boltwatch.service.store.database import Database, StoreUnavailableError
from boltwatch.service.store.tables import rigs
from tests.service.store.silent_proxy import SilentProxy


@pytest.fixture
def proxy(postgresql_url):
    with closing(SilentProxy(postgresql_url)) as proxy:
        yield proxy


@pytest.fixture
def database(proxy):
    with closing(Database(proxy.url)) as database:
        with database.write() as connection:
            connection.execute(insert(rigs), [{"name": name, "state": ""} for name in "abc"])
        yield database


@pytest.fixture
def falling_silent(proxy, monkeypatch):
    """Expects the block to fail. Only from the silence to its end is the deadline short."""

    def fall_silent(**how):
        monkeypatch.setattr("boltwatch.service.store.postgresql.SILENCE_S", 0.3)
        monkeypatch.setattr("boltwatch.service.store.postgresql._ASK_AFTER_S", 0.1)
        proxy.fall_silent(**how)

    def expect(work):
        with pytest.raises(StoreUnavailableError, match=r"has not answered for 0\.3 s"):
            work(fall_silent)
        monkeypatch.undo()

    return expect


def states(database):
    with database.read() as connection:
        return connection.scalars(select(rigs.c.state)).all()


def query(database, fall_silent):
    fall_silent()
    states(database)


def commit(database, fall_silent):
    with database.write(lock="rigs") as connection:
        connection.execute(update(rigs).values(state="lost"))
        fall_silent()


def rollback(database, fall_silent):
    with database.write(lock="rigs") as connection:
        connection.execute(update(rigs).values(state="lost"))
        fall_silent()
        raise KeyError


def end_of_detached(database, fall_silent):
    with database.read() as connection:
        connection.detach()
        connection.execute(select(rigs).with_for_update())
        fall_silent()


def send_much(database, fall_silent):
    with database.write() as connection:
        fall_silent()
        connection.execute(insert(rigs), [{"name": name, "state": "x" * 2**23} for name in "de"])


def fetch_in_batches(database, fall_silent):
    batches = select(rigs).execution_options(yield_per=1)
    with database.read() as connection, connection.execute(batches) as rows:
        for _ in rows:
            fall_silent()


@pytest.mark.parametrize(
    "work", [query, commit, rollback, end_of_detached, send_much, fetch_in_batches]
)
def test_one_silence_ends_in_an_error_and_the_next_write_works(database, falling_silent, work):
    with ExitStack() as stack:
        for _ in range(4):  # These go back to the pool, and fall silent there.
            stack.enter_context(database.read())

    falling_silent(lambda fall_silent: work(database, fall_silent))

    assert states(database) == ["", "", ""]
    with database.write(lock="rigs") as connection:  # The lost session held these locks.
        connection.execute(update(rigs).values(state="new"))
    assert states(database) == ["new"] * 3


def test_a_server_that_answers_no_new_connection_either(database, proxy, falling_silent):
    falling_silent(lambda fall_silent: query(database, lambda: fall_silent(new_too=True)))
    proxy.pass_new()
    assert states(database) == ["", "", ""]


def test_closing_does_not_wait_for_a_silent_server(database, proxy):
    proxy.fall_silent(new_too=True)
    database.close()
    assert database.engine.pool.checkedin() == 0


def test_slow_work_outlasts_the_deadline(postgresql_url, monkeypatch):
    url = make_url(postgresql_url).update_query_dict({"options": "-crole=pg_database_owner"})
    with closing(Database(url.render_as_string(False))) as database, database.read() as connection:
        monkeypatch.setattr("boltwatch.service.store.postgresql.SILENCE_S", 2)
        monkeypatch.setattr("boltwatch.service.store.postgresql._ASK_AFTER_S", 0.2)
        assert connection.execute(select(func.pg_sleep(2.5), 7)).one()[1] == 7


def test_work_that_never_ends_is_given_up_and_ended(database, monkeypatch):
    given_up = pytest.raises(StoreUnavailableError, match=r"a statement took over 0\.2 s")
    with given_up, database.write(lock="rigs") as connection:
        monkeypatch.setattr("boltwatch.service.store.postgresql.LONGEST_STATEMENT_S", 0.2)
        connection.execute(select(func.pg_sleep(600)))
    monkeypatch.undo()

    with database.write(lock="rigs") as connection:
        assert connection.execute(update(rigs).values(state="new")).rowcount == 3
