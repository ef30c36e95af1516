"""Which channels a baseline was trained on, and how to find them again in another record."""

from collections.abc import Sequence
from typing import Self

from pydantic import BaseModel

from boltwatch.acquisition.files.headings import name_key
from boltwatch.acquisition.files.signals.channel_names import describe_channels, find_channel
from boltwatch.models.errors import InvalidMeasurementError
from boltwatch.records.record import Channel, FrequencyRecord, PointRecord, Record, TimeRecord


class KnownChannel(BaseModel, frozen=True):
    name: str
    unit: str | None


class ChannelChoice(BaseModel, frozen=True, use_attribute_docstrings=True):
    """What a baseline keeps as its `source`."""

    channels: tuple[KnownChannel, ...] = ()
    """In the order of the training record."""
    reference: int | None = None
    is_time: bool = False
    pictures: int | None = None
    """How many pictures made one measurement of tracked points."""

    @classmethod
    def of(cls, record: Record, reference: str | None = None) -> Self:
        """`reference` is a channel's name or number, ``none``, or None for the first channel."""
        if isinstance(record, PointRecord):
            return cls(pictures=len(record.positions_m))
        if not isinstance(record, TimeRecord | FrequencyRecord):
            return cls()
        channels = tuple(KnownChannel(name=c.name, unit=c.unit) for c in record.channels)
        if isinstance(record, FrequencyRecord):
            return cls(channels=channels)
        if reference is None:
            index = 0 if len(channels) > 1 else None
        elif reference.casefold() == "none":
            index = None
        else:
            index = find_channel(reference, [channel.name for channel in channels])
        if index is not None and len(channels) == 1:
            raise InvalidMeasurementError("the only channel cannot be the reference: choose none")
        return cls(channels=channels, reference=index, is_time=True)

    @property
    def names(self) -> list[str]:
        return [channel.name for channel in self.channels]

    def rows(self, channels: Sequence[Channel]) -> list[int]:
        """Where our channels are among `channels`, with the reference first.

        They are found by name, and failing that by unit and then by position.
        """
        free = dict(enumerate(channels))
        found: dict[int, int] = {}
        for by_name in (True, False):
            if not by_name and len(channels) != len(self.channels):
                break  # With channels added or missing, a position means nothing.
            for index, known in enumerate(self.channels):
                row = None if index in found else _first_fit(known, free, by_name)
                if row is not None:
                    found[index] = row
                    del free[row]
        if len(found) < len(self.channels):
            raise InvalidMeasurementError(
                f"the baseline needs the channels {_listed(self.channels)}, "
                f"and this record has {_listed(channels)}"
            )
        return [found[index] for index in sorted(found, key=lambda i: (i != self.reference, i))]


def _first_fit(known: KnownChannel, free: dict[int, Channel], by_name: bool) -> int | None:
    for row, channel in free.items():
        units_agree = known.unit is None or channel.unit in (None, known.unit)
        if units_agree and (not by_name or name_key(channel.name) == name_key(known.name)):
            return row
    return None


def _listed(channels: Sequence[Channel | KnownChannel]) -> str:
    return describe_channels([f"{c.name} [{c.unit}]" if c.unit else c.name for c in channels])
