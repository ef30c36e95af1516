"""Which channels a baseline was trained on, and how to find them again in another record."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Self

import numpy as np
from pydantic import BaseModel

from boltwatch.models.errors import InvalidMeasurementError
from boltwatch.models.extraction.points import dic_features
from boltwatch.models.signal.reference import find_reference
from boltwatch.models.signal.spectra import affordable_length
from boltwatch.models.signal.survey import spread_over
from boltwatch.records.inference import VIBRATION, infer_roles, infer_speed_rpm, is_struck
from boltwatch.records.names import describe_channels, name_key
from boltwatch.records.record import (
    Channel,
    Conditions,
    FrequencyRecord,
    PointRecord,
    Record,
    Role,
    TimeRecord,
)
from boltwatch.records.thermometers import with_thermometers


class KnownChannel(BaseModel, frozen=True):
    name: str
    unit: str | None


class ChannelChoice(BaseModel, frozen=True, use_attribute_docstrings=True):
    """The reference and the responses. Temperatures and speeds are not among them."""

    channels: tuple[KnownChannel, ...] = ()
    """In the order of the training record."""
    reference: int | None = None
    is_time: bool = False
    pictures: int | None = None
    """How many pictures made one measurement of tracked points."""
    is_struck: bool = False
    """Whether each time record was one impact, so that longer ones are cut at their blows."""
    reason: str | None = None
    """Why this reference, or none, if that had to be found from the signals."""

    @classmethod
    def of(cls, records: Sequence[Record], reference: str | None = None) -> Self:
        """The first record names the channels, and a few others help to find the reference.

        `reference` is a channel's name or number, or ``none``. By default it is the one that the
        record states, or else the one that behaves as an excitation.
        """
        record = records[0]
        if isinstance(record, PointRecord):
            return cls(pictures=len(record.positions_m))
        if not isinstance(record, TimeRecord | FrequencyRecord):
            return cls()
        roles = _vibrating(record, reference)
        if not roles:
            raise InvalidMeasurementError("the record has no response channel")
        chosen = [record.channels[row] for row in roles]
        reference_row = next((row for row, role in roles.items() if role == "reference"), None)
        surveyed = [records[index] for index in spread_over(len(records))]
        signals = [each for each in surveyed if isinstance(each, TimeRecord)]
        reason = None
        is_open = reference is None and reference_row is None and not all(c.role for c in chosen)
        if isinstance(record, TimeRecord) and is_open and len(chosen) > 1:
            found = find_reference(signals, list(roles))
            reference_row, reason = found.row, found.reason
        return cls(
            channels=tuple(KnownChannel(name=each.name, unit=each.unit) for each in chosen),
            reference=None if reference_row is None else list(roles).index(reference_row),
            is_time=isinstance(record, TimeRecord),
            is_struck=len(signals) > 1 and is_struck(signals),
            reason=reason,
        )

    @property
    def names(self) -> list[str]:
        return [channel.name for channel in self.channels]

    @property
    def response_names(self) -> tuple[str, ...]:
        return tuple(name for index, name in enumerate(self.names) if index != self.reference)

    def arrange(self, record: Record) -> Record:
        """The record as analysis expects it: our channels, the reference first, all roles stated.

        Tracked points become their row of features. Raises `InvalidMeasurementError`.
        """
        record = with_thermometers(record)
        if isinstance(record, PointRecord):
            return replace(dic_features(record.positions_m), conditions=record.conditions)
        if not isinstance(record, TimeRecord | FrequencyRecord):
            return record
        if not self.channels:
            return arrange(record)
        rows = self._rows(record)
        reference_row = None if self.reference is None else rows[0]
        channels = tuple(
            replace(record.channels[row], role="reference" if row == reference_row else "response")
            for row in rows
        )
        picked = slice(None) if rows == list(range(len(record.channels))) else rows
        if isinstance(record, TimeRecord):
            samples = record.samples[picked, : affordable_length(record.samples.shape[1])]
            if len(rows) < len(record.channels):
                record = record.under(Conditions(speed_rpm=infer_speed_rpm(record)))
            return replace(record, channels=channels, samples=np.ascontiguousarray(samples))
        coherence, distortion_ratio = (
            None if each is None else each[picked]
            for each in (record.coherence, record.distortion_ratio)
        )
        return replace(
            record,
            channels=channels,
            values=record.values[picked],
            coherence=coherence,
            distortion_ratio=distortion_ratio,
        )

    def _rows(self, record: TimeRecord | FrequencyRecord) -> list[int]:
        """Where our channels are in `record`: by name, and failing that by unit and position."""
        named = {row: c for row, c in enumerate(record.channels) if c.role in (None, *VIBRATION)}
        found = self._match({}, named, by_name=True)
        # With channels added or missing, a position means nothing.
        if len(found) < len(self.channels) == len(vibrating := _vibrating(record)):
            found = self._match(found, {row: named[row] for row in vibrating}, by_name=False)
        if len(found) < len(self.channels):
            ours = [Channel(known.name, known.unit) for known in self.channels]
            raise InvalidMeasurementError(
                f"the baseline needs the channels {_listed(ours)}, "
                f"and this record has {_listed(record.channels)}"
            )
        return [found[index] for index in sorted(found, key=lambda i: (i != self.reference, i))]

    def _match(
        self, found: dict[int, int], offered: Mapping[int, Channel], by_name: bool
    ) -> dict[int, int]:
        """Give each of our channels that has no row yet the first free one that fits."""
        taken = set(found.values())
        free = {row: channel for row, channel in offered.items() if row not in taken}
        for index, known in enumerate(self.channels):
            fitting = (
                row
                for row, channel in free.items()
                if (known.unit is None or channel.unit in (None, known.unit))
                and (not by_name or name_key(channel.name) == name_key(known.name))
            )
            if index not in found and (row := next(fitting, None)) is not None:
                found[index] = row
                del free[row]
        return found


def arrange(record: Record, reference: str | None = None) -> Record:
    """As `ChannelChoice.arrange`, for a record that no baseline has chosen channels for."""
    return ChannelChoice.of([record], reference).arrange(record)


def _vibrating(
    record: TimeRecord | FrequencyRecord, reference: str | None = None
) -> dict[int, Role]:
    """The roles of the reference and the responses, by row."""
    if isinstance(record, TimeRecord):
        roles = enumerate(infer_roles(record, reference))
        return {row: role for row, role in roles if role in VIBRATION}
    return {
        row: "response" for row, c in enumerate(record.channels) if c.role in (None, *VIBRATION)
    }


def _listed(channels: Sequence[Channel]) -> str:
    return describe_channels([str(channel) for channel in channels])
