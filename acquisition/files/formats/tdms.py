"""TDMS files, scaled as they ask, and read a stretch at a time."""

import logging
import struct
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from nptdms import TdmsFile
from nptdms.log import log_manager
from numpy.typing import NDArray

from boltwatch.acquisition.files.formats.tdms_chunks import channel_reader
from boltwatch.acquisition.files.formats.tdms_timing import NO_TIMING, Stretch, find_stretches
from boltwatch.acquisition.files.options import ReadOptions
from boltwatch.acquisition.files.recognition import parsing
from boltwatch.acquisition.files.signals.axes import frequency_axis, on_axis
from boltwatch.acquisition.files.signals.steps import roundest_rate
from boltwatch.acquisition.files.signals.temperatures import thermometer_in
from boltwatch.acquisition.files.signals.traces import Axis, Trace
from boltwatch.records.errors import BadInputError
from boltwatch.records.names import parse_heading
from boltwatch.records.units import to_si

_LEAD_IN_BYTES = 28
_BIG_ENDIAN_FLAG = 1 << 6
_HARMLESS_WARNINGS = ("Error decoding string", "Segment version mismatch")


def read_traces(path: Path, options: ReadOptions, resources: ExitStack) -> list[Trace]:
    # Given a stream, npTDMS does not look for an index file, which may be out of date.
    stream = resources.enter_context(path.open("rb"))
    _check_whole(stream, path.stat().st_size)
    with _strictly():
        file = resources.enter_context(TdmsFile.open(stream))
        stretches = find_stretches(file, stream)
        # A thermometer may stamp each reading. That alone does not break up the recording.
        broken = (c for each in file.groups() for c in each.channels() if stretches[c.path][1:])
        if all(thermometer_in(_trace(file, channel, stream)) for channel in broken):
            stretches = {path: each[:1] for path, each in stretches.items()}
        groups = [_group_traces(file, each, stream, stretches, options) for each in file.groups()]
        return [trace for group in groups for trace in group]


def _check_whole(stream: BinaryIO, size: int) -> None:
    """Follow the chain of segments: npTDMS passes over a cut inside a segment's header."""
    position = 0
    while position < size:
        stream.seek(position)
        lead_in = stream.read(_LEAD_IN_BYTES).ljust(_LEAD_IN_BYTES, b"\0")
        if not b"TDSm".startswith(lead_in[:4].rstrip(b"\0") or b"?"):
            raise BadInputError(f"it is damaged, or not TDMS: no segment begins at byte {position}")
        order = ">" if lead_in[4] & _BIG_ENDIAN_FLAG else "<"
        position += _LEAD_IN_BYTES + struct.unpack_from(f"{order}Q", lead_in, 12)[0]
    if position > size:
        raise BadInputError(
            "it is cut off (truncated): its last segment is incomplete, as when the program "
            "that wrote it was interrupted or a copy did not finish"
        )
    stream.seek(0)


@contextmanager
def _strictly() -> Iterator[None]:
    """npTDMS only logs that it skipped a scale or guessed at a chunk. Refuse instead."""

    def refuse(record: logging.LogRecord) -> bool:
        message = record.getMessage()
        if record.levelno >= logging.WARNING and not message.startswith(_HARMLESS_WARNINGS):
            raise BadInputError(f"its values cannot be read reliably: {message.split('. ')[0]}")
        return False

    log_manager.console_handler.addFilter(refuse)
    try:
        with parsing("TDMS"):
            yield
    finally:
        log_manager.console_handler.removeFilter(refuse)


def _group_traces(
    file: Any,
    group: Any,
    stream: BinaryIO,
    stretches: dict[str, list[Stretch]],
    options: ReadOptions,
) -> list[Trace]:
    waveforms, columns = [], []
    for channel in group.channels():
        if len(channel) == 0 or channel.dtype.kind not in "biufcM":
            continue
        trace = _trace(file, channel, stream)
        increment = float(channel.properties.get("wf_increment", 0))
        if increment > 0:
            waveforms += _waveforms(trace, stretches[channel.path])
        if increment in (0, NO_TIMING):
            columns.append(trace)
    plain = on_axis(columns, options)
    has_time_channel = len(plain) < len(columns) and all(t.axis.kind == "time" for t in plain)
    timed = {trace.name for trace in waveforms}
    if has_time_channel:
        replaced = {trace.name for trace in columns}
        return plain + [trace for trace in waveforms if trace.name not in replaced]
    return waveforms + [trace for trace in plain if trace.name not in timed]


def _trace(file: Any, channel: Any, stream: BinaryIO) -> Trace:
    read_values = channel_reader(file, channel, stream)
    origin = read_values(0, 1)[0].astype("datetime64[D]") if channel.dtype.kind == "M" else None

    def read(start: int, stop: int) -> NDArray[Any]:
        with parsing("TDMS"):
            values = read_values(start, stop)
        return values if origin is None else (values - origin) / np.timedelta64(1, "s")

    properties = channel.properties
    stated = properties.get("unit_string") or properties.get("NI_UnitDescription")
    heading = parse_heading(channel.name)
    unit = "s" if origin is not None else str(stated or "").strip() or heading.unit
    is_real = channel.dtype.kind != "c"
    return Trace(channel.name, unit, len(channel), read, group=channel.group_name, is_real=is_real)


def _waveforms(trace: Trace, stretches: list[Stretch]) -> list[Trace]:
    if len(stretches) == 1:
        return [replace(trace, axis=_waveform_axis(stretches[0], trace.length))]
    stops = [*(stretch.first for stretch in stretches[1:]), trace.length]
    return [
        replace(trace.stretch(each.first, stop, part), axis=_waveform_axis(each, stop - each.first))
        for part, (each, stop) in enumerate(zip(stretches, stops, strict=True), 1)
    ]


def _waveform_axis(stretch: Stretch, length: int) -> Axis:
    properties, increment = stretch.properties, stretch.increment
    is_spectrum = str(properties.get("wf_xname", "")).lower().startswith("freq")
    unit = str(properties.get("wf_xunit_string") or ("Hz" if is_spectrum else "s"))
    conversion = to_si(unit)
    if conversion.si_unit == "Hz":
        grid = properties.get("wf_start_offset", 0.0) + increment * np.arange(length)
        return frequency_axis(Trace.of("frequency", unit, grid))
    if conversion.si_unit != "s":
        return Axis(doubt=f"its samples are spaced in {unit!r}, which is not a time")
    if increment * conversion.factor == NO_TIMING:
        doubt = "its wf_increment is 1 s, which LabVIEW also writes where the rate is unknown"
        return Axis(sample_rate_hz=1.0, doubt=doubt, start_s=stretch.start_s)
    rate_hz = roundest_rate(increment * conversion.factor, 1e-7)
    return Axis(sample_rate_hz=rate_hz, start_s=stretch.start_s)
