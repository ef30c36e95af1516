"""A manifest: one row per measurement, in the order measured, with what is known about it."""

import math
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from boltwatch.acquisition.files.headings import FILE_NAMES, check_legible, match_heading
from boltwatch.acquisition.files.options import ReadOptions
from boltwatch.acquisition.files.tables.layout import Column, Layout
from boltwatch.acquisition.files.tables.table import Row, Table
from boltwatch.acquisition.files.text import check_encoding
from boltwatch.records.errors import BadInputError, naming
from boltwatch.records.names import fold, name_key
from boltwatch.records.record import Conditions, FeatureRecord
from boltwatch.records.thermometers import find_thermometer, measured
from boltwatch.records.units import look_up_unit

_STATES = {
    **dict.fromkeys(("healthy", "undamaged", "intact", "tight", "ok", "good", "baseline"), True),
    **dict.fromkeys(("damaged", "damage", "loose", "loosened", "changed", "faulty"), False),
    "cracked": False,
}
_ANSWERS = {
    **dict.fromkeys(("1", "1_0", "true", "yes", "y", "x"), True),
    **dict.fromkeys(("0", "0_0", "false", "no", "n", ""), False),
}
_OTHER_STATE_NAMES = ("status", "condition", "label", "class", "health", "health_state")
_FREQUENCY_PREFIXES = ("f", "freq", "frequency", "mode")
_SPEED_NAMES = ("speed", "shaft_speed", "rotational_speed", "rpm")


def is_manifest(layout: Layout) -> bool:
    if layout.find(*FILE_NAMES):
        return True
    # Forces may be named f1 and f2 too.
    columns = _frequency_columns(layout).values()
    return any(column.unit and column.unit.lower().endswith("hz") for column in columns)


def _frequency_columns(layout: Layout) -> dict[int, Column]:
    found = (layout.numbered(prefix, "Hz") for prefix in _FREQUENCY_PREFIXES)
    return next(filter(None, found), {})


def _speed_column(layout: Layout) -> Column | None:
    """A speed that is not stated as a rate of rotation may be the wind's, or a dial's setting."""
    for index, heading in enumerate(layout.headings):
        match = match_heading(heading, _SPEED_NAMES, "Hz")
        unit = match and (match.unit or ("rpm" if name_key(match.name) == "rpm" else None))
        if unit and (conversion := look_up_unit(unit)) and conversion.si_unit == "Hz":
            return Column(index, heading.name, unit)
    return None


def _level_column(layout: Layout) -> Column | None:
    """Such as ``level [m/s2]`` or ``level_rms``."""
    for index, heading in enumerate(layout.headings):
        if name_key(heading.name).split("_")[0] == "level":
            return Column(index, heading.name, heading.unit)
    return None


def _thermometer_columns(layout: Layout) -> list[Column]:
    """One that states no unit must have the plain name: ``temperature sensor`` may hold text."""
    plain = layout.find("temperature", "temp", unit="degC")
    others = [
        Column(index, found.name, found.unit)
        for index, heading in enumerate(layout.headings)
        if (found := find_thermometer(heading.name, heading.unit)) and found.unit
        if plain is None or index != plain.index
    ]
    return [Column(plain.index, "temperature", plain.unit), *others] if plain else others


@dataclass(frozen=True, slots=True)
class Truth:
    healthy: bool
    torque_nm: float | None
    pattern: str | None
    level: str | None = None
    """A name for how hard it was driven, such as ``4 m/s2``."""


class Manifest:
    """Each cell is read only when it is asked for, so scoring never depends on a label."""

    def __init__(self, table: Table, path: Path, encoding: str | None = None) -> None:
        """`encoding` is the one named for the manifest itself."""
        self.rows = table.rows
        self._layout = layout = table.layout
        self._folder = path.parent
        self._file = layout.find(*FILE_NAMES)
        self._own_encoding = encoding
        self._encoding = layout.find("encoding")
        self._frequencies = _frequency_columns(layout)
        self._assembly = layout.find("assembly", "assembly_id", "assembly_number")
        self._thermometers = _thermometer_columns(layout)
        self._speed = _speed_column(layout)
        self._spellings: dict[tuple[Column | None, str], str] = {}
        self._folders: dict[Path, dict[str, Path]] = {}

    def file_name(self, row: Row) -> str:
        return row.text(self._file)

    def file(self, row: Row) -> Path:
        name = self.file_name(row)
        with naming(name):
            path = self._locate(name)
        if not path.exists():
            check_legible(name, self._own_encoding)
        return path

    def options(self, row: Row, given: ReadOptions) -> ReadOptions:
        """How to read the row's file."""
        if not (name := row.text(self._encoding)):
            return given
        with naming(f"line {row.line}"):
            return given.model_copy(update={"encoding": check_encoding(name)})

    def source(self, row: Row) -> Path | FeatureRecord:
        """The row's file, or else its identified frequencies."""
        if self.file_name(row):
            return self.file(row)
        values = {
            f"f{number}_hz": value
            for number, column in self._frequencies.items()
            if (value := row.number(column, "Hz")) is not None
        }
        if not values:
            raise BadInputError(f"line {row.line} has neither a file nor a frequency")
        return FeatureRecord(values)

    def assembly(self, row: Row) -> str | None:
        return self._label(row, self._assembly)

    def conditions(self, row: Row) -> Conditions:
        speed_rpm = row.number(self._speed, "rpm")
        with naming(f"line {row.line}"):
            stated = Conditions(self.assembly(row), speed_rpm=speed_rpm)
        readings_c = {column.name: row.number(column, "degC") for column in self._thermometers}
        if all(reading_c is None for reading_c in readings_c.values()):
            return stated
        return stated.under(
            measured({name: math.nan if c is None else c for name, c in readings_c.items()})
        )

    def temperatures_c(self) -> Iterator[float | None]:
        """Of each row's first thermometer. This is far quicker than `conditions`."""
        column = next(iter(self._thermometers), None)
        return (row.number(column, "degC") for row in self.rows)

    def speeds_rpm(self) -> Iterator[float | None]:
        return (row.number(self._speed, "rpm") for row in self.rows)

    def state_column(self) -> Column | None:
        return self._layout.find("state") or self._state_by_another_name()

    def truths(self) -> list[Truth]:
        """The labels of every row, or `BadInputError` for the first that cannot be read."""
        state = self.state_column()
        torque = self._layout.find("torque", "bolt_torque", "tightening_torque", unit="Nm")
        pattern = self._layout.find("pattern")
        levels = _level_column(self._layout)
        truths = []
        for row in self.rows:
            torque_nm = row.number(torque, "Nm")
            if torque_nm is not None and torque_nm < 0:
                raise BadInputError(f"line {row.line}: the torque is negative")
            level = self._label(row, levels)
            if level and levels and levels.unit:
                level = f"{level} {levels.unit}"
            is_healthy = _is_healthy(row, state)
            truths.append(Truth(is_healthy, torque_nm, self._label(row, pattern), level))
        return truths

    def _label(self, row: Row, column: Column | None) -> str | None:
        """The first spelling stands for the others. A spreadsheet turns the assembly 2 into 2.0."""
        if column is None:
            return None
        check_legible(row.text(column), self._own_encoding)
        text = " ".join(unicodedata.normalize("NFC", row.text(column)).split())
        text = re.sub(r"^(\d+)[.,]0+$", r"\1", text)
        if fold(text) in ("", "-", "n/a", "nan"):
            return None
        return self._spellings.setdefault((column, fold(text)), text)

    def _state_by_another_name(self) -> Column | None:
        """To overlook it would be to learn the damaged records as healthy."""
        others = [self._file, self._assembly, self._layout.find("pattern")]
        taken = {column.index for column in others if column}
        frequencies = {column.index for column in self._frequencies.values()}
        for index, heading in enumerate(self._layout.headings):
            if index in frequencies:
                continue
            cells = {name_key(row.cells[index]) for row in self.rows}
            column = Column(index, heading.name, heading.unit)
            if _asked_state(column) is not None and cells <= _ANSWERS.keys() and any(cells):
                return column
            # Under any other name, such as "remarks", a stray "ok" does not make it the state.
            is_named = name_key(heading.name) in _OTHER_STATE_NAMES
            if is_named and (cells & _STATES.keys() or cells == {"0", "1"}):
                return column
            states = {_STATES.get(cell) for cell in cells if cell}
            if index not in taken and states == {True, False}:
                return column
        return None

    def _locate(self, name: str) -> Path:
        """Find the file as Windows and macOS would, whatever its slashes, case and accents."""
        if "\0" in name:
            raise BadInputError("it is not a file name")
        path = self._folder / name.replace("\\", "/")
        if path.exists():
            return path
        found = Path(path.anchor)
        for part in path.parts[bool(path.anchor) :]:
            exact = found / part
            found = exact if exact.exists() else self._listing(found).get(fold(part), exact)
        return found if found.exists() else path

    def _listing(self, folder: Path) -> dict[str, Path]:
        if folder not in self._folders:
            entries = folder.iterdir() if folder.is_dir() else ()
            self._folders[folder] = {fold(entry.name): entry for entry in entries}
        return self._folders[folder]


def _asked_state(column: Column | None) -> bool | None:
    """Whether a yes means healthy, under a heading such as ``damaged`` or ``is_healthy``."""
    return _STATES.get(name_key(column.name).removeprefix("is_")) if column else None


def _is_healthy(row: Row, column: Column | None) -> bool:
    text, asked = row.text(column), _asked_state(column)
    if asked is not None and name_key(text) in _ANSWERS:
        return _ANSWERS[name_key(text)] == asked
    if text and name_key(text) not in _STATES:
        is_answer = name_key(text) in _ANSWERS
        advice = ": name its column 'damaged' or 'healthy', to say which" if is_answer else ""
        raise BadInputError(
            f"line {row.line}: the state {text!r} is neither healthy nor damaged{advice}"
        )
    return _STATES[name_key(text)] if text else True
