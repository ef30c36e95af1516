import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from sqlalchemy import event

from boltwatch.service.config.schema import sqlite_url
from boltwatch.service.store.database import Database, StoreUnavailableError
from boltwatch.service.store.rig_state import RigState, register_rig, stored_rigs
from tests.waiting import wait_for


@pytest.fixture
def database(tmp_path):
    with closing(Database(sqlite_url(tmp_path / "store.db"))) as opened:
        yield opened


def stored(database):
    with database.read() as connection:
        return set(stored_rigs(connection))


def adding(name, error=None):
    def work(connection):
        register_rig(connection, name, RigState())
        if error:
            raise error
        return name

    return work


def write_together(database, *works):
    """What each returned or raised, with what another connection could read by then."""
    has_begun, may_end = threading.Event(), threading.Event()

    def write(work):
        try:
            return database.write_in_group(work), stored(database)
        except Exception as error:
            return error, None

    with ThreadPoolExecutor(1 + len(works)) as threads:
        threads.submit(write, lambda _: (has_begun.set(), may_end.wait(60)))
        has_begun.wait(60)
        futures = []
        for work in works:
            futures.append(threads.submit(write, work))
            wait_for(lambda: len(database._groups._waiting) == len(futures))
        may_end.set()
    return [future.result() for future in futures]


def test_writes_that_wait_together_share_a_commit_and_return_only_after_it(database):
    commits = []
    event.listen(database.engine, "commit", commits.append)

    outcomes = write_together(database, *map(adding, "abc"))

    assert outcomes == [(name, {"a", "b", "c"}) for name in "abc"]
    assert len(commits) == 2  # The first is the one that they waited for.


def test_a_write_that_fails_leaves_nothing_and_costs_the_others_nothing(database):
    error = ValueError()

    outcomes = write_together(database, adding("a"), adding("b", error), adding("c"))

    assert [outcome for outcome, _ in outcomes] == ["a", error, "c"]
    assert stored(database) == {"a", "c"}


def test_the_others_still_share_their_commits(database):
    commits = []
    event.listen(database.engine, "commit", commits.append)

    write_together(database, *map(adding, "abc"), adding("d", ValueError()), *map(adding, "efg"))

    assert stored(database) == set("abcefg")
    assert len(commits) == 3


def test_a_write_for_which_there_is_no_room_spoils_no_smaller_one(database):
    def too_large(connection):
        connection.exec_driver_sql("PRAGMA max_page_count = 500")
        register_rig(connection, "b" * 2**22, RigState())

    (first, _), (error, _), (last, _) = write_together(
        database, adding("a"), too_large, adding("c")
    )

    assert isinstance(error, StoreUnavailableError) and "full" in str(error)
    assert {first, last} == stored(database) == {"a", "c"}


def test_a_commit_that_fails_refuses_the_whole_group_and_is_not_tried_again(database):
    error, commits = StoreUnavailableError("the disk is full"), []

    @event.listens_for(database.engine, "commit")
    def fail_after_the_first(connection):
        commits.append(connection)
        if commits[1:]:
            raise error

    outcomes = write_together(database, adding("a"), adding("b"))

    assert [outcome for outcome, _ in outcomes] == [error, error]
    assert len(commits) == 2


def test_writes_behind_a_commit_that_hangs_are_refused_and_never_made(database):
    has_begun, may_end = threading.Event(), threading.Event()
    event.listen(database.engine, "commit", lambda _: (has_begun.set(), may_end.wait(60)))

    with ThreadPoolExecutor(1) as thread:
        hanging = thread.submit(database.write_in_group, adding("a"))
        assert has_begun.wait(60)
        database._groups._patience_s = 0.01
        try:
            with pytest.raises(StoreUnavailableError, match="locked"):
                database.write_in_group(adding("b"))
            assert "locked" in database.write_failure
        finally:
            database._groups._patience_s = 60
            may_end.set()

    assert (hanging.result(), database.write_in_group(adding("c"))) == ("a", "c")
    assert (stored(database), database.write_failure) == ({"a", "c"}, None)
