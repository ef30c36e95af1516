"""A record as a CSV, TDMS, UFF, MAT, WAV or NPZ file, which our readers and others open."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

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
    PointRecord,
    Record,
    TimeRecord,
)


def write_record(record: Record, path: Path) -> None:
    """Write in the format that the extension names. The file appears whole or not at all."""
    write = _WRITERS.get(path.suffix.lower())
    if write is None:
        raise BadInputError(f"{path.name}: the extension must be one of {', '.join(_WRITERS)}")
    with replacing(path) as draft:
        write(record, draft)


def _write_csv(record: Record, path: Path) -> None:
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


def _write_tdms(record: Record, path: Path) -> None:
    from nptdms import ChannelObject, TdmsWriter

    def tdms_channel(channel: Channel, values: NDArray[Any], **timing: float) -> Any:
        unit = {"unit_string": channel.unit} if channel.unit else {}
        properties = {**channel.calibration, **unit, **timing}
        return ChannelObject("Boltwatch", channel.name, np.ascontiguousarray(values), properties)

    if isinstance(record, TimeRecord):
        objects = [
            tdms_channel(channel, row, wf_increment=1 / record.sample_rate_hz, wf_start_offset=0.0)
            for channel, row in zip(record.channels, record.samples, strict=True)
        ]
    elif isinstance(record, FrequencyRecord):
        objects = [tdms_channel(Channel("frequency", "Hz"), record.frequencies_hz)]
        objects += map(tdms_channel, record.channels, record.values)
        objects += [tdms_channel(*each) for each in companions(record)]
    else:
        raise BadInputError("TDMS holds time records and frequency responses: write CSV instead")
    with TdmsWriter(path) as writer:
        writer.write_segment(objects)


def _write_uff(record: Record, path: Path) -> None:
    if isinstance(record, TimeRecord):
        write_signals(path, record)
    elif isinstance(record, FrequencyRecord):
        write_responses(path, record)
    else:
        raise BadInputError("UFF holds time records and frequency responses: write CSV instead")


def _write_mat(record: Record, path: Path) -> None:
    if not isinstance(record, TimeRecord | FrequencyRecord):
        raise BadInputError("MAT holds time records and frequency responses: write CSV instead")
    write_record_variables(path, record)


def _write_wav(record: Record, path: Path) -> None:
    import soundfile

    if not isinstance(record, TimeRecord):
        raise BadInputError("WAV holds only time records: write CSV instead")
    whole_rate_hz = round(record.sample_rate_hz)
    if abs(whole_rate_hz / record.sample_rate_hz - 1) > 1e-6:
        raise BadInputError(
            f"WAV cannot hold the rate {record.sample_rate_hz:.9g} Hz, which is not a whole "
            "number: write TDMS instead"
        )
    with path.open("wb") as stream:
        soundfile.write(stream, record.samples.T, whole_rate_hz, subtype="FLOAT", format="WAV")


def _write_npz(record: Record, path: Path) -> None:
    path.write_bytes(encode_record(record))


_WRITERS: dict[str, Callable[[Record, Path], None]] = {
    ".csv": _write_csv,
    ".tdms": _write_tdms,
    ".uff": _write_uff,
    ".unv": _write_uff,
    ".mat": _write_mat,
    ".wav": _write_wav,
    ".npz": _write_npz,
}
