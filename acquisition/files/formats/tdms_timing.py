"""Finds where a TDMS channel pauses, starts again or changes its rate.

Any segment may restate a channel's timing, and npTDMS keeps only the last. So its private reader
goes through the headers once more.
"""

from collections import defaultdict
from dataclasses import dataclass
from itertools import compress
from typing import Any, BinaryIO

import numpy as np
from nptdms.reader import TdmsReader
from nptdms.timestamp import TdmsTimestamp

from boltwatch.records.units import to_si

NO_TIMING = 1.0
"""The increment that LabVIEW writes for data that has no timing of its own."""
_TIMING = ("wf_start_time", "wf_start_offset", "wf_increment")
_EPOCH = np.datetime64("1904-01-01")
_CLOCKS_AGREE = 1e-3
"""Of a computer's clock, which stamps the segments, and the converter's."""


@dataclass(frozen=True)
class Stretch:
    first: int
    """The index of its first value."""
    properties: dict[str, Any]

    @property
    def increment(self) -> float:
        return float(self.properties.get("wf_increment", 0))

    @property
    def timing(self) -> tuple[float | None, float]:
        """Its start and its step, in seconds."""
        return self.start_s, self.increment * self._unit_s

    @property
    def start_s(self) -> float | None:
        """Since 1904, whose first moment is the stamp of a channel in relative time."""
        stamp, offset = (self.properties.get(name) for name in _TIMING[:2])
        offset_s = offset * self._unit_s if isinstance(offset, int | float) else None
        if isinstance(stamp, TdmsTimestamp):
            return float(stamp.seconds + stamp.second_fractions / 2**64 + (offset_s or 0))
        if isinstance(stamp, np.datetime64):
            return float((stamp - _EPOCH) / np.timedelta64(1, "s") + (offset_s or 0))
        return offset_s

    @property
    def _unit_s(self) -> float:
        return to_si(str(self.properties.get("wf_xunit_string") or "s")).factor


class _TimingReader(TdmsReader):  # type: ignore[misc]
    def __init__(self, stream: BinaryIO) -> None:
        super().__init__(stream)
        self.timings: dict[str, dict[int, dict[str, Any]]] = defaultdict(dict)
        """By channel, and then by the index of the first value that each holds for."""

    def _read_segment_metadata(self, *arguments: Any) -> Any:
        segment, properties = super()._read_segment_metadata(*arguments)
        for path, stated in (properties or {}).items():
            if timing := {name: value for name, value in stated if name in _TIMING}:
                so_far = self.object_metadata.get(path)
                self.timings[path].setdefault(so_far.num_values if so_far else 0, {}).update(timing)
        return segment, properties


def find_stretches(file: Any, stream: BinaryIO) -> dict[str, list[Stretch]]:
    """For each channel of an open `TdmsFile`, by its path."""
    stream.seek(0)
    reader = _TimingReader(stream)
    reader.read_metadata()
    return {
        channel.path: _stretches(channel, reader.timings[channel.path])
        for group in file.groups()
        for channel in group.channels()
    }


def _stretches(channel: Any, timings: dict[int, dict[str, Any]]) -> list[Stretch]:
    """Writers repeat the first segment's timing, and may state the true one after the data."""
    stated: list[Stretch] = []
    properties = dict(channel.properties)
    for first, timing in timings.items():
        properties = properties | timing
        each = Stretch(first if stated else 0, properties)
        is_repeat = stated and each.timing == stated[-1].timing
        if first < len(channel) and each.increment not in (0, NO_TIMING) and not is_repeat:
            stated.append(each)
    return _joined(stated) if len(stated) > 1 else [Stretch(0, channel.properties)]


def _joined(stated: list[Stretch]) -> list[Stretch]:
    """Without those that only carry on from the one before."""
    starts_s, steps_s = np.array([each.timing for each in stated], float).T
    durations_s = np.diff([each.first for each in stated]) * steps_s[:-1]
    pauses_s = np.nan_to_num(np.diff(starts_s) - durations_s)
    # No segment truly begins before the last has ended, so overlaps show how far stamps are off.
    is_jitter = -pauses_s < (durations_s if pauses_s.max() > 0 else durations_s / 2)
    jitter_s = 3 * (-pauses_s[is_jitter]).max(initial=0)
    allowed_s = np.maximum(jitter_s, steps_s[:-1] / 2 + _CLOCKS_AGREE * durations_s)
    is_new = (np.abs(pauses_s) > allowed_s) | ~np.isclose(steps_s[1:], steps_s[:-1], 1e-6, 0)
    return list(compress(stated, [True, *is_new]))
