"""A record as a CSV, TDMS, UFF, MAT, WAV or NPZ file, which our readers and others open."""

from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray

from boltwatch.acquisition.files.atomic import replacing
from boltwatch.acquisition.files.signals.responses import companions
from boltwatch.acquisition.files.writers.mat import write_record_variables
from boltwatch.acquisition.files.writers.tables import write_rows
from boltwatch.acquisition.files.writers.uff import write_responses, write_signals
from boltwatch.records.errors import BadInputError
from boltwatch.records.format import encode_record
from boltwatch.records.record import (
    Channel,
    FeatureRecord,
    FrequencyRecord,
    Kind,
    PointRecord,
    Record,
    TimeRecord,
)


def write_record(record: Record, path: Path, acquired: datetime | None = None) -> None:
    """Write in the format that the extension names. The file appears whole or not at all.

    `acquired` is the time of the last sample, for which TDMS, UFF and MAT have a place.
    """
    format = _FORMATS.get(path.suffix.lower())
    if format is None:
        raise BadInputError(f"{path.name}: the extension must be one of {', '.join(_FORMATS)}")
    if record.kind not in format.kinds:
        held = " and ".join(_PLURALS[kind] for kind in format.kinds)
        raise BadInputError(f"{path.suffix[1:].upper()} holds only {held}: write CSV instead")
    with replacing(path) as draft:
        format.write(record, draft, acquired and acquired.astimezone(UTC))


def can_hold(extension: str, kind: Kind) -> bool:
    return kind in _FORMATS[extension].kinds


def _write_csv(record: Record, path: Path, _acquired: datetime | None) -> None:
    columns = _columns(record)
    # Nine digits hold a float32 exactly; the axis needs more to give back the rate.
    formats = ["%.9g" if values.dtype == np.float32 else "%.15g" for _, values in columns]
    with path.open("w", encoding="utf-8", newline="") as stream:
        write_rows(stream, [[heading for heading, _ in columns]])
        rows = np.column_stack([values for _, values in columns])
        np.savetxt(stream, rows, fmt=formats, delimiter=",", newline="\r\n")


def _columns(record: Record) -> list[tuple[str, NDArray[Any]]]:
    match record:
        case TimeRecord(channels, samples, sample_rate_hz):
            times_s = np.arange(samples.shape[1]) / sample_rate_hz
            return [("time [s]", times_s), *zip(map(_heading, channels), samples, strict=True)]
        case FrequencyRecord(channels, frequencies_hz, values):
            columns: list[tuple[str, NDArray[Any]]] = [("frequency [Hz]", frequencies_hz)]
            for channel, response in zip(channels, values, strict=True):
                columns.append((_heading(channel, " magnitude"), np.abs(response)))
                if np.iscomplexobj(response):
                    columns.append((f"{channel.name} phase [deg]", np.angle(response, deg=True)))
            return columns + [(_heading(channel), row) for channel, row in companions(record)]
        case PointRecord(positions_m):
            return [
                (f"{axis}{point} [mm]", positions_m[:, point, index] * 1e3)
                for point in range(positions_m.shape[1])
                for index, axis in enumerate("xy")
            ]
        case FeatureRecord(named):
            return [(name, np.array([value])) for name, value in named.items()]
    raise TypeError(f"a {type(record).__name__} has no columns")


def _heading(channel: Channel, part: str = "") -> str:
    return f"{channel.name}{part} [{channel.unit}]" if channel.unit else channel.name + part


def _write_tdms(
    record: TimeRecord | FrequencyRecord, path: Path, acquired: datetime | None
) -> None:
    from nptdms import ChannelObject, RootObject, TdmsWriter

    def tdms_channel(channel: Channel, values: NDArray[Any], **timing: Any) -> Any:
        unit = {"unit_string": channel.unit} if channel.unit else {}
        properties = {**channel.calibration, **unit, **timing}
        return ChannelObject("Boltwatch", channel.name, np.ascontiguousarray(values), properties)

    def stamp(time: datetime) -> np.datetime64:
        return np.datetime64(time.replace(tzinfo=None))

    if isinstance(record, TimeRecord):
        step_s = 1 / record.sample_rate_hz
        timing: dict[str, Any] = {"wf_increment": step_s, "wf_start_offset": 0.0}
        if acquired:
            timing["wf_start_time"] = stamp(
                acquired - timedelta(seconds=step_s * (record.samples.shape[1] - 1))
            )
        objects = [
            tdms_channel(channel, row, **timing)
            for channel, row in zip(record.channels, record.samples, strict=True)
        ]
    else:
        objects = [tdms_channel(Channel("frequency", "Hz"), record.frequencies_hz)]
        objects += map(tdms_channel, record.channels, record.values)
        objects += [tdms_channel(*each) for each in companions(record)]
    root = RootObject({"acquired": stamp(acquired)} if acquired else {})
    with TdmsWriter(path) as writer:
        writer.write_segment([root, *objects])


def _write_uff(record: TimeRecord | FrequencyRecord, path: Path, acquired: datetime | None) -> None:
    if isinstance(record, TimeRecord):
        write_signals(path, record, acquired)
    else:
        write_responses(path, record, acquired)


def _write_wav(record: TimeRecord, path: Path, _acquired: datetime | None) -> None:
    import soundfile

    whole_rate_hz = round(record.sample_rate_hz)
    if abs(whole_rate_hz / record.sample_rate_hz - 1) > 1e-6:
        raise BadInputError(
            f"WAV cannot hold the rate {record.sample_rate_hz:.9g} Hz, which is not a whole "
            "number: write TDMS instead"
        )
    with path.open("wb") as stream:
        soundfile.write(stream, record.samples.T, whole_rate_hz, subtype="FLOAT", format="WAV")


def _write_npz(record: Record, path: Path, _acquired: datetime | None) -> None:
    path.write_bytes(encode_record(record))


class _Format(NamedTuple):
    write: Callable[[Any, Path, datetime | None], None]
    kinds: tuple[Kind, ...] = ("time", "frequency")


_PLURALS = {"time": "time records", "frequency": "frequency responses"}
_FORMATS = {
    ".csv": _Format(_write_csv, get_args(Kind)),
    ".tdms": _Format(_write_tdms),
    ".uff": _Format(_write_uff),
    ".unv": _Format(_write_uff),
    ".mat": _Format(write_record_variables),
    ".wav": _Format(_write_wav, ("time",)),
    ".npz": _Format(_write_npz, get_args(Kind)),
}
