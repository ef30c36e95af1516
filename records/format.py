"""Records as bytes, for the wire and the disk: an NPZ archive of arrays and a JSON header."""

import io
import math
from dataclasses import dataclass
from typing import Any, Self
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile

import numpy as np
from numpy.lib import format as npy
from numpy.typing import DTypeLike, NDArray
from pydantic import BaseModel, PositiveFloat

from boltwatch.records.errors import BadInputError
from boltwatch.records.record import (
    MAX_VALUES,
    Channel,
    Conditions,
    Direction,
    Excitation,
    FeatureRecord,
    FrequencyRecord,
    Kind,
    PointRecord,
    Record,
    TimeRecord,
)

FORMAT_VERSION = 2
MEDIA_TYPE = "application/vnd.boltwatch.record"
MAX_HEADER_BYTES = 2**20
_MAX_ENTRIES = 1000
_DIRECTORY_ENTRY = b"PK\x01\x02"
_MAX_PREAMBLE_BYTES = 4096


class TooManyValuesError(BadInputError):
    pass


class _Version(BaseModel):
    boltwatch_record: int = FORMAT_VERSION


class _Header(_Version, allow_inf_nan=False):
    kind: Kind
    channels: tuple[Channel, ...] = ()
    sample_rate_hz: PositiveFloat | None = None
    values: dict[str, float] = {}
    excitation: Excitation | None = None
    direction: Direction | None = None
    reference: Channel | None = None
    conditions: Conditions = Conditions()


@dataclass(frozen=True)
class _Entry:
    """An array of the archive, as its preamble declares it."""

    archive: ZipFile
    name: str
    shape: tuple[int, ...]
    dtype: np.dtype[Any]

    @classmethod
    def of(cls, archive: ZipFile, name: str) -> Self:
        entry = archive.getinfo(f"{name}.npy")
        if entry.compress_type not in (ZIP_STORED, ZIP_DEFLATED):  # Others unpack without bound.
            raise ValueError(f"{name} is not packed as NumPy packs")
        with archive.open(entry) as stream:
            preamble = io.BytesIO(stream.read(_MAX_PREAMBLE_BYTES))
        is_short = npy.read_magic(preamble) == (1, 0)
        read = npy.read_array_header_1_0 if is_short else npy.read_array_header_2_0
        shape, _, dtype = read(preamble)
        if min(shape, default=1) < 1:
            raise ValueError(f"{name} has shape {shape}, and so is empty")
        return cls(archive, name, shape, dtype)

    @property
    def count(self) -> int:
        return math.prod(self.shape)

    def check(self, shape: tuple[int | None, ...], dtype: DTypeLike) -> None:
        if len(shape) != len(self.shape) or any(
            wanted not in (None, size) for wanted, size in zip(shape, self.shape, strict=True)
        ):
            raise ValueError(f"{self.name} has shape {self.shape}, which contradicts the header")
        is_too_wide = self.dtype.itemsize > 2 * np.dtype(dtype).itemsize
        if is_too_wide or not np.can_cast(self.dtype, dtype, "same_kind"):
            raise ValueError(f"{self.name} holds {self.dtype}, which is no {np.dtype(dtype)}")

    def load(self) -> NDArray[Any]:
        with self.archive.open(f"{self.name}.npy") as stream:
            return npy.read_array(stream, allow_pickle=False)


def encode_record(record: Record) -> bytes:
    """Return the bytes that `decode_record` turns back into `record`."""
    return _archive(*take_apart(record))


def take_apart(record: Record) -> tuple[str, dict[str, NDArray[Any]]]:
    """A record's header and its arrays, for a container of another kind."""
    fields = vars(record)
    arrays = {k: v for k, v in fields.items() if isinstance(v, np.ndarray)}
    header = _Header(kind=record.kind, **{k: v for k, v in fields.items() if k not in arrays})
    return header.model_dump_json(), arrays


def put_together(header: str, arrays: dict[str, NDArray[Any]]) -> Record:
    """The reverse of `take_apart`, with the checks of `decode_record`."""
    return decode_record(_archive(header, arrays))


def _archive(header: str, arrays: dict[str, Any]) -> bytes:
    archive = io.BytesIO()
    np.savez(archive, header=np.bytes_(header.encode()), **arrays)
    return archive.getvalue()


def decode_record(body: bytes) -> Record:
    """Read a record, or raise `BadInputError` if it is damaged, too large or too new.

    What `encode_record` wrote is never too large: it takes no more memory than `body` does already.
    """
    return _decode(body, max(MAX_VALUES, len(body) // 4), max(MAX_HEADER_BYTES, len(body)))


def decode_upload(body: bytes, max_values: int = MAX_VALUES) -> Record:
    """As `decode_record`, but the limits hold however large `body` is."""
    # Opening an archive makes an object for each entry of its directory. A small one has few.
    if len(body) > MAX_HEADER_BYTES and body.count(_DIRECTORY_ENTRY) > _MAX_ENTRIES:
        raise BadInputError(f"not a Boltwatch record: it has over {_MAX_ENTRIES:,} entries")
    return _decode(body, max_values, MAX_HEADER_BYTES)


def check_size(record: Record) -> None:
    """Raise `TooManyValuesError` if a record that came another way is past the limit."""
    _check_values(record.size_bytes, MAX_VALUES)


def _check_values(size_bytes: int, max_values: int) -> None:
    if (values := size_bytes // 4) > max_values:
        raise TooManyValuesError(
            f"the record holds {values:,} values, and the limit is {max_values:,}: send one "
            "segment at a time (outside a time record, each number counts as two)"
        )


def _decode(body: bytes, max_values: int, max_header_bytes: int) -> Record:
    try:
        with ZipFile(io.BytesIO(body)) as archive:
            text = _Entry.of(archive, "header")
            if text.dtype.kind not in "SU" or text.count * text.dtype.itemsize > max_header_bytes:
                raise ValueError(f"its header is not text of up to {MAX_HEADER_BYTES >> 20} MiB")
            header = _read_header(text.load().item())
            return _assemble(header, _load_arrays(archive, header, max_values))
    except BadInputError:
        raise
    except Exception as error:  # Damage makes zipfile, zlib and NumPy raise a dozen kinds.
        raise BadInputError(f"not a whole Boltwatch record: {error}") from error


def _read_header(text: bytes) -> _Header:
    version = _Version.model_validate_json(text).boltwatch_record
    if version > FORMAT_VERSION:
        raise BadInputError(
            f"the record has format {version}, and this Boltwatch reads up to "
            f"{FORMAT_VERSION}: upgrade Boltwatch"
        )
    return _Header.model_validate_json(text)


def _load_arrays(archive: ZipFile, header: _Header, max_values: int) -> dict[str, NDArray[Any]]:
    """Nothing is unpacked until every array's shape, and their size once widened, will do."""
    rows = len(header.channels)
    wanted: dict[str, tuple[tuple[int | None, ...], DTypeLike]] = {}
    if header.kind == "time":
        wanted["samples"] = (rows, None), np.float32
    elif header.kind == "frequency":
        lines = _Entry.of(archive, "frequencies_hz").count
        has_phase = _Entry.of(archive, "values").dtype.kind == "c"
        wanted["frequencies_hz"] = (None,), np.float64
        wanted["values"] = (rows, lines), np.complex128 if has_phase else np.float64
        plane = rows, lines
        optional = {"coherence": plane, "distortion_ratio": plane, "level_rms": (lines,)}
        for name, extent in optional.items():
            if f"{name}.npy" in archive.namelist():
                wanted[name] = extent, np.float64
    elif header.kind == "points":
        wanted["positions_m"] = (None, None, 2), np.float64

    entries = [(_Entry.of(archive, name), *form) for name, form in wanted.items()]
    for entry, shape, dtype in entries:
        entry.check(shape, dtype)
    sizes_bytes = (entry.count * np.dtype(dtype).itemsize for entry, _, dtype in entries)
    _check_values(sum(sizes_bytes), max_values)
    return {entry.name: entry.load().astype(dtype, copy=False) for entry, _, dtype in entries}


def _assemble(header: _Header, arrays: dict[str, NDArray[Any]]) -> Record:
    fields: dict[str, Any] = {"excitation": header.excitation, "conditions": header.conditions}
    fields |= arrays
    if header.kind == "time":
        if header.sample_rate_hz is None:
            raise ValueError("it states no sample_rate_hz")
        return TimeRecord(header.channels, sample_rate_hz=header.sample_rate_hz, **fields)
    if header.kind == "frequency":
        if not (np.diff(arrays["frequencies_hz"]) > 0).all():
            raise ValueError("frequencies_hz does not rise")
        fields |= {"direction": header.direction, "reference": header.reference}
        return FrequencyRecord(header.channels, **fields)
    if header.kind == "points":
        return PointRecord(**fields)
    return FeatureRecord(header.values, **fields)
