"""The one way from a record to an assessment: live, uploaded or read from a file."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import islice
from statistics import mode
from typing import overload

import numpy as np

from boltwatch.models.assessment import Assessment
from boltwatch.models.baseline import Baseline
from boltwatch.models.errors import InvalidMeasurementError, TrainingRefusedError
from boltwatch.models.extraction.points import dic_features
from boltwatch.models.measurements import (
    Conditions,
    Example,
    FeatureRow,
    FrequencyResponse,
    Labels,
    Measurement,
    Signals,
)
from boltwatch.models.settings import TrainingSettings
from boltwatch.models.signal.spectra import affordable_length
from boltwatch.records.record import FeatureRecord, FrequencyRecord, PointRecord, Record, TimeRecord
from boltwatch.service.channel_choice import ChannelChoice

# Once glibc has freed a block this large, it keeps smaller ones for reuse (see mallopt(3)).
# Otherwise each segment's arrays are faulted in anew, which is a fifth of the time to score it.
np.empty(4 * 2**20, np.uint8)


@dataclass(frozen=True)
class LabelledRecord:
    """A record to learn from, which is loaded each time it is needed."""

    load: Callable[[], Record]
    conditions: Conditions = Conditions()
    labels: Labels = Labels()


def assess_record(
    baseline: Baseline, record: Record, conditions: Conditions = Conditions()
) -> Assessment:
    """Judge one segment. A record that cannot be judged is `invalid`, with the reason."""
    try:
        measurement = to_measurement(record, baseline)
    except InvalidMeasurementError as error:
        return Assessment.invalid(str(error))
    return baseline.assess(measurement, conditions)


def to_measurement(record: Record, baseline: Baseline | None = None) -> Measurement:
    """Arrange the channels as `baseline` knows them; without one, the first is the reference.

    Raises `InvalidMeasurementError` if the record lacks one of them.
    """
    return arrange(record, channel_choice(baseline) if baseline else ChannelChoice.of(record))


def channel_choice(baseline: Baseline) -> ChannelChoice:
    return ChannelChoice.model_validate(baseline.source)


def arrange(record: Record, choice: ChannelChoice) -> Measurement:
    if isinstance(record, FeatureRecord):
        return FeatureRow(record.values)
    if isinstance(record, PointRecord):
        return dic_features(record.positions_m)
    if not choice.channels or choice.is_time != isinstance(record, TimeRecord):
        choice = ChannelChoice.of(record)  # The baseline decides whether this kind will do.
    rows = choice.rows(record.channels)
    in_order = rows == list(range(len(record.channels)))
    if isinstance(record, FrequencyRecord):
        return FrequencyResponse(record.frequencies_hz, record.values[rows])
    samples = record.samples[:, : affordable_length(record.samples.shape[1])]
    return Signals(
        samples=np.ascontiguousarray(samples if in_order else samples[rows]),
        sample_rate_hz=record.sample_rate_hz,
        has_reference=choice.reference is not None,
        channel_names=tuple(record.channels[row].name for row in rows),
        full_scales=tuple(record.channels[row].full_scale for row in rows),
    )


def train_on_records(
    records: Sequence[LabelledRecord],
    settings: TrainingSettings,
    reference: str | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Baseline:
    """Train on records in the order measured. The first healthy ones name the channels.

    `reference` is a channel's name or number, ``none``, or None for the first channel.
    """
    from boltwatch.models.training import train_baseline

    choice = ChannelChoice.of(_typical(records), reference)
    source = choice.model_dump(mode="json")
    return train_baseline(_Examples(records, choice), settings, source=source, progress=progress)


def _typical(records: Sequence[LabelledRecord]) -> Record:
    """Ask three, so that one odd file at the start does not make all the others look odd."""
    firsts = [each.load() for each in islice((r for r in records if r.labels.healthy), 3)]
    if not firsts:
        raise TrainingRefusedError("there is no healthy record to learn from")
    counts = [len(ChannelChoice.of(record).channels) for record in firsts]
    return firsts[counts.index(mode(counts))]


class _Examples(Sequence[Example]):
    def __init__(self, records: Sequence[LabelledRecord], choice: ChannelChoice) -> None:
        self._records = records
        self._choice = choice

    def __len__(self) -> int:
        return len(self._records)

    @overload
    def __getitem__(self, index: int) -> Example: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Example]: ...
    def __getitem__(self, index: int | slice) -> Example | Sequence[Example]:
        if isinstance(index, slice):
            return _Examples(self._records[index], self._choice)
        record = self._records[index]
        return Example(arrange(record.load(), self._choice), record.conditions, record.labels)
