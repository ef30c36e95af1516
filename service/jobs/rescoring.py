"""Scores a rig's history with another baseline, through a connection of its own."""

from contextlib import closing
from dataclasses import replace

from sqlalchemy import delete, insert, select

from boltwatch.records.format import decode_record
from boltwatch.service.jobs.process import Fetch
from boltwatch.service.store.baselines import load_baseline
from boltwatch.service.store.database import Database
from boltwatch.service.store.jobs import Rescoring
from boltwatch.service.store.recordings import recordings_between
from boltwatch.service.store.results import Result, result_batches, result_fields
from boltwatch.service.store.tables import rescorings, results


def rescore(database_url: str, rig_id: int, rescoring: Rescoring, fetch: Fetch) -> None:
    with closing(Database(database_url)) as database:
        _rescore(database, rig_id, rescoring, fetch)


def _rescore(database: Database, rig_id: int, rescoring: Rescoring, fetch: Fetch) -> None:
    """Score from the raw record where it was kept, and otherwise from the stored modes."""
    version = rescoring.baseline
    with database.read() as connection:
        baseline = load_baseline(connection, rig_id, version)
    for batch in result_batches(database, rig_id, rescoring.since, rescoring.until):
        if not batch:
            return
        with database.read() as connection:
            kept = recordings_between(connection, rig_id, batch[-1].time, batch[0].time)
        recordings = {(one.stream, one.sequence): one for one in kept}
        documents = {}
        for result in batch:
            if recording := recordings.get((result.stream, result.sequence)):
                record = decode_record(fetch(recording.id))
                fault = result.thermometer_fault
                conditions = replace(recording.conditions(result.assembly), thermometer_fault=fault)
                assessment = baseline.assess(replace(record, conditions=conditions))
            else:
                conditions = result.conditions()
                assessment = baseline.reassess(result, conditions)
            fields = dict(result) | result_fields(assessment, conditions)
            rescored = Result(**fields | {"baseline": version})
            documents[result.id] = rescored.packed()
        _save_rescorings(database, version, documents)


def _save_rescorings(database: Database, version: int, documents: dict[int, bytes]) -> None:
    with database.write() as connection:
        ours = rescorings.c.result_id.in_(documents) & (rescorings.c.baseline == version)
        connection.execute(delete(rescorings).where(ours))
        # Housekeeping may have dropped some of these results meanwhile.
        surviving = select(results.c.id).where(results.c.id.in_(documents))
        rows = [
            {"result_id": result_id, "baseline": version, "packed": documents[result_id]}
            for result_id in connection.scalars(surviving.with_for_update(read=True))
        ]
        if rows:
            connection.execute(insert(rescorings), rows)
