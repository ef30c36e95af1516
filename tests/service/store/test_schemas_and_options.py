"""What a PostgreSQL URL says is honoured, and stores in one database keep out of each other."""

from contextlib import closing

import pytest
from sqlalchemy import NullPool, create_engine, func, make_url, select

from boltwatch.service.backup.archive import back_up
from boltwatch.service.backup.restoring import restore
from boltwatch.service.errors import ConflictError, RefusalError
from boltwatch.service.store.database import Database, StoreUnavailableError
from boltwatch.service.store.sending import turn_to_send
from tests.service.bench import RIG, Bench
from tests.service.housekeeping.filling import add_results, set_budget


def with_query(url, **query):
    return make_url(url).update_query_dict(query).render_as_string(hide_password=False)


@pytest.fixture
def url_of(postgresql_url):
    """Creates a schema, and gives the URL of a store in it."""
    server = make_url(postgresql_url).set(drivername="postgresql+psycopg")

    def create(schema, rest_of_path="", **query):
        with create_engine(server, poolclass=NullPool).begin() as connection:
            connection.exec_driver_sql(f"CREATE SCHEMA {schema}")
        path = f"-csearch_path={schema}{rest_of_path}"
        return with_query(postgresql_url, options=path, **query)

    return create


def test_the_urls_parameters_win_and_the_other_defaults_stay(postgresql_url):
    def settings(**query):
        names = ("application_name", "lock_timeout", "idle_in_transaction_session_timeout")
        url = with_query(postgresql_url, **query)
        with closing(Database(url)) as database, database.read() as connection:
            given = connection.connection.driver_connection.info.get_parameters()
            values = connection.execute(select(*map(func.current_setting, names))).one()
            return *values, given["connect_timeout"]

    assert settings() == ("boltwatch", "5s", "1min", "5")
    given = {"application_name": "hall 2", "options": "-c lock_timeout=7s", "connect_timeout": "9"}
    assert settings(**given) == ("hall 2", "7s", "1min", "9")


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ({"options": "-csearch_path=absent"}, r"no schema .* \(absent\): create one"),
        ({"search_path": "north"}, 'invalid connection option "search_path"'),
        ({"options": "-cserch_path=north"}, "serch_path"),
        ({"connect_timeout": "soon"}, "connect_timeout"),
    ],
)
def test_a_mistake_in_the_url_is_named(postgresql_url, query, cause):
    with pytest.raises(RefusalError, match=cause):
        Database(with_query(postgresql_url, **query))


def test_two_stores_have_their_own_rows_sizes_and_locks(url_of, tmp_path):
    north_url, south_url = url_of("north"), url_of('"South"')
    with (
        closing(Bench(tmp_path / "north", north_url)) as north,
        closing(Bench(tmp_path / "south", south_url)) as south,
        closing(Database(north_url.replace("north", "north+-clock_timeout%3D1"))) as replica,
    ):
        empty_bytes = south.get("/api/v1/storage")["size_bytes"]
        add_results(north, 200)

        assert south.get(f"{RIG}/results")["items"] == []
        assert south.get("/api/v1/storage")["size_bytes"] == empty_bytes
        assert north.get("/api/v1/storage")["size_bytes"] > empty_bytes
        with north.plant.database.write(lock="tokens"):
            south.post("/api/v1/tokens", name="screen", role="viewer")
            with pytest.raises(StoreUnavailableError, match="lock"), replica.write(lock="tokens"):
                pass


def test_two_stores_take_their_turns_to_send_and_to_keep_house_apart(url_of, tmp_path):
    with (
        closing(Database(url_of("north"))) as north,
        closing(Bench(tmp_path, url_of("south"))) as south,
    ):
        database = south.plant.database
        with turn_to_send(north, "hook") as one, turn_to_send(database, "hook") as other:
            assert one and other

        add_results(south, 1000)
        set_budget(south, 1.5)
        with database.write(lock="housekeeping"):
            south.plant.housekeeper.tidy()
        assert len(south.get(f"{RIG}/results", limit=1000)["items"]) == 1000
        with north.write(lock="housekeeping"):
            south.plant.housekeeper.tidy()
        assert len(south.get(f"{RIG}/results", limit=1000)["items"]) < 600


def test_a_store_further_along_the_path_is_the_one_used_and_locked(postgresql_url, url_of):
    with closing(Database(postgresql_url)):
        pass
    with closing(Database(url_of("north", ",public"))) as database, database.read() as connection:
        assert connection.scalar(select(func.current_schema())) == "public"


def test_a_restore_minds_only_its_own_store_whatever_that_is_called(url_of, tmp_path, monkeypatch):
    backup = tmp_path / "backup.zip"
    with closing(Bench(tmp_path / "north", url_of("north", application_name="hall 2"))) as north:
        north.post(f"{RIG}/events", kind="note", note="From the north")
        back_up(north.plant.database, backup, north.clock())
        with monkeypatch.context() as patch, pytest.raises(ConflictError, match="stop every"):
            patch.setattr("boltwatch.service.backup.copying._LEAVING_S", 0)
            restore(backup, north.config, north.clock(), replace=True)

        with closing(Bench(tmp_path / "west", url_of("west"))):
            south = Bench(tmp_path / "south", url_of("south"))
            south.close()
            restore(backup, south.config, south.clock(), replace=True)

    with closing(Bench(tmp_path / "south", south.config.store_url)) as south:
        assert south.get(f"{RIG}/events", kind="note")["items"][0]["note"] == "From the north"
