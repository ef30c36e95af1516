"""The disk that a result takes, with its indexes and its part of the trends.

PostgreSQL is measured too if `BOLTWATCH_TEST_POSTGRESQL` names a server, as for the tests.
"""

import os
import random
from contextlib import closing
from datetime import UTC, datetime, timedelta
from itertools import cycle

from benchmarks.speed.rig import calibrated_baseline, records
from boltwatch.acquisition.backends.simulator.rig import SimulatedRig
from boltwatch.acquisition.backends.simulator.state import RigDesign
from boltwatch.acquisition.worker.on_demand import new_stream
from boltwatch.models.settings import TrainingSettings
from boltwatch.models.training import LabelledRecord, train_baseline
from boltwatch.records.record import Conditions
from boltwatch.service.config.schema import StorageSettings, sqlite_url
from boltwatch.service.housekeeping.space import measure_space
from boltwatch.service.store.database import Database
from boltwatch.service.store.results import Result, add_result, result_fields
from boltwatch.service.store.rig_state import RigState, register_rig
from tests.service.stores import postgresql_database

RESULTS = 3000
VACUUM_EVERY = 100
"""Results. They stand for many minutes here, in which PostgreSQL would vacuum by itself."""
SCORED = 40
"""Their assessments are stored in turns. No row is compressed with the help of another."""


def shaker_assessments():
    return list(map(calibrated_baseline().assess, records(SCORED, seed=100)))


def accelerometer_assessments():
    rig = SimulatedRig(RigDesign(forcing="ambient", response_channels=4), 5120.0)
    tight = [rig.record(10.0) for _ in range(40)]
    examples = [LabelledRecord(lambda record=record: record) for record in tight]
    baseline = train_baseline(examples, TrainingSettings())
    return [baseline.assess(rig.record(10.0)) for _ in range(SCORED)]


def bytes_per_result(url, assessments, period_s):
    """How much the database's files grow, with a transaction for each result as in the service."""
    start, stream, series = datetime.now(UTC), new_stream(None), []
    with closing(Database(url)) as database:
        with database.write() as connection:
            rig_id = register_rig(connection, "bench", RigState())
        empty_bytes = measure_space(database, StorageSettings()).file_bytes
        for sequence, assessment in zip(range(RESULTS), cycle(assessments)):
            result = Result(
                **result_fields(assessment, Conditions()),
                time=start + timedelta(seconds=sequence * period_s + random.random() / 100),
                stream=stream,
                sequence=sequence,
                baseline=1,
            )
            with database.write() as connection:
                add_result(connection, rig_id, result, series, fingerprint=random.getrandbits(63))
            if not database.is_sqlite and sequence % VACUUM_EVERY == 0:
                with database.read() as connection:
                    connection.execution_options(isolation_level="AUTOCOMMIT")
                    connection.exec_driver_sql("VACUUM rollups")
        return (measure_space(database, StorageSettings()).file_bytes - empty_bytes) / RESULTS


def run(folder):
    for name, assessments, period_s in (
        ("a shaker rig with torque", shaker_assessments(), 2.5),
        ("four accelerometers with shapes", accelerometer_assessments(), 10.0),
    ):
        url = sqlite_url(folder / f"{period_s}.db")
        sizes = [f"{bytes_per_result(url, assessments, period_s):.0f} bytes on SQLite"]
        if os.environ.get("BOLTWATCH_TEST_POSTGRESQL"):
            with postgresql_database() as url:
                sizes.append(f"{bytes_per_result(url, assessments, period_s):.0f} on PostgreSQL")
        modes = max(len(assessment.modes) for assessment in assessments)
        print(f"A stored result of {name}, {modes} modes: {', '.join(sizes)}")
