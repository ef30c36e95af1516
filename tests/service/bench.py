"""A service in this process, with a clock that tests move and no threads of its own."""

import json
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta

import numpy as np
from fastapi.testclient import TestClient
from sqlalchemy import select

from boltwatch.service.api.app import create_app
from boltwatch.service.api.gate import Access
from boltwatch.service.config.schema import Config
from boltwatch.service.jobs.process import attempt
from boltwatch.service.jobs.runner import JobRunner
from boltwatch.service.plant import Plant
from boltwatch.service.store.tables import deliveries
from tests.service.stores import provide_sqlite_store, read_rows, replace_rows

TOKEN = "test-operator-token"
SECRET = "whsec_" + "c2VjcmV0" * 4
HOOK = {"name": "hook", "url": "http://127.0.0.1:9/", "secret": SECRET}
RIG = "/api/v1/rigs/bench"
TIGHT_HZ = np.array([22.0, 136.0, 362.0, 761.0, 1460.0, 1750.0])
LOOSENING = np.array([0, 0, 0, -0.001, -0.004, -0.01])
_commissionings = {}
"""From all that one depends on, to the rows, the time and the random state that it leaves."""


def as_toml(keys, separator="\n"):
    def value(one):
        if isinstance(one, dict):
            return f"{{{as_toml(one, ', ')}}}"
        if isinstance(one, list):
            return f"[{', '.join(map(value, one))}]"
        return json.dumps(one, default=str, ensure_ascii=False)

    return separator.join(f"{key} = {value(one)}" for key, one in keys.items() if one is not None)


def _rows_but_settings(database):
    """Those name each store's own folder and salt, so no two stores have the same."""
    return {table: rows for table, rows in read_rows(database).items() if table.name != "settings"}


async def _post_json(app, request, document):
    """Through the whole application, but not the test client, which costs a third as much again."""
    body = json.dumps(document, separators=(",", ":")).encode()  # As the client writes it.
    given = {"content-type": "application/json", "content-length": str(len(body))}
    headers = [(k.encode(), v.encode()) for k, v in (dict(request.headers) | given).items()]
    scope = {"type": "http", "method": "POST", "scheme": "http", "headers": headers}
    scope |= {"path": request.url.path, "query_string": request.url.query}

    async def receive():
        return {"type": "http.request", "body": body}

    async def send(_reply):
        pass

    await app(scope, receive, send)


class FakeClock:
    def __init__(self):
        self.now = datetime(2026, 3, 1, 12, tzinfo=UTC)

    def __call__(self):
        return self.now

    def advance(self, seconds):
        self.now += timedelta(seconds=seconds)


class Bench:
    """One rig named `bench` that takes rows of frequencies, and one target that is never called."""

    def __init__(self, data_dir, database_url=None, clock=None, seed=1, **config):
        self.clock = clock or FakeClock()
        self._keys = {
            "data_dir": data_dir,
            "database_url": database_url,
            "rigs": [{"name": "bench", "commissioning_segments": 30}],
            "targets": [HOOK],
        } | config
        self.config = Config.model_validate(self._keys)
        self.tight_hz = TIGHT_HZ
        self._random = np.random.default_rng(seed)
        self._entered = ExitStack()
        provide_sqlite_store(self.config)
        self._open()

    def _open(self):
        self.plant = Plant(self.config, self.clock)
        self.plant.take_stock()
        self.app = create_app(self.plant, Access(TOKEN))
        client = TestClient(self.app, headers={"Authorization": f"Bearer {TOKEN}"})
        # Entered, or every request would start an event loop of its own.
        self.client = self._entered.enter_context(client)

    def close(self):
        self._entered.close()
        self.client.close()
        self.plant.close()

    def restart(self):
        self.close()
        self._open()

    def edit_file(self, **keys):
        """Give the service a file that holds the keys of its start, with these in their place."""
        file = self.plant.reloader.file = self.config.data_dir / "boltwatch.toml"
        self._keys |= keys
        file.write_text(as_toml(self._keys), encoding="utf-8")

    def reload(self, **keys):
        self.edit_file(**keys)
        return self.client.post("/api/v1/reload")

    def get(self, path, **params):
        return self.client.get(path, params=params).raise_for_status().json()

    def post(self, path, **body):
        return self.client.post(path, json=body).raise_for_status().json()

    def row(self, looseness=0.0):
        frequencies_hz = self.tight_hz * (
            1 + looseness * LOOSENING + self._random.normal(0, 5e-5, 6)
        )
        return {f"f{number}_hz": hz for number, hz in enumerate(frequencies_hz, 1)}

    def upload(self, count=1, looseness=0.0, row=None, **params):
        """Send `count` rows, 2.5 s apart, and return the last reply."""
        request = self.client.build_request("POST", f"{RIG}/segments", params=params)

        def next_row():
            self.clock.advance(2.5)
            return row or self.row(looseness)

        async def send_unanswered():
            for _ in range(count - 1):
                await _post_json(self.app, request, next_row())

        if count > 1:
            self.client.portal.call(send_unanswered)
        return self.client.post(request.url, json=next_row())

    def upload_invalid(self, count=1):
        for _ in range(count):
            reply = self.upload(row={"unrelated": self._random.random()})
        return reply

    def run_jobs(self):
        rigs = list(self.plant.rigs.values())
        JobRunner(rigs, lambda work, fetch, _keep_going: attempt(work, fetch)).run_waiting()

    def commission(self, **request):
        """Train on 30 rows and score one more. A training that was done before is copied."""
        database, tight_rows = self.plant.database, [self.row() for _ in range(30)]
        before = _rows_but_settings(database)
        settings = self.config.rigs, [target.name for target in self.config.targets]
        case = repr((request, settings, tight_rows, self.clock()))
        case += repr({table.name: rows for table, rows in before.items()})
        if case in _commissionings:
            after, self.clock.now = _commissionings[case]
            replace_rows(database, before, after)
        else:
            self.post(f"{RIG}/baselines", **request)
            for row in tight_rows:
                self.upload(row=row)
            self.run_jobs()
            _commissionings[case] = _rows_but_settings(database), self.clock()
        self.upload()
        return self

    def wait(self, seconds):
        self.clock.advance(seconds)
        self.plant.look_around()

    def health(self):
        return self.get(f"{RIG}/health")

    def alarm(self, kind):
        """The rig's open alarm of this kind, if any."""
        return next((alarm for alarm in self.health()["alarms"] if alarm["kind"] == kind), None)

    def messages(self):
        """The type and alarm kind of everything put in the outbox, in order."""
        with self.plant.database.read() as connection:
            bodies = connection.scalars(select(deliveries.c.body).order_by(deliveries.c.id))
            return [(body["type"], body["data"].get("kind")) for body in map(json.loads, bodies)]
