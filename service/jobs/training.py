"""Trains on fetched recordings. It imports nothing of the store, to spare the memory."""

from collections.abc import Mapping
from functools import partial

from boltwatch.models.features import Labels
from boltwatch.models.settings import TrainingSettings
from boltwatch.models.training import LabelledRecord, train_baseline
from boltwatch.records.format import decode_record
from boltwatch.records.record import Conditions, Record
from boltwatch.service.jobs.process import Fetch


def train(
    recordings: Mapping[int, tuple[Conditions, Labels]],
    settings: TrainingSettings,
    reference: str | None,
    fetch: Fetch,
) -> bytes:
    """Return the packed baseline. `recordings` are by id, in the order measured."""

    def load(recording_id: int) -> Record:
        return decode_record(fetch(recording_id))

    records = [LabelledRecord(partial(load, one), *truth) for one, truth in recordings.items()]
    return train_baseline(records, settings, reference).to_bytes()
