"""Opens a file of any supported format. Each format's library is loaded only when it is met."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field, replace
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from boltwatch.acquisition.files.headings import check_legible
from boltwatch.acquisition.files.options import ReadOptions
from boltwatch.acquisition.files.recognition import TABLE_FORMATS, Format, recognise
from boltwatch.acquisition.files.signals.responses import companions
from boltwatch.acquisition.files.signals.temperatures import Temperatures
from boltwatch.acquisition.files.signals.time_history import TimeHistory, assemble
from boltwatch.acquisition.files.signals.traces import Axis, Trace
from boltwatch.records.errors import BadInputError, naming
from boltwatch.records.record import (
    Conditions,
    FeatureRecord,
    FrequencyRecord,
    Record,
    TimeRecord,
)

if TYPE_CHECKING:
    from boltwatch.acquisition.files.tables.manifest import Manifest

FileMeasurement = TimeHistory | Record
"""One measurement of a file. A `TimeHistory` is not in memory yet."""

_NO_OPTIONS = ReadOptions()


@dataclass(frozen=True)
class Contents:
    file_format: Format
    options: ReadOptions
    traces: Sequence[Trace] = ()
    record: Record | None = None
    """What the file holds, where that is not a signal."""
    manifest: "Manifest | None" = None
    stated: Mapping[str, Any] = field(default_factory=dict)
    """What a Boltwatch record says of itself, such as its excitation."""
    conditions: Conditions = Conditions()

    def measurements(
        self, wanted: Sequence[str] = (), kind: str = "time"
    ) -> Sequence[FileMeasurement]:
        """The measurements, with the channels that `assemble` chooses."""
        if (manifest := self.manifest) is not None:
            if len(manifest.rows) == 1 and not manifest.file_name(row := manifest.rows[0]):
                frequencies = manifest.source(row)
                assert isinstance(frequencies, FeatureRecord)
                return [frequencies.under(manifest.conditions(row))]
            raise BadInputError("it is a manifest, and a recording is needed here")
        if self.record is not None:
            return [self.record]
        return [
            replace(each, conditions=each.conditions.under(self.conditions), **self.stated)
            for each in assemble(list(self.traces), self.options, wanted, kind)
        ]


def read_record(path: Path, options: ReadOptions = _NO_OPTIONS) -> Record:
    """Read a file that holds one measurement. A refusal begins with the file's path."""
    with naming(path), open_file(path, options) as contents:
        measurement, *others = contents.measurements()
        if others:
            assert isinstance(measurement, TimeHistory)
            raise BadInputError(
                f"it holds {len(others) + 1:,} recordings, and one is needed here: choose it, "
                f"such as {measurement.traces[0].group!r}, with --channels"
            )
        return (
            measurement.read(0, measurement.length)
            if isinstance(measurement, TimeHistory)
            else measurement
        )


def read_manifest(path: Path, encoding: str | None = None) -> "Manifest":
    from boltwatch.acquisition.files.tables.manifest import Manifest, is_manifest
    from boltwatch.acquisition.files.tables.table import open_table

    with naming(path):
        if path.is_dir() or recognise(path) not in TABLE_FORMATS:
            raise BadInputError(
                "a manifest is needed here, to say what is healthy: a table that lists the "
                "recordings in a column 'file', and optionally their 'state'"
            )
        with open_table(path, encoding) as table:
            if not is_manifest(table.layout):
                names = ", ".join(heading.name for heading in table.layout.headings[:12])
                raise BadInputError(
                    "a manifest needs a column 'file', or the columns 'f1_hz', 'f2_hz' and so "
                    f"on; this table has {names}"
                )
            return Manifest(table.read(), path, encoding)


def is_manifest_file(path: Path, encoding: str | None = None) -> bool:
    from boltwatch.acquisition.files.tables.manifest import is_manifest
    from boltwatch.acquisition.files.tables.table import open_table

    with naming(path):
        if recognise(path) not in TABLE_FORMATS:
            return False
        with open_table(path, encoding) as table:
            return is_manifest(table.layout)


def listed_in(path: Path, encoding: str | None) -> set[Path]:
    """The files that a manifest names, resolved. Anything else names none."""
    listed = set()
    with suppress(BadInputError):  # Whoever goes on to read it is told why.
        if is_manifest_file(path, encoding):
            manifest = read_manifest(path, encoding)
            for row in filter(manifest.file_name, manifest.rows):
                with suppress(BadInputError):
                    listed.add(manifest.file(row).resolve())
    return listed


@contextmanager
def open_file(path: Path, options: ReadOptions = _NO_OPTIONS) -> Iterator[Contents]:
    """Wrap the block in `naming`, since reading goes on inside it."""
    contents = Contents(recognise(path), options)
    with ExitStack() as resources:
        if contents.file_format in TABLE_FORMATS:
            contents = _open_table(path, contents, resources)
        elif contents.file_format in ("npz", "npy"):
            from boltwatch.acquisition.files.formats.variables import read_numpy_file

            contents = _holding(contents, read_numpy_file(path, options))
        else:
            reader = import_module(f"boltwatch.acquisition.files.formats.{contents.file_format}")
            contents = _holding(contents, reader.read_traces(path, options, resources))
        if not (contents.record or contents.manifest or any(t.length for t in contents.traces)):
            raise BadInputError("it holds no samples")
        if contents.file_format in ("text", "lvm", "uff"):
            for trace in contents.traces:
                check_legible(trace.name, options.encoding)
        yield contents


def _open_table(path: Path, contents: Contents, resources: ExitStack) -> Contents:
    from boltwatch.acquisition.files.signals.scratch import Scratch
    from boltwatch.acquisition.files.tables.manifest import Manifest, is_manifest
    from boltwatch.acquisition.files.tables.signals import (
        holds_points,
        point_record,
        table_columns,
        table_traces,
    )
    from boltwatch.acquisition.files.tables.table import open_table

    encoding = contents.options.encoding
    with open_table(path, encoding) as table:
        if is_manifest(table.layout):
            return replace(contents, manifest=Manifest(table.read(), path, encoding))
        columns = table_columns(table, resources.enter_context(Scratch()))
    if holds_points(columns):
        measured = Temperatures.beside(columns[0], columns).conditions()
        record = point_record(columns, contents.options).under(measured)
        return replace(contents, traces=columns, record=record)
    return replace(contents, traces=table_traces(table, columns, contents.options))


def _holding(contents: Contents, stored: Record | list[Trace]) -> Contents:
    """Boltwatch's own records become traces too, so that their channels can be chosen."""
    if isinstance(stored, list):
        return replace(contents, traces=[t.with_stated_unit(contents.options) for t in stored])
    stated: dict[str, Any] = {"excitation": stored.excitation}
    beside, reference = [], None
    match stored:
        case TimeRecord(channels, samples, sample_rate_hz):
            rows, axis = list(samples), Axis(sample_rate_hz=sample_rate_hz)
        case FrequencyRecord(channels, frequencies_hz, values):
            rows, axis = list(values), Axis("frequency", frequencies_hz=frequencies_hz)
            stated["direction"], reference = stored.direction, stored.reference
            beside = [
                Trace.of(channel.name, channel.unit, row, axis=axis, is_signal=False)
                for channel, row in companions(stored)
            ]
        case _:
            return replace(contents, record=stored)
    traces = [
        Trace.of(
            channel.name,
            channel.unit,
            row,
            axis=axis,
            full_scale=channel.full_scale,
            role=channel.role,
            reference=reference,
        ).with_stated_unit(contents.options)
        for channel, row in zip(channels, rows, strict=True)
    ]
    return replace(contents, traces=traces + beside, stated=stated, conditions=stored.conditions)
