"""Finds where a TDMS channel pauses, starts again or changes its rate.

Any segment may restate a channel's timing, and npTDMS keeps only the last. So its private reader
goes through the headers once more.
"""

from collections import defaultdict
from dataclasses import dataclass
from itertools import pairwise
from math import isclose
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
    def step_s(self) -> float:
        return self.increment * self._unit_s

    @property
    def start_s(self) -> float | None:
        """Since 1904, which is also the stamp of a channel in relative time."""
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
    stated: list[Stretch] = []
    properties = dict(channel.properties)
    for first, timing in timings.items():
        properties = properties | timing
        each = Stretch(first if stated else 0, properties)
        # Writers repeat the first segment's timing, and may state the true one after the data.
        is_news = not stated or (each.start_s, each.step_s) != (
            stated[-1].start_s,
            stated[-1].step_s,
        )
        if first < len(channel) and each.increment not in (0, NO_TIMING) and is_news:
            stated.append(each)
    if len(stated) < 2:
        return [Stretch(0, channel.properties)]
    pairs = list(pairwise(stated))
    pauses_s = [_pause_s(*pair) for pair in pairs]
    # No segment truly begins before the last has ended, so overlaps show how far stamps are off.
    overlaps_s = (
        -pause_s
        for pause_s, pair in zip(pauses_s, pairs, strict=True)
        if -pause_s < _duration_s(*pair) / 2
    )
    jitter_s = 3 * max(overlaps_s, default=0)
    return stated[:1] + [
        later
        for pause_s, (earlier, later) in zip(pauses_s, pairs, strict=True)
        if not isclose(earlier.step_s, later.step_s, rel_tol=1e-6)
        or abs(pause_s)
        > max(jitter_s, earlier.step_s / 2 + _CLOCKS_AGREE * _duration_s(earlier, later))
    ]


def _duration_s(earlier: Stretch, later: Stretch) -> float:
    return (later.first - earlier.first) * earlier.step_s


def _pause_s(earlier: Stretch, later: Stretch) -> float:
    if earlier.start_s is None or later.start_s is None:
        return 0.0
    return later.start_s - earlier.start_s - _duration_s(earlier, later)
