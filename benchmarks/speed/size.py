"""The disk that a result takes, with its indexes and its part of the trends and the snapshots.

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
from boltwatch.service.rigs.examination import Examination
from boltwatch.service.rigs.snapshots import snapshot_if_due
from boltwatch.service.store.database import Database
from boltwatch.service.store.results import Result, add_result, result_fields
from boltwatch.service.store.rig_state import RigState, register_rig
from boltwatch.service.store.spectra import Spectrum
from tests.service.stores import postgresql_database

RESULTS = 12_000
"""Enough that the first pages of each table and index hardly count."""
VACUUM_EVERY = 100
"""Results. They stand for many minutes here, in which PostgreSQL would vacuum by itself."""
SCORED = 40
"""Their results are stored in turns. No row is compressed with the help of another."""


def examine_all(baseline, measured):
    examined = (
        baseline.examine(record, believed=frozenset(), with_curve=True) for record in measured
    )
    return [
        Examination(one.assessment, True, None, Spectrum.of(None, one.curve), is_drawn=True)
        for one in examined
    ]


def shaker_examinations():
    return examine_all(calibrated_baseline(), records(SCORED, seed=100))


def accelerometer_examinations():
    rig = SimulatedRig(RigDesign(forcing="ambient", response_channels=4), 5120.0)
    tight = [rig.record(10.0) for _ in range(40)]
    examples = [LabelledRecord(lambda record=record: record) for record in tight]
    baseline = train_baseline(examples, TrainingSettings())
    return examine_all(baseline, (rig.record(10.0) for _ in range(SCORED)))


def bytes_per_result(url, examinations, period_s):
    """How much the database's files grow, with a transaction for each result as in the service."""
    start, stream, series, state = datetime.now(UTC), new_stream(None), [], RigState()
    with closing(Database(url)) as database:
        with database.write() as connection:
            rig_id = register_rig(connection, "bench", RigState())
        empty_bytes = measure_space(database, StorageSettings()).file_bytes
        for sequence, examination in zip(range(RESULTS), cycle(examinations)):
            result = Result(
                **result_fields(examination.assessment, Conditions()),
                time=start + timedelta(seconds=sequence * period_s + random.random() / 100),
                stream=stream,
                sequence=sequence,
                baseline=1,
            )
            with database.write() as connection:
                digest = random.getrandbits(63)
                result = add_result(connection, rig_id, result, series, fingerprint=digest)
                snapshot_if_due(connection, rig_id, state, result, examination)
            if not database.is_sqlite and sequence % VACUUM_EVERY == 0:
                with database.read() as connection:
                    connection.execution_options(isolation_level="AUTOCOMMIT")
                    connection.exec_driver_sql("VACUUM rollups")
        return (measure_space(database, StorageSettings()).file_bytes - empty_bytes) / RESULTS


def run(folder):
    for name, examinations, period_s in (
        ("a shaker rig with torque", shaker_examinations(), 2.5),
        ("four accelerometers with shapes", accelerometer_examinations(), 10.0),
    ):
        url = sqlite_url(folder / f"{period_s}.db")
        sizes = [f"{bytes_per_result(url, examinations, period_s):.0f} bytes on SQLite"]
        if os.environ.get("BOLTWATCH_TEST_POSTGRESQL"):
            with postgresql_database() as url:
                sizes.append(f"{bytes_per_result(url, examinations, period_s):.0f} on PostgreSQL")
        modes = max(len(one.assessment.modes) for one in examinations)
        spectrum_bytes = len(examinations[0].spectrum.packed())
        print(f"A packed spectrum of {name}: {spectrum_bytes} bytes")
        print(f"A stored result of {name}, {modes} modes: {', '.join(sizes)}")
